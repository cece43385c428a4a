// families/gaussian.stan without groups or a spread. It stands apart because it compiles much sooner.
data {
  #include shared/coefficient_data.stan
  vector[N] y;
  int<lower=0> N_compressed_away;  // further rows, whose residuals are 0
}
parameters {
  vector[K] u;
  real v;
}
transformed parameters {
  real sigma = exp(log_centre[1] + log_scale[1] * v);
  jacobian += log(sigma);
  vector[P] positive = rep_vector(sigma, P);
  real log_likelihood = -(N + N_compressed_away) * log(sigma * sqrt(2 * pi()))
                        - 0.5 * dot_self(y - base - X * u) / square(sigma);
}
model {
  #include shared/coefficient_priors.stan
  target += log_likelihood;
}
