// A Cauchy prior comes as a student_t, and an exponential as a gamma. Truncation only adds a constant.
// The loops compile much sooner than the vectorised forms.
vector[K + P] stated = append_row(prior_map * u + prior_shift, positive);
for (i in 1:N_normal)
  target += normal_lpdf(stated[normal_at[i]] | normal_mean[i], normal_sd[i]);
for (i in 1:N_student_t)
  target += student_t_lpdf(stated[student_t_at[i]] | student_t_df[i], student_t_location[i], student_t_scale[i]);
for (i in 1:N_gamma)
  target += gamma_lpdf(stated[gamma_at[i]] | gamma_shape[i], gamma_rate[i]);
for (i in 1:N_lognormal)
  target += lognormal_lpdf(stated[lognormal_at[i]] | lognormal_mean[i], lognormal_sd[i]);
