// y ~ beta(mu * phi, (1 - mu) * phi), with a logit link.
functions {
  #include shared/functions.stan

  // beta_proportion_lpdf, written out so that the logs of y are taken only once.
  real log_density(data vector log_y, data vector log1m_y, vector logit_mu, real phi) {
    vector[rows(log_y)] mu = inv_logit(logit_mu);
    vector[rows(log_y)] first = phi * mu;
    vector[rows(log_y)] second = phi - first;
    return rows(log_y) * lgamma(phi) - sum(lgamma(first)) - sum(lgamma(second))
           + dot_product(log_y, first) + dot_product(log1m_y, second) - sum(log_y) - sum(log1m_y);
  }
}
data {
  #include shared/data.stan
  vector<lower=0, upper=1>[N] y;
  int<lower=1, upper=P> phi_at;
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
  real log_likelihood = log_density(log_y, log1m_y, predictor(base, X, u, Z, b), phi);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
