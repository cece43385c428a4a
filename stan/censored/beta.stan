// y ~ beta(mu * phi, (1 - mu) * phi), with a logit link, known within bounds.
functions {
  #include shared/functions.stan
  #include censored/shared/incomplete_beta.stan

  real log_f(real y, real eta, real phi, real unused) {
    return beta_lpdf(y | phi * inv_logit(eta), phi * inv_logit(-eta));
  }
  real log_below(real y, real eta, real phi, real unused) {
    return log_incomplete_beta(y, 1 - y, phi * inv_logit(eta), phi * inv_logit(-eta));
  }
  real log_above(real y, real eta, real phi, real unused) {
    return log_incomplete_beta(1 - y, y, phi * inv_logit(-eta), phi * inv_logit(eta));
  }
  int is_high(real y, real eta) {
    return logit(y) > eta;
  }

  #include censored/shared/likelihood.stan
}
data {
  #include shared/data.stan
  #include censored/shared/bounds.stan
  int<lower=1, upper=P> phi_at;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = censored_log_likelihood(
    y_lower, y_upper, y_entry, exact, above, below, between, entered, predictor(base, X, u, Z, b),
    rep_vector(positive[phi_at], N), 0);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
