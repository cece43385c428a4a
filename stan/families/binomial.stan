// y ~ binomial(trials, mu).
functions {
  #include shared/functions.stan
  #include shared/links.stan

  // binomial_logit_lpmf, less the constant, which is then computed only once.
  real kernel(data vector y, data vector trials, vector eta, int link) {
    if (link == 1) return dot_product(y, eta) - dot_product(trials, log1p_exp(eta));
    real total = 0;
    for (n in 1:rows(y)) {
      if (y[n] > 0) total += y[n] * log_F(eta[n], link);
      if (y[n] < trials[n]) total += (trials[n] - y[n]) * log1m_F(eta[n], link);
    }
    return total;
  }
}
data {
  #include shared/data.stan
  vector<lower=0>[N] y, trials;
  vector<lower=1>[N] cases;  // how many equal rows each stands for
  int<lower=1, upper=3> link;
}
transformed data {
  real log_ways = dot_product(cases, lchoose(trials, y));
  vector[N] all_y = cases .* y, all_trials = cases .* trials;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood = log_ways + kernel(all_y, all_trials, predictor(base, X, u, Z, b), link);
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
