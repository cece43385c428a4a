// y ~ neg_binomial_2(mu, shape), with a log link.
functions {
  #include shared/functions.stan

  // neg_binomial_2_log_lpmf, less the constant. lgamma is slow, and is needed only once for each distinct count.
  real kernel(data vector y, data vector distinct, data vector frequency, vector log_mu, real shape) {
    vector[rows(y)] excess = log1p_exp(log_mu - log(shape));
    real total = dot_product(y, log_mu) - sum(y) * log(shape) - dot_product(y, excess) - shape * sum(excess);
    for (d in 1:rows(distinct)) total += frequency[d] * (lgamma(distinct[d] + shape) - lgamma(shape));
    return total;
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y;
  int<lower=1, upper=P> shape_at;
  int<lower=0> D;  // distinct counts
  vector[D] distinct, frequency;
}
transformed data {
  real log_factorials = sum(lgamma(y + 1));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real shape = positive[shape_at];
  real log_likelihood = kernel(y, distinct, frequency, predictor(base, X, u, Z, b), shape) - log_factorials;
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
