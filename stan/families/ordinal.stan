// P(y <= k) = F(cut[k] - eta). The middle threshold is 0, and the others lie positive gaps from it.
// Under unequal odds, each stretch of gaps is scaled in each row by the exponential of its own linear predictor.
functions {
  #include shared/functions.stan
  #include shared/joint_functions.stan
  #include shared/links.stan

  // The thresholds below and above each row's level. `reach` has a stretch's part of every threshold, per unit of gap.
  tuple(vector, vector) thresholds(
      data array[] matrix reach, data vector typical_gap, data array[] int below, data array[] int above,
      data matrix W, vector beta, int first) {
    int G = rows(typical_gap), N = rows(W);
    vector[G] gap = segment(beta, rows(beta) - G + 1, G);
    gap = typical_gap .* exp(gap + beta[rows(beta) - G]);
    vector[N] lower_cut, upper_cut;
    for (s in 1:size(reach)) {
      vector[G + 1] part = reach[s] * gap;
      vector[N] own_lower = part[below], own_upper = part[above];
      if (cols(W) > 0) {
        vector[cols(W)] own = segment(beta, first + (s - 1) * cols(W), cols(W));
        vector[N] scale = exp(W * own);
        own_lower = own_lower .* scale;
        own_upper = own_upper .* scale;
      }
      if (s > 1) {
        own_lower += lower_cut;
        own_upper += upper_cut;
      }
      lower_cut = own_lower;
      upper_cut = own_upper;
    }
    return (lower_cut, upper_cut);
  }

  real log_mass(data array[] int lowest, data array[] int inner, data array[] int highest, data vector cases,
                tuple(vector, vector) cuts, vector eta, int link) {
    vector[rows(eta)] each;
    for (n in lowest) each[n] = log_F(fmin(cuts.2[n] - eta[n], 100), link);
    for (n in highest) each[n] = log1m_F(cuts.1[n] - eta[n], link);
    for (n in inner) {
      real low = cuts.1[n] - eta[n], high = cuts.2[n] - eta[n];
      // From the smaller tail, since the other rounds to 1.
      if (link == 1) each[n] = log_inv_logit_diff(high, low);
      else if (link == 3 && high > 30) each[n] = log1m_F(low, link);  // The tail above would overflow.
      else if (low > 0) each[n] = log_diff_exp(log1m_F(low, link), log1m_F(high, link));
      else each[n] = log_diff_exp(log_F(high, link), log_F(low, link));
    }
    return dot_product(cases, each);
  }
}
data {
  #include shared/data.stan
  #include shared/joint_data.stan
  int<lower=1, upper=3> link;
  int<lower=1> G, N_stretches;  // G gaps: one for each level but the two at the ends
  array[N_stretches] matrix[G + 1, G] reach;
  vector<lower=0>[G] typical_gap;
  array[N] int below, above;
  int<lower=0> N_lowest, N_inner, N_highest;
  array[N_lowest] int lowest;
  array[N_inner] int inner;
  array[N_highest] int highest;
  vector<lower=1>[N] cases;  // how many equal rows each stands for
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  {
    vector[K] beta = coefficients(centre, root, u);
    log_likelihood = log_mass(
      lowest, inner, highest, cases, thresholds(reach, typical_gap, below, above, X_further, beta, K_mu + 1),
      predictor(base, X, beta, Z, b), link);
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
