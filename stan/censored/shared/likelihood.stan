// The family defines log_f, log_below and log_above, given y, eta, a parameter that may differ by row, and one more.
// Its is_high says whether y lies above the middle of the distribution.
real censored_log_likelihood(
    data vector y_lower, data vector y_upper, data vector y_entry, data array[] int exact, data array[] int above,
    data array[] int below, data array[] int between, data array[] int entered, vector eta, vector by_row, real more) {
  real total = 0;
  for (n in exact) total += log_f(y_lower[n], eta[n], by_row[n], more);
  for (n in above) total += log_above(y_lower[n], eta[n], by_row[n], more);
  for (n in below) total += log_below(y_upper[n], eta[n], by_row[n], more);
  for (n in between) {
    // From the smaller tail, since the other rounds to 1.
    if (is_high(y_lower[n], eta[n]))
      total += log_diff_exp(log_above(y_lower[n], eta[n], by_row[n], more), log_above(y_upper[n], eta[n], by_row[n], more));
    else
      total += log_diff_exp(log_below(y_upper[n], eta[n], by_row[n], more), log_below(y_lower[n], eta[n], by_row[n], more));
  }
  for (n in entered) total -= log_above(y_entry[n], eta[n], by_row[n], more);
  return total;
}


vector sigmas(real at_average, data vector base, data matrix X, vector u, int N) {
  if (cols(X) > 0) return varied(at_average, base, X, u);
  return rep_vector(at_average, N);
}
