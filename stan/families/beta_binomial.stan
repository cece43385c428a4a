// y ~ beta_binomial(trials, mu * phi, (1 - mu) * phi).
functions {
  #include shared/functions.stan
  #include shared/links.stan

  // beta_binomial_lpmf, less the constant. lgamma is slow, and phi needs it only once for each number of trials.
  real kernel(data vector y, data vector failures, data vector distinct, data vector frequency, vector eta, real phi,
              int link) {
    vector[rows(y)] first, second;
    (first, second) = beta_shapes(eta, phi, link);
    real total = 0;
    for (n in 1:rows(y)) {
      if (y[n] > 0) total += lgamma(first[n] + y[n]) - lgamma(first[n]);
      if (failures[n] > 0) total += lgamma(second[n] + failures[n]) - lgamma(second[n]);
    }
    for (d in 1:rows(distinct)) total += frequency[d] * (lgamma(phi) - lgamma(distinct[d] + phi));
    return total;
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y, trials;
  int<lower=0> D;  // distinct numbers of trials
  vector[D] distinct, frequency;
  int<lower=1, upper=P> phi_at;
  int<lower=1, upper=3> link;
}
transformed data {
  vector[N] failures = trials - y;
  real log_ways = sum(lchoose(trials, y));
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = log_ways
    + kernel(y, failures, distinct, frequency, predictor(base, X, u, Z, b), positive[phi_at], link);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
