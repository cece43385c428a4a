// Poisson or negative binomial counts with a log link, and a second linear predictor for the log odds of a zero.
// Under a hurdle those are the only zeros. Otherwise the counts add their own.
functions {
  #include shared/functions.stan
  #include shared/joint_functions.stan

  // Less the factorials. A shape of 0 stands for Poisson counts. y, distinct and frequency are of the rows above 0.
  real kernel(data vector y, data vector distinct, data vector frequency, data array[] int zeros,
              data array[] int others, int is_hurdle, vector log_mu, vector logit_zero, real shape) {
    vector[rows(log_mu)] log_none;  // the counts' own probability of 0
    real total = dot_product(y, log_mu[others]) - sum(log1p_exp(logit_zero)) + sum(logit_zero[zeros]);
    if (shape > 0) {
      vector[rows(log_mu)] excess = log1p_exp(log_mu - log(shape));
      log_none = -shape * excess;
      total -= sum(y) * log(shape) + dot_product(y, excess[others]);
      for (d in 1:rows(distinct)) total += frequency[d] * (lgamma(distinct[d] + shape) - lgamma(shape));
    } else {
      log_none = -exp(log_mu);
    }
    for (n in others) total += is_hurdle ? log_none[n] - log1m_exp(log_none[n]) : log_none[n];
    if (!is_hurdle) for (n in zeros) total += log1p_exp(log_none[n] - logit_zero[n]);
    return total;
  }
}
data {
  #include shared/data.stan
  #include shared/joint_data.stan
  int<lower=0, upper=N> N_zeros;
  array[N_zeros] int zeros;
  array[N - N_zeros] int others;
  vector<lower=0>[N - N_zeros] y;
  int<lower=0> D;  // distinct counts above 0
  vector[D] distinct, frequency;
  int<lower=0, upper=1> is_hurdle;
  int<lower=0, upper=P> shape_at;  // 0 for Poisson counts
}
transformed data {
  real log_factorials = sum(lgamma(y + 1));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  {
    vector[K] beta = coefficients(centre, root, u);
    log_likelihood = -log_factorials + kernel(
      y, distinct, frequency, zeros, others, is_hurdle, predictor(base, X, beta, Z, b),
      second_predictor(X_further, beta, Z_further, b), shape_at > 0 ? positive[shape_at] : 0);
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
