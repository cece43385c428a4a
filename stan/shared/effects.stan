// The algebra of one group term.
//
// Small matrices are worked entry by entry, and each entry holds a vector over all of a term's groups. That is
// quicker to run than a loop over the groups, and quicker to compile than Stan's matrix algebra.

// Stan's transform to the Cholesky factor of a Q x Q correlation matrix, padded to the given size, with its log
// Jacobian. Each tanh(r) is a partial correlation: it takes its share of the length that its row has left.
tuple(matrix, real) correlation_factor(vector r, int first, int Q, int padded) {
  matrix[padded, padded] L = identity_matrix(padded);
  real log_jacobian = 0;
  int at = first;
  for (i in 2:Q) {
    real left = 1;
    for (j in 1:(i - 1)) {
      real partial = tanh(r[at]);
      L[i, j] = partial * sqrt(left);
      log_jacobian += log1m(square(partial)) + 0.5 * log(left);
      left *= 1 - square(partial);
      at += 1;
    }
    L[i, i] = sqrt(left);
  }
  return (L, log_jacobian);
}

// diag(sd) * L: the Cholesky factor of the covariance of one group's effects.
matrix covariance_factor(matrix L, vector sd, int first, int Q) {
  matrix[Q, Q] root;
  for (i in 1:Q) for (j in 1:Q) root[i, j] = sd[first + i - 1] * L[i, j];
  return root;
}

// Each group's effects ~ multi_normal_cholesky(0, root), up to a constant.
real group_normal_lpdf(vector effects, matrix root) {
  int Q = rows(root);
  int J = rows(effects) %/% Q;
  array[Q] vector[J] standard;
  real total = 0;
  for (i in 1:Q) {
    standard[i] = segment(effects, (i - 1) * J + 1, J);
    for (j in 1:(i - 1)) standard[i] -= root[i, j] * standard[j];
    if (i < Q) standard[i] = inv(root[i, i]) * standard[i];
    total -= 0.5 * dot_self(standard[i]) / (i < Q ? 1 : square(root[i, i])) + J * log(root[i, i]);
  }
  return total;
}

// Given all else, a group's effects are near a normal with
//   precision = (root * root')^-1 + weight * H = C * C'   and   mean = precision^-1 * weight * pull = C'^-1 * m.
// So effects = C'^-1 * (m + z) makes z near a standard normal. A group with few rows is thus non-centred, one with
// many is centred, and neither has a funnel. The next four functions give C, m, log |C| and the effects.

// H holds the lower triangle by rows, each entry for all groups.
array[,] vector precision_factors(matrix root, real weight, data vector H, int first, int J) {
  int Q = rows(root);
  array[Q, Q] real whiten = rep_array(0, Q, Q);  // root^-1, by forward substitution
  for (i in 1:Q) for (j in 1:i) {
    whiten[i, j] = i == j;
    for (k in j:(i - 1)) whiten[i, j] -= root[i, k] * whiten[k, j];
    whiten[i, j] /= root[i, i];
  }
  array[Q, Q] vector[J] C;
  int at = first;
  for (i in 1:Q) for (j in 1:i) {
    real from_prior = 0;
    for (k in i:Q) from_prior += whiten[k, i] * whiten[k, j];
    vector[J] rest = weight * segment(H, at, J) + from_prior;
    for (k in 1:(j - 1)) rest -= C[i, k] .* C[j, k];
    if (j < i) C[i, j] = rest ./ C[j, j];
    else C[i, i] = sqrt(rest);
    at += J;
  }
  return C;
}

array[] vector standardised_means(array[,] vector C, real weight, vector pull, int first) {
  int Q = size(C);
  int J = rows(C[1, 1]);
  array[Q] vector[J] m;
  for (i in 1:Q) {
    m[i] = segment(pull, first + (i - 1) * J, J);
    m[i] = weight * m[i];
    for (j in 1:(i - 1)) m[i] -= C[i, j] .* m[j];
    m[i] = m[i] ./ C[i, i];
  }
  return m;
}

real log_determinants(array[,] vector C) {
  real total = 0;
  for (i in 1:size(C)) total += sum(log(C[i, i]));
  return total;
}

// b, with one term's effects filled in by back substitution.
vector with_effects(vector b, int first, vector z, array[,] vector C, array[] vector m) {
  int Q = size(C);
  int J = rows(C[1, 1]);
  vector[rows(b)] filled = b;
  array[Q] vector[J] effects;
  for (back in 1:Q) {
    int i = Q + 1 - back;
    int start = first + (i - 1) * J;
    effects[i] = segment(z, start, J);
    effects[i] += m[i];
    for (k in (i + 1):Q) effects[i] -= C[k, i] .* effects[k];
    effects[i] = effects[i] ./ C[i, i];
    filled[start:(start + J - 1)] = effects[i];
  }
  return filled;
}

// Where that normal is exact, the effects need not be sampled. Integrating them out multiplies the likelihood at
// effects of 0 by exp(m' * m / 2) / (|root| * |C|) for each group. This is the log of all but |C|.
real integrated_effects(array[] vector m, matrix root) {
  real total = 0;
  for (i in 1:size(m)) total += 0.5 * dot_self(m[i]) - rows(m[i]) * log(root[i, i]);
  return total;
}
