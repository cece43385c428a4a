// Weight against height, written by hand. docs/stan-programs.md has the contract.
data {
  int<lower=1> N;
  vector[N] y;
  vector[N] height;                        // a column, by its name
  real outcome_mean;
  array[N] int<lower=0, upper=1> held_out; // rows that the likelihood must skip
}
transformed data {
  vector[N] centred_height = height - mean(height);
}
parameters {
  real<offset=outcome_mean> average_weight;
  real slope;
  real<lower=0> sigma;
}
transformed parameters {
  real log_prior = normal_lpdf(average_weight | outcome_mean, 10) + normal_lpdf(slope | 0, 5)
                   + normal_lpdf(sigma | 0, 4);
}
model {
  target += log_prior;
  for (n in 1:N) {
    if (!held_out[n]) {
      y[n] ~ normal(average_weight + slope * centred_height[n], sigma);
    }
  }
}
generated quantities {
  real Intercept = average_weight - slope * mean(height);
  vector[N] log_lik;
  array[N] real y_rep = normal_rng(average_weight + slope * centred_height, sigma);
  for (n in 1:N) {
    log_lik[n] = normal_lpdf(y[n] | average_weight + slope * centred_height[n], sigma);
  }
}
