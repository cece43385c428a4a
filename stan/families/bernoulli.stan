// y ~ bernoulli(mu), with a logit link.
functions {
  #include shared/functions.stan

  real merged(data vector events, data vector cases, vector logit_mu) {
    return dot_product(events, logit_mu) - dot_product(cases, log1p_exp(logit_mu));
  }
}
data {
  #include shared/data.stan
  array[N] int<lower=0, upper=1> y;
  vector<lower=1>[N] cases;  // how many equal rows each stands for
}
transformed data {
  int is_merged = max(cases) > 1;
  vector[N] events = cases .* to_vector(y);
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  if (is_merged) {
    log_likelihood = merged(events, cases, predictor(base, X, u, Z, b));
  } else if (T > 0) {
    vector[N] with_groups = base + times(Z, b);
    log_likelihood = bernoulli_logit_glm_lpmf(y | X, with_groups, u);
  } else {
    log_likelihood = bernoulli_logit_glm_lpmf(y | X, base, u);
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
