"""Times whose logs are logistic. The hazard may rise and then fall."""

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import POSITIVE, SIGMA, Family, Values, mean_with
from eightstep.model.links import IDENTITY, floored_log, logistic, softplus


class Loglogistic(Family):
    name = "loglogistic"
    parameters = (mean_with(IDENTITY), SIGMA)
    maths = "Loglogistic(shape 1 / σ, median exp(μ))"
    support = POSITIVE
    logs_outcome = True
    time_scale = "time_ratio"
    times_only = True

    def log_density(self, y: Array, at: Values) -> Array:
        z = (y - at.eta) / at["sigma"]
        return z - 2 * softplus(z) - np.log(at["sigma"])

    def log_sf(self, y: Array, at: Values) -> Array:
        return -softplus((y - at.eta) / at["sigma"])

    def cdf(self, y: Array, at: Values) -> Array:
        return logistic((y - at.eta) / at["sigma"])

    def at_log_sf(self, log_sf: Array, at: Values) -> Array:
        return at.eta + at["sigma"] * (floored_log(-np.expm1(log_sf)) - log_sf)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return at.eta + at["sigma"] * rng.logistic(size=at.eta.shape)


FAMILY = Loglogistic()
