// Coefficients, positive parameters and their priors. engine/coordinates.py explains the sampler's coordinates.
int<lower=0> N;                 // rows
int<lower=1> K;                 // coefficients, of all linear predictors
int<lower=1, upper=K> K_mu;     // those of mu, which come first
matrix[N, K_mu] X;              // mu's linear predictor is base + X * u, before any group effects
vector[N] base;

int<lower=0> P;                 // positive parameters: the family's own, and the groups' sds
vector[P] positive_lower;
vector[P] log_centre;           // about where their logs lie,
vector<lower=0>[P] log_scale;   // and how far those vary

// Priors are stated for K combinations of the coefficients, then for the P positive parameters.
// Each distribution lists the places that have it.
matrix[K, K] prior_map;
vector[K] prior_shift;
int<lower=0> N_normal, N_student_t, N_gamma, N_lognormal;
array[N_normal] int normal_at;
array[N_normal] real normal_mean, normal_sd;
array[N_student_t] int student_t_at;
array[N_student_t] real student_t_df, student_t_location, student_t_scale;
array[N_gamma] int gamma_at;
array[N_gamma] real gamma_shape, gamma_rate;
array[N_lognormal] int lognormal_at;
array[N_lognormal] real lognormal_mean, lognormal_sd;
