"""Positive measurements whose sd grows with their mean."""

from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import AMOUNT, MU, SHAPE, Family, Values, mean_with
from eightstep.model.links import LOG, bounded_exp, floored_log


def gamma_draws(rng: np.random.Generator, at: Values) -> Array:
    return np.maximum(rng.gamma(at["shape"], at[MU] / at["shape"]), 1e-300)


class Gamma(Family):
    name = "gamma"
    parameters = (mean_with(LOG), SHAPE)
    maths = "Gamma(shape, shape / μ)"
    support = AMOUNT
    remedies = {"skew": "lognormal", "tails": "lognormal"}

    def log_density(self, y: Array, at: Values) -> Array:
        shape, log_ratio = at["shape"], np.log(y) - at.eta
        constant = shape * np.log(shape) - special.gammaln(shape)
        return shape * (log_ratio - bounded_exp(log_ratio)) + constant - np.log(y)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.gammainc(at["shape"], at["shape"] * y / at[MU])

    def log_sf(self, y: Array, at: Values) -> Array:
        return floored_log(special.gammaincc(at["shape"], at["shape"] * y / at[MU]))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return gamma_draws(rng, at)

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        return (at["shape"] * (y / at[MU] - 1), at["shape"]) if name == MU else super().derivatives(y, at, name)


FAMILY = Gamma()
