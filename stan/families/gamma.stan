// y ~ gamma(shape, shape / mu), with a log link.
functions {
  #include shared/functions.stan

  // Written out so that the logs of y are taken only once.
  real gamma_log_mean_lpdf(data vector y, vector log_mu, real shape, data real sum_log_y) {
    return rows(y) * (shape * log(shape) - lgamma(shape)) + (shape - 1) * sum_log_y
           - shape * (sum(log_mu) + dot_product(y, exp(-log_mu)));
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y;
  int<lower=1, upper=P> shape_at;
}
transformed data {
  real sum_log_y = sum(log(y));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real shape = positive[shape_at];
  real log_likelihood = gamma_log_mean_lpdf(y | predictor(base, X, u, Z, b), shape, sum_log_y);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
