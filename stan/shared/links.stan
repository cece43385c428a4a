// A probability F(eta) and its complement, under the link 1 (logit), 2 (probit) or 3 (cloglog).
#include shared/normal_tail.stan

real log_F(real eta, int link) {
  if (link == 1) return log_inv_logit(eta);
  if (link == 2) return log_tail(-eta);
  return eta < -30 ? eta : log1m_exp(-exp(eta));
}

real log1m_F(real eta, int link) {
  return link == 3 ? -exp(eta) : log_F(-eta, link);
}

// The two shapes of a beta distribution whose mean is F(eta).
tuple(vector, vector) beta_shapes(vector eta, real phi, int link) {
  vector[rows(eta)] mu, rest;
  if (link == 1) {
    mu = inv_logit(eta);
    rest = 1 - mu;
  } else {
    for (n in 1:rows(eta)) {
      mu[n] = exp(log_F(eta[n], link));
      rest[n] = exp(log1m_F(eta[n], link));
    }
  }
  return (phi * mu, phi * rest);
}
