// A Weibull time, known within bounds; with sigma = 1, an exponential one. y is its log.
functions {
  #include shared/functions.stan

  real log_f(real y, real eta, real sigma, real unused) {
    real z = (y - eta) / sigma;
    return z - exp(z) - log(sigma);
  }
  real log_below(real y, real eta, real sigma, real unused) {
    return log1m_exp(-exp((y - eta) / sigma));
  }
  real log_above(real y, real eta, real sigma, real unused) {
    return -exp((y - eta) / sigma);
  }
  int is_high(real y, real eta) {
    return y > eta;
  }

  #include censored/shared/likelihood.stan
}
data {
  #include shared/data.stan
  #include censored/shared/bounds.stan
  #include censored/shared/spread.stan
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = censored_log_likelihood(
    y_lower, y_upper, y_entry, exact, above, below, between, entered, predictor(base, X, u, Z, b),
    sigmas(sigma_at > 0 ? positive[sigma_at] : 1, base_sigma, X_sigma, u, N), 0);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
