"""Times whose hazard is a power of time. Their logs are μ + σ w, where w is the log of a standard exponential."""

from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import POSITIVE, SIGMA, Family, Parameter, Values, mean_with
from eightstep.model.links import IDENTITY, bounded_exp, floored_log


class Weibull(Family):
    name = "weibull"
    parameters: tuple[Parameter, ...] = (mean_with(IDENTITY), SIGMA)
    maths = "Weibull(shape 1 / σ, scale exp(μ))"
    support = POSITIVE
    logs_outcome = True
    time_scale = "time_ratio"
    times_only = True

    def _sigma(self, at: Values) -> Any:
        return at["sigma"]

    def log_density(self, y: Array, at: Values) -> Array:
        z = (y - at.eta) / self._sigma(at)
        return np.minimum(z, 200) - bounded_exp(z) - np.log(self._sigma(at))

    def log_sf(self, y: Array, at: Values) -> Array:
        return -bounded_exp((y - at.eta) / self._sigma(at))

    def cdf(self, y: Array, at: Values) -> Array:
        return -np.expm1(self.log_sf(y, at))

    def at_log_sf(self, log_sf: Array, at: Values) -> Array:
        return at.eta + self._sigma(at) * floored_log(-log_sf)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return self.at_log_sf(-rng.standard_exponential(at.eta.shape), at)


FAMILY = Weibull()
