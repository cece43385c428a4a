// The parameters are sampled in coordinates in which the posterior is near a standard normal.
int<lower=0> N;                  // rows, after any compression
int<lower=0> N_compressed_away;  // further rows, whose residuals the N rows already hold
int<lower=1> K;                  // coefficients
int<lower=0> M;                  // coefficients of log sigma
matrix[N, K] X;
vector[N] y;

matrix[K + M, K + M] prior_map;  // from the coordinates to standardised prior targets
vector[K + M] prior_shift;
vector<lower=0>[K + M] prior_df;

int<lower=0> P;                  // positive parameters: the family's, then the groups' sds
vector[P] positive_lower;
vector[P] log_centre;
vector[P] log_scale;
array[P] int positive_kind;
array[P] vector[3] positive_arguments;
