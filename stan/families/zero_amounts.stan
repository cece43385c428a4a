// A second linear predictor gives the log odds of a zero. The other values are gamma or lognormal, with a log link.
functions {
  #include shared/functions.stan
  #include shared/joint_functions.stan

  // log_y is of the rows above 0. `constant` is the gamma's shape, or the lognormal's sigma.
  real log_density(data vector log_y, data array[] int zeros, data array[] int others, int is_gamma,
                   vector log_mu, vector logit_zero, real constant) {
    vector[rows(log_y)] excess = log_y - log_mu[others];
    real total = sum(logit_zero[zeros]) - sum(log1p_exp(logit_zero)) - sum(log_y);
    if (is_gamma)
      return total + rows(log_y) * (constant * log(constant) - lgamma(constant)) + constant * (sum(excess) - sum(exp(excess)));
    return total - rows(log_y) * log(constant * sqrt(2 * pi())) - 0.5 * dot_self(excess) / square(constant);
  }
}
data {
  #include shared/data.stan
  #include shared/joint_data.stan
  int<lower=0, upper=N> N_zeros;
  array[N_zeros] int zeros;
  array[N - N_zeros] int others;
  vector<lower=0>[N - N_zeros] y;
  int<lower=0, upper=1> shape_at;  // 0 for the lognormal
}
transformed data {
  vector[N - N_zeros] log_y = log(y);
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  {
    vector[K] beta = coefficients(centre, root, u);
    log_likelihood = log_density(
      log_y, zeros, others, shape_at, predictor(base, X, beta, Z, b), second_predictor(X_further, beta, Z_further, b),
      positive[1]);
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
