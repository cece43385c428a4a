// The log of the regularised incomplete beta function, by its continued fraction. Stan's own gradients of it are slow,
// and can overflow in a way that stops the sampler. The caller passes 1 - x too, which it can compute more exactly.
real log_beta_fraction(real x, real rest, real a, real b) {
  real c = 1, d = inv(1 - (a + b) * x / (a + 1)), value = d;
  for (step in 2:2000) {
    int m = step %/% 2;
    real term = (step % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) * x / ((a + step - 1) * (a + step));
    d = inv(1 + term * d);
    c = 1 + term / c;
    value *= c * d;
    if (step % 2 == 1 && abs(c * d - 1) < 1e-11) break;
  }
  return a * log(x) + b * log(rest) - lgamma(a + 1) - lgamma(b) + lgamma(a + b) + log(value);
}

// The fraction converges quickly only below the mean, so above it the other tail is taken.
real log_incomplete_beta(real x, real rest, real a, real b) {
  if (x < (a + 1) / (a + b + 2)) return log_beta_fraction(x, rest, a, b);
  return log1m_exp(log_beta_fraction(rest, x, b, a));
}
