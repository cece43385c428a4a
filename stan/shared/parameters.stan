// All are near a standard normal. terms.stan turns them into the model's parameters.
vector[K] u_raw;                // coefficients
vector[P] v;                    // positive parameters
vector[R] r;                    // correlations
vector[S] z;                    // group effects
