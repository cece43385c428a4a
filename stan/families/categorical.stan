// Each level has a linear predictor, and a probability in proportion to its exponential.
// The second level's is mu, and the later levels' follow it. The reference comes last, and has only group effects.
functions {
  #include shared/functions.stan
  #include shared/joint_functions.stan

  real log_mass(data array[] int observed, data vector cases, data matrix X, vector beta, vector mu,
                data tuple(vector, array[] int, array[] int) Z_further, vector b) {
    int N = rows(X), with_coefficients = rows(beta) %/% cols(X);
    vector[N * (with_coefficients + 1)] eta = zeros_vector(N * (with_coefficients + 1));
    eta[1:N] = mu;
    for (k in 2:with_coefficients) {
      vector[cols(X)] own = segment(beta, (k - 1) * cols(X) + 1, cols(X));
      eta[((k - 1) * N + 1):(k * N)] = X * own;
    }
    if (rows(b) > 0) eta[(N + 1):] += times(Z_further, b);
    real total = 0;
    vector[with_coefficients + 1] of_row;
    for (n in 1:N) {
      for (k in 0:with_coefficients) of_row[k + 1] = eta[k * N + n];
      total += cases[n] * (eta[observed[n]] - log_sum_exp(of_row));
    }
    return total;
  }
}
data {
  #include shared/data.stan
  #include shared/joint_data.stan
  array[N] int observed;  // where each row's own level stands among the stacked predictors
  vector<lower=1>[N] cases;  // how many equal rows each stands for
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  {
    vector[K] beta = coefficients(centre, root, u);
    log_likelihood = log_mass(observed, cases, X, beta, predictor(base, X, beta, Z, b), Z_further, b);
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
