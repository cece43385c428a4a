// normal_lccdf underflows from 8 sds, and the gradient of normal_lcdf is approximate.
real log_tail(real z) {
  if (z > 30) return std_normal_lpdf(z) - log(z) + log1p(3 / z ^ 4 - inv_square(z));
  return log(0.5 * erfc(z * sqrt(0.5)));
}
