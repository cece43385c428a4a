"""Counts whose variance is their mean."""

from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import COUNT, MU, Family, Values, mean_with
from eightstep.model.links import LOG

LARGEST_RATE = 1e15


def counts(rng: np.random.Generator, rate: Array) -> Array:
    return rng.poisson(np.minimum(rate, LARGEST_RATE)).astype(float)


class Poisson(Family):
    name = "poisson"
    parameters = (mean_with(LOG),)
    maths = "Poisson(μ)"
    support = COUNT
    discrete = True
    ratio_name = "rate ratio"
    remedies = dict.fromkeys(["skew", "tails", "dispersion"], "negative_binomial")

    def log_density(self, y: Array, at: Values) -> Array:
        return y * at.eta - at[MU] - special.gammaln(y + 1)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.pdtr(y, at[MU])

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return counts(rng, at[MU])

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        mu = at[MU]
        return y - mu, mu


FAMILY = Poisson()
