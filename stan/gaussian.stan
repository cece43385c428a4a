// Gaussian regression without groups. X and y are the R factor of the table's [X y], so the cost
// does not grow with its rows. Kept apart from regression.stan because it compiles much sooner.
functions {
  #include include/priors.stanfunctions
}
data {
  #include include/shared_data.stan
}
parameters {
  vector[K] u;
  real v;
}
transformed parameters {
  real positive = exp(log_centre[1] + log_scale[1] * v);
  real log_likelihood = -(N + N_compressed_away) * (log(positive) + 0.5 * log(2 * pi()))
                        - 0.5 * dot_self(y - X * u) / square(positive);
}
model {
  target += log_likelihood + log_scale[1] * v;
  target += coefficient_prior(prior_map * u + prior_shift, prior_df);
  target += positive_prior(positive, positive_kind[1], positive_arguments[1]);
}
