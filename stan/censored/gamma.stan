// y ~ gamma(shape, shape / mu), with a log link, known within bounds.
functions {
  #include shared/functions.stan

  real log_f(real y, real eta, real shape, real unused) {
    return gamma_lpdf(y | shape, shape * exp(-eta));
  }
  real log_below(real y, real eta, real shape, real unused) {
    return gamma_lcdf(y | shape, shape * exp(-eta));
  }
  real log_above(real y, real eta, real shape, real unused) {
    return gamma_lccdf(y | shape, shape * exp(-eta));
  }
  int is_high(real y, real eta) {
    return log(y) > eta;
  }

  #include censored/shared/likelihood.stan
}
data {
  #include shared/data.stan
  #include censored/shared/bounds.stan
  int<lower=1, upper=P> shape_at;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = censored_log_likelihood(
    y_lower, y_upper, y_entry, exact, above, below, between, entered, predictor(base, X, u, Z, b),
    rep_vector(positive[shape_at], N), 0);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
