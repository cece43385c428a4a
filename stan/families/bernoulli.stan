// y ~ bernoulli(mu), with a logit link.
functions {
  #include shared/functions.stan
}
data {
  #include shared/data.stan
  array[N] int<lower=0, upper=1> y;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  if (T > 0) {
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
