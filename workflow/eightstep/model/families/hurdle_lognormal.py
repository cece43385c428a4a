"""Whether there is any amount, and then a normal distribution of its log."""

from dataclasses import replace
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.gaussian import Gaussian
from eightstep.model.family import SIGMA, Values, mean_with
from eightstep.model.links import LOG, bounded_exp
from eightstep.model.zero_parts import AmountHurdle


class _Amounts(Gaussian):
    """Unlike the lognormal family it takes its own logs, since the zeros have none."""

    parameters = (mean_with(LOG), replace(SIGMA, terms_key=None))
    maths = "LogNormal(log μ, σ)"

    def log_density(self, y: Array, at: Values) -> Array:
        return super().log_density(np.log(y), at) - np.log(y)

    def cdf(self, y: Array, at: Values) -> Array:
        return super().cdf(np.log(y), at)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return bounded_exp(super().simulate(rng, at))

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        return super().mean(at, variance + at["sigma"] ** 2)

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        return float(np.mean(np.log(y) - offset))

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        return super().derivatives(np.log(y), at, name)


FAMILY = AmountHurdle("hurdle_lognormal", _Amounts(), {"skew": "hurdle_gamma", "left_skew": "hurdle_gamma"})
