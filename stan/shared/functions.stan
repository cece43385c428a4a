#include shared/effects.stan

// A sparse matrix, given by its compressed rows, times a vector.
vector times(data tuple(vector, array[] int, array[] int) A, vector x) {
  return csr_matrix_times_vector(size(A.3) - 1, rows(x), A.1, A.2, A.3, x);
}

// The linear predictor of mu.
vector predictor(data vector base, data matrix X, vector u, data tuple(vector, array[] int, array[] int) Z, vector b) {
  vector[cols(X)] own = head(u, cols(X));
  vector[rows(X)] eta = base + X * own;
  if (rows(b) > 0) eta += times(Z, b);
  return eta;
}

// A positive parameter in each row, where a second linear predictor varies its log. Its coefficients come last.
vector varied(real at_average, data vector base, data matrix X, vector u) {
  vector[cols(X)] own = tail(u, cols(X));
  vector[rows(X)] eta = base + X * own;
  return at_average * exp(eta);
}

// With few groups, the coefficients' uncertainty follows the groups' sds. Returns u and the log Jacobian.
tuple(vector, real) stretched(vector u_raw, vector positive, data matrix variance_per_sd, data vector own_share) {
  vector[rows(positive)] squares = positive .* positive;
  vector[rows(u_raw)] variance = own_share + variance_per_sd * squares;
  vector[rows(u_raw)] stretch = sqrt(variance);
  return (u_raw .* stretch, sum(log(stretch)));
}

// Each term's effects, given the earlier terms'. Returns them, the factors of their correlations and the log Jacobian.
// The groups' sds are the last of the positive parameters.
tuple(vector, array[] matrix, real) group_terms(
    vector z, vector r, vector positive, real weight, vector pull,
    data tuple(vector, array[] int, array[] int) pull_per_b, data vector H,
    data array[] int J, data array[] int Q, data vector lkj_eta) {
  vector[rows(z)] b = zeros_vector(rows(z));
  array[size(J)] matrix[max(Q), max(Q)] L;
  real log_jacobian = 0;
  int sd_at = rows(positive) - sum(Q) + 1, r_at = 1, b_at = 1, H_at = 1;
  for (t in 1:size(J)) {
    int correlated = lkj_eta[t] > 0 ? Q[t] : 1;
    real of_correlations;
    (L[t], of_correlations) = correlation_factor(r, r_at, correlated, max(Q));
    matrix[Q[t], Q[t]] root = covariance_factor(L[t], positive, sd_at, Q[t]);
    vector[rows(pull)] own_pull = pull;
    if (t > 1) own_pull -= times(pull_per_b, b);
    array[Q[t], Q[t]] vector[J[t]] C = precision_factors(root, weight, H, H_at, J[t]);
    array[Q[t]] vector[J[t]] m = standardised_means(C, weight, own_pull, b_at);
    log_jacobian += of_correlations - log_determinants(C);
    if (b_at <= rows(z)) b = with_effects(b, b_at, z, C, m);
    else log_jacobian += integrated_effects(m, root);
    sd_at += Q[t];
    r_at += choose(correlated, 2);
    b_at += J[t] * Q[t];
    H_at += J[t] * choose(Q[t] + 1, 2);
  }
  return (b, L, log_jacobian);
}

// The priors of the correlations, and of the effects that are sampled.
real group_priors(vector b, array[] matrix L, vector positive, data array[] int J, data array[] int Q,
                  data vector lkj_eta) {
  real total = 0;
  int sd_at = rows(positive) - sum(Q) + 1, b_at = 1;
  for (t in 1:size(J)) {
    matrix[Q[t], Q[t]] own_L = block(L[t], 1, 1, Q[t], Q[t]);
    if (lkj_eta[t] > 0) total += lkj_corr_cholesky_lpdf(own_L | lkj_eta[t]);
    if (b_at <= rows(b)) {
      vector[J[t] * Q[t]] effects = segment(b, b_at, J[t] * Q[t]);
      total += group_normal_lpdf(effects | covariance_factor(L[t], positive, sd_at, Q[t]));
    }
    sd_at += Q[t];
    b_at += J[t] * Q[t];
  }
  return total;
}
