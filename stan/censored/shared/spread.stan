int<lower=0, upper=P> sigma_at;              // 0 where sigma is 1
matrix[K > K_mu ? N : 0, K - K_mu] X_sigma;  // empty without a spread
vector[K > K_mu ? N : 0] base_sigma;
