// y ~ beta(mu * phi, (1 - mu) * phi).
functions {
  #include shared/functions.stan
  #include shared/links.stan

  // beta_proportion_lpdf, written out so that the logs of y are taken only once.
  real log_density(data vector log_y, data vector log1m_y, vector eta, real phi, int link) {
    vector[rows(log_y)] first, second;
    (first, second) = beta_shapes(eta, phi, link);
    return rows(log_y) * lgamma(phi) - sum(lgamma(first)) - sum(lgamma(second))
           + dot_product(log_y, first) + dot_product(log1m_y, second) - sum(log_y) - sum(log1m_y);
  }
}
data {
  #include shared/data.stan
  vector<lower=0, upper=1>[N] y;
  int<lower=1, upper=P> phi_at;
  int<lower=1, upper=3> link;
}
transformed data {
  vector[N] log_y = log(y);
  vector[N] log1m_y = log1m(y);
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real phi = positive[phi_at];
  real log_likelihood = log_density(log_y, log1m_y, predictor(base, X, u, Z, b), phi, link);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
