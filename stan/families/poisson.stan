// y ~ poisson(mu), with a log link.
functions {
  #include shared/functions.stan

  // poisson_log_lpmf, less the constant, which is then computed only once.
  real kernel(data vector y, vector log_mu) {
    return dot_product(y, log_mu) - sum(exp(log_mu));
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y;
}
transformed data {
  real log_factorials = sum(lgamma(y + 1));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = kernel(y, predictor(base, X, u, Z, b)) - log_factorials;
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
