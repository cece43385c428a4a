"""Proportional hazards: μ times a smooth function of time, which terms/baseline.py holds."""

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import BASELINE, MU, POSITIVE, Family, Values, mean_with
from eightstep.model.links import LOG


class Cox(Family):
    name = "cox"
    parameters = (mean_with(LOG), BASELINE)
    maths = "the hazard μ · exp(f(t))"
    support = POSITIVE
    time_scale = "hazard_ratio"
    times_only = True

    def log_density(self, y: Array, at: Values) -> Array:
        return at.eta + at[BASELINE.name].log_rate(y) + self.log_sf(y, at)

    def log_sf(self, y: Array, at: Values) -> Array:
        return at[MU] * -at[BASELINE.name].cumulative(y)

    def cdf(self, y: Array, at: Values) -> Array:
        return -np.expm1(self.log_sf(y, at))

    def at_log_sf(self, log_sf: Array, at: Values) -> Array:
        return at[BASELINE.name].time_at(-log_sf / at[MU])

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return self.at_log_sf(-rng.standard_exponential(at.eta.shape), at)


FAMILY = Cox()
