#include shared/coefficient_data.stan

// Group terms. A model without any has T = 0, and all below is empty.
int<lower=0> T;
array[T] int J;                 // each term's groups
array[T] int Q;                 // and its varying columns
int<lower=0> Q_max;
vector<lower=0>[T] lkj_eta;     // 0 where the columns are uncorrelated
int<lower=0> B;                 // effects in all: term by term, and within a term column by column
int<lower=0, upper=B> S;        // those that are sampled. Any others are the last term's, and are integrated out
int<lower=0> Z_size;
tuple(vector[Z_size], array[Z_size] int, array[N + 1] int) Z;  // the sampled effects' design, as sparse rows

// Their coordinates, as engine/coordinates.py derives them. Any values give the same posterior of sampled effects.
int<lower=0> R;                 // correlations
vector[R] r_centre, r_scale;
int<lower=0> H_size;
vector[H_size] H;               // the rows' information on each group's effects
vector[B] pull;                 // the rows' pull on them, at u = 0 and with the earlier terms' effects at 0
matrix[B, K] pull_per_u;
int<lower=0> pull_per_b_size;
tuple(vector[pull_per_b_size], array[pull_per_b_size] int, array[B + 1] int) pull_per_b;
vector[P] log_weight_per_v;     // how information and pull grow with the family's parameters
vector[K] own_share;            // of the coefficients' variance, what the groups' sds do not explain
matrix[K, P] variance_per_sd;
