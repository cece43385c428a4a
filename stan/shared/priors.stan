#include shared/coefficient_priors.stan
target += group_priors(b, L, positive, J, Q, lkj_eta);
