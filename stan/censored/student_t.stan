// y ~ student_t(nu, mu, sigma), known within bounds.
functions {
  #include shared/functions.stan
  #include censored/shared/incomplete_beta.stan

  real log_tail(real z, real nu) {
    real squared = square(z) + 1e-300;
    real beyond = log_incomplete_beta(nu / (nu + squared), squared / (nu + squared), nu / 2, 0.5) - log(2);
    return z > 0 ? beyond : log1m_exp(beyond);
  }

  real log_f(real y, real eta, real sigma, real nu) {
    return student_t_lpdf(y | nu, eta, sigma);
  }
  real log_below(real y, real eta, real sigma, real nu) {
    return log_tail((eta - y) / sigma, nu);
  }
  real log_above(real y, real eta, real sigma, real nu) {
    return log_tail((y - eta) / sigma, nu);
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
  int<lower=1, upper=P> nu_at;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = censored_log_likelihood(
    y_lower, y_upper, y_entry, exact, above, below, between, entered, predictor(base, X, u, Z, b),
    sigmas(sigma_at > 0 ? positive[sigma_at] : 1, base_sigma, X_sigma, u, N), positive[nu_at]);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
