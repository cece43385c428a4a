// y ~ normal(mu, sigma), where log sigma may have a linear predictor too. Or each row has a known standard error.
functions {
  #include shared/functions.stan
}
data {
  #include shared/data.stan
  vector[N] y;
  int<lower=0> N_compressed_away;  // further rows, whose residuals are 0
  int<lower=0, upper=P> sigma_at;  // 0 where the errors are known
  vector<lower=0>[sigma_at > 0 ? 0 : N] se;
  matrix[K > K_mu ? N : 0, K - K_mu] X_sigma;  // empty without a spread
  vector[K > K_mu ? N : 0] base_sigma;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real sigma = sigma_at > 0 ? positive[sigma_at] : 1;
  real log_likelihood = N_compressed_away * normal_lpdf(0 | 0, sigma);
  if (sigma_at == 0) {
    log_likelihood += normal_lpdf(y | predictor(base, X, u, Z, b), se);
  } else if (K > K_mu) {
    log_likelihood += normal_lpdf(y | predictor(base, X, u, Z, b), varied(sigma, base_sigma, X_sigma, u));
  } else if (S > 0) {
    log_likelihood += normal_lpdf(y | predictor(base, X, u, Z, b), sigma);
  } else {
    log_likelihood += normal_id_glm_lpdf(y | X, base, u, sigma);  // The same, but quicker.
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
