// Every family, with offsets, a spread and group effects. What a model lacks has length zero.
functions {
  #include include/priors.stanfunctions
  #include include/likelihoods.stanfunctions
  #include include/groups.stanfunctions
}
data {
  #include include/shared_data.stan
  int family;
  int<lower=0> A;                  // the family's own parameters
  int<lower=0, upper=1> has_sigma;
  array[N] int counts;
  vector[N] trials;
  int<lower=0> D;                  // distinct values of a discrete y
  matrix[D, 2] tally;
  vector[N] base;                  // offsets, and the linear predictor at the coefficients' mode
  matrix[M > 0 ? N : 0, M] W;
  vector[M > 0 ? N : 0] spread_base;

  int<lower=0> T;                  // group terms
  array[T] int J;                  // groups
  array[T] int Q;                  // varying columns
  vector[T] lkj_eta;               // 0 for uncorrelated columns
  int<lower=0> B;                  // group effects in all
  int<lower=0, upper=B> S;         // those that are sampled; the rest, the last term's, are integrated out
  int<lower=0> C;                  // correlations in all
  int<lower=0> F;                  // entries of the covariance factors
  vector[C] correlation_centre;
  vector[C] correlation_scale;
  int<lower=0> Z_size;             // the sampled effects' design, in compressed sparse rows
  vector[Z_size] Z_values;
  array[Z_size] int Z_columns;
  array[N + 1] int Z_starts;

  // The quadratic approximation behind group_effects_jacobian. For sampled effects it only shapes
  // the coordinates, whatever it holds. For those that are integrated out it must be exact.
  int<lower=0> H_size;
  vector[H_size] H;
  vector[B] pull;
  matrix[B, K] pull_per_u;
  int<lower=0> E_size;             // how each term's pull depends on the earlier terms' effects
  vector[E_size] E_values;
  array[E_size] int E_columns;
  array[B + 1] int E_starts;
  vector[K] own_share;             // the coefficients' variance that the groups' sds do not explain
  matrix[K, P - A] variance_per_sd;
}
transformed data {
  real fixed_sum = fixed_sum_of(family, y, trials);
}
parameters {
  vector[K] u_raw;
  vector[M] w;
  vector[P] v;
  vector[C] r;
  vector[S] z;
}
transformed parameters {
  vector[P] positive = positive_lower + exp(log_centre + log_scale .* v);
  vector[K] u = u_raw;
  vector[S] b = zeros_vector(S);
  vector[F] factors;               // each term's covariance factor, by rows
  real log_likelihood;

  if (T > 0) {
    // With few groups, the coefficients' uncertainty follows the groups' sds.
    vector[K] stretch = sqrt(own_share + variance_per_sd * square(tail(positive, P - A)));
    u = u_raw .* stretch;
    jacobian += sum(log(stretch));

    real weight = has_sigma ? exp(-2 * log_scale[1] * v[1]) : 1;
    vector[B] own_pull = pull - pull_per_u * u;
    int sd_at = A + 1;
    int r_at = 1;
    int b_at = 1;
    int H_at = 1;
    int factor_at = 1;
    for (t in 1:T) {
      int pairs = choose(Q[t], 2);
      int effects = J[t] * Q[t];
      matrix[Q[t], Q[t]] L = identity_matrix(Q[t]);
      if (lkj_eta[t] > 0) {
        L = cholesky_factor_corr_jacobian(
          segment(correlation_centre + correlation_scale .* r, r_at, pairs), Q[t]);
        jacobian += lkj_corr_cholesky_lpdf(L | lkj_eta[t]);
        r_at += pairs;
      }
      L = diag_pre_multiply(segment(positive, sd_at, Q[t]), L);
      vector[effects] term_pull = segment(own_pull, b_at, effects);
      if (t > 1 && E_size > 0) {
        term_pull -= segment(csr_matrix_times_vector(B, S, E_values, E_columns, E_starts, b), b_at, effects);
      }
      int sampled = b_at > S ? 0 : effects;
      b[b_at:(b_at + sampled - 1)] = group_effects_jacobian(
        z[b_at:(b_at + sampled - 1)], weight * term_pull,
        weight * segment(H, H_at, J[t] * (pairs + Q[t])), L, J[t]);
      factors[factor_at:(factor_at + Q[t] * Q[t] - 1)] = to_vector(L');
      sd_at += Q[t];
      b_at += effects;
      H_at += J[t] * (pairs + Q[t]);
      factor_at += Q[t] * Q[t];
    }
  }

  if (S == 0 && M == 0) {
    log_likelihood = log_likelihood_of(family, y, counts, trials, tally, fixed_sum, X, base, u, positive);
  } else {
    vector[N] rest = S > 0 ? base + csr_matrix_times_vector(N, S, Z_values, Z_columns, Z_starts, b) : base;
    if (M == 0) {
      log_likelihood = log_likelihood_of(family, y, counts, trials, tally, fixed_sum, X, rest, u, positive);
    } else {
      log_likelihood = log_likelihood_with_spread(
        family, y, rest + X * u, positive[1] * exp(spread_base + W * w), positive);
    }
  }
  if (N_compressed_away > 0) {
    log_likelihood -= N_compressed_away * (log(positive[1]) + 0.5 * log(2 * pi()));
  }
}
model {
  target += log_likelihood + dot_product(log_scale, v);
  target += coefficient_prior(prior_map * append_row(u, w) + prior_shift, prior_df);
  for (p in 1:P) {
    target += positive_prior(positive[p], positive_kind[p], positive_arguments[p]);
  }
}
