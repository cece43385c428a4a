// y ~ binomial(trials, mu), with a logit link.
functions {
  #include shared/functions.stan

  // binomial_logit_lpmf, less the constant, which is then computed only once.
  real kernel(data vector y, data vector trials, vector logit_mu) {
    return dot_product(y, logit_mu) - dot_product(trials, log1p_exp(logit_mu));
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y, trials;
}
transformed data {
  real log_ways = sum(lchoose(trials, y));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = log_ways + kernel(y, trials, predictor(base, X, u, Z, b));
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
