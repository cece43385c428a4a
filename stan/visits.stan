// y ~ multi_normal(mu, covariance) over each patient's visits. Patients with the same visits share a factor.
functions {
  #include shared/functions.stan
}
data {
  #include shared/data.stan
  vector[N] y;                          // pattern by pattern, within that patient by patient, and then by visit
  int<lower=2> V;                       // visits
  int<lower=1, upper=3> form;           // unstructured, AR(1) or exchangeable
  real<lower=0> visits_eta;             // of a single correlation's prior
  real<lower=0> wishart_df;             // of that of unstructured ones
  real lowest_correlation;
  int<lower=1> G;                       // patterns
  array[G] int seen;                    // each one's number of visits,
  array[G, V] int visit;                // and which those are
  array[G] int patients;
  array[G] int kept;                    // the patients in y, who may stand for more

  // The sampler's coordinates. An unstructured factor is guess * M, where M is triangular and near the identity.
  matrix[V, V] guess;
  vector[form == 1 ? choose(V, 2) : 1] w_centre, w_scale;
}
parameters {
  #include shared/parameters.stan
  vector[rows(w_centre)] w;
}
transformed parameters {
  #include shared/terms.stan
  matrix[V, V] factor;
  real correlation_prior = 0;
  {
    vector[rows(w)] free = w_centre + w_scale .* w;
    matrix[V, V] M = rep_matrix(0, V, V);
    if (form == 1) {                    // The first positive parameters come as M's diagonal, and leave as the sds.
      for (i in 1:V) {
        for (j in 1:(i - 1)) M[i, j] = free[choose(i - 1, 2) + j];
        M[i, i] = positive[i];
      }
      factor = guess * M;
      matrix[V, V] inverse_factor = identity_matrix(V);
      inverse_factor = mdivide_left_tri_low(factor, inverse_factor);
      for (i in 1:V) {
        positive[i] = sqrt(dot_self(factor[i]));
        correlation_prior -= (wishart_df + V + 1) * log(factor[i, i] / positive[i])
                             + wishart_df / 2 * log(dot_self(col(inverse_factor, i)) * square(positive[i]));
        jacobian += (V - i + 1) * log(factor[i, i]) - V * log(positive[i]);
      }
    } else {
      real share = inv_logit(free[1]);
      real correlation = lowest_correlation + (1 - lowest_correlation) * share;
      jacobian += log(share) + log1m(share);
      for (i in 1:V) {
        M[i, i] = square(positive[1]);
        for (j in 1:(i - 1)) {
          M[i, j] = correlation * (form == 2 ? M[i - 1, j] : M[i, i]);
          M[j, i] = M[i, j];
        }
      }
      factor = cholesky_decompose(M);
      correlation_prior = (visits_eta - 1) * log1m(square(correlation));
    }
  }
  real log_likelihood = 0;
  {
    vector[N] residuals = y - predictor(base, X, u, Z, b);
    matrix[V, V] covariance = tcrossprod(factor);
    int at = 1;
    for (g in 1:G) {
      int k = seen[g];
      matrix[k, k] own;
      if (visit[g, k] == k) own = block(factor, 1, 1, k, k);
      else own = cholesky_decompose(covariance[visit[g, 1:k], visit[g, 1:k]]);
      matrix[k, kept[g]] errors = to_matrix(segment(residuals, at, k * kept[g]), k, kept[g]);
      vector[k * kept[g]] standard = to_vector(mdivide_left_tri_low(own, errors));
      log_likelihood -= 0.5 * dot_self(standard) + patients[g] * (sum(log(diagonal(own))) + k * log(2 * pi()) / 2);
      at += k * kept[g];
    }
  }
}
model {
  #include shared/priors.stan
  target += correlation_prior + log_likelihood;
}
