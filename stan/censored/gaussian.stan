// y ~ normal(mu, sigma), known within bounds. For lognormal, y is the log.
functions {
  #include shared/functions.stan

  #include shared/normal_tail.stan

  real log_f(real y, real eta, real sigma, real unused) {
    return normal_lpdf(y | eta, sigma);
  }
  real log_below(real y, real eta, real sigma, real unused) {
    return log_tail((eta - y) / sigma);
  }
  real log_above(real y, real eta, real sigma, real unused) {
    return log_tail((y - eta) / sigma);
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
