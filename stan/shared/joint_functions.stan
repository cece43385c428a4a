vector coefficients(data vector centre, data matrix root, vector u) {
  return centre + root * u;
}

// The linear predictor of a second parameter, whose coefficients come last.
vector second_predictor(data matrix X, vector beta, data tuple(vector, array[] int, array[] int) Z, vector b) {
  vector[cols(X)] own = tail(beta, cols(X));
  vector[rows(X)] eta = X * own;
  if (rows(Z.1) > 0) eta += times(Z, b);
  return eta;
}
