// For a family whose linear predictors are whitened together. The coefficients are centre + root * u, and X is mu's
// design as it is. The other predictors share one design. Their effects' rows are stacked, predictor by predictor.
vector[K] centre;
matrix[K, K] root;
int<lower=0> K_further, N_further, Z_further_size;
matrix[N, K_further] X_further;
tuple(vector[Z_further_size], array[Z_further_size] int, array[N_further + 1] int) Z_further;
