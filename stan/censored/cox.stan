// The hazard is mu times a rate that is constant within each short step of time. Its logs follow penalised splines.
// Rows that share their strata and time-varying predictors share a profile. engine/exposure.py explains the sums.
functions {
  #include shared/functions.stan

  // For each step of each profile, the cumulative rate at its end; then, likewise, the rate.
  vector rates(vector coefficients, data matrix basis, data matrix profiles, data vector widths) {
    int steps = rows(basis), cells = rows(basis) * cols(profiles);
    matrix[cols(basis), rows(profiles)] by_curve = to_matrix(coefficients, cols(basis), rows(profiles));
    matrix[steps, rows(profiles)] curves = basis * by_curve;
    matrix[steps, cols(profiles)] log_rate = curves * profiles;
    vector[2 * cells] both;
    int at = 0;
    for (p in 1:cols(profiles)) {
      real through = 0;
      for (s in 1:steps) {
        at += 1;
        both[cells + at] = exp(log_rate[s, p]);
        through = fma(both[cells + at], widths[s], through);
        both[at] = through;
      }
    }
    return both;
  }

  // The events' log hazards, less every row's cumulative hazard from its entry to its exit.
  real cox_log_likelihood(
      data vector event, data vector at_events, data tuple(vector, array[] int, array[] int) exposure,
      vector eta, vector coefficients, vector by_cell) {
    vector[rows(eta)] mu = exp(eta);
    return dot_product(event, eta) + dot_product(at_events, coefficients) - dot_product(mu, times(exposure, by_cell));
  }

  vector curve_coefficients(data vector base, data matrix X, vector u) {
    vector[cols(X)] own = tail(u, cols(X));
    return base + X * own;
  }
}
data {
  #include shared/data.stan
  int<lower=1> N_steps, D, N_curves, N_profiles;
  matrix[N_steps, D] basis;
  vector<lower=0>[N_steps] widths;
  matrix[N_curves, N_profiles] profiles;
  matrix[K - K_mu, K - K_mu] X_baseline;  // from the sampler's coordinates to the curves' coefficients
  vector[K - K_mu] base_baseline;
  vector<lower=0, upper=1>[N] event;
  vector[K - K_mu] at_events;
  int<lower=0> exposure_size;
  tuple(vector[exposure_size], array[exposure_size] int, array[N + 1] int) exposure;
}
parameters {
  #include shared/parameters.stan
}
transformed parameters {
  #include shared/terms.stan
  real log_likelihood;
  {
    vector[K - K_mu] coefficients = curve_coefficients(base_baseline, X_baseline, u);
    log_likelihood = cox_log_likelihood(
      event, at_events, exposure, predictor(base, X, u, Z, b), coefficients, rates(coefficients, basis, profiles, widths));
  }
}
model {
  #include shared/priors.stan
  target += log_likelihood;
}
