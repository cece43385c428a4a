// The rows by what is known of them. One whose bounds are both open is of no kind.
vector[N] y_lower, y_upper, y_entry;
int<lower=0> N_exact, N_above, N_below, N_between, N_entered;
array[N_exact] int exact;
array[N_above] int above;      // y is above y_lower
array[N_below] int below;      // y is at most y_upper
array[N_between] int between;
array[N_entered] int entered;  // seen only because y is above y_entry
