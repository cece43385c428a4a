// From the sampler's coordinates to the model's parameters.
vector[P] positive = positive_lower + exp(log_centre + log_scale .* v);
jacobian += dot_product(log_scale, v);
vector[K] u = u_raw;
vector[S] b;                      // group effects
array[T] matrix[Q_max, Q_max] L;  // Cholesky factors of their correlations, in the top left corners
if (T > 0) {
  real log_jacobian;
  (u, log_jacobian) = stretched(u_raw, positive, variance_per_sd, own_share);
  jacobian += log_jacobian;
  vector[R] unconstrained = r_centre + r_scale .* r;
  vector[B] pull_at_u = pull - pull_per_u * u;
  real weight = exp(dot_product(log_weight_per_v, v));
  (b, L, log_jacobian) = group_terms(z, unconstrained, positive, weight, pull_at_u, pull_per_b, H, J, Q, lkj_eta);
  jacobian += log_jacobian;
}
