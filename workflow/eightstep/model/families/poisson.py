"""Counts whose variance is their mean."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import COUNT, MU, Family, Values, mean_with
from eightstep.model.links import LOG, bounded_exp

LARGEST_RATE = 1e15


def counts(rng: np.random.Generator, rate: Array) -> Array:
    return rng.poisson(np.minimum(rate, LARGEST_RATE)).astype(float)


class Counts(Family):
    support = COUNT
    discrete = True
    ratio_name = "rate ratio"

    @abstractmethod
    def log_none(self, eta: Array, at: Values) -> Array:
        """The log probability of 0."""

    @abstractmethod
    def rate_after_first(self, rng: np.random.Generator, log_none_yet: Array, at: Values) -> Array:
        """Of the further events in a unit of time, if the first came when the chance of none had fallen so far."""

    def simulate_above_zero(self, rng: np.random.Generator, at: Values) -> Array:
        log_none_yet = np.log1p(rng.random(at.eta.shape) * np.expm1(self.log_none(at.eta, at)))
        return 1 + counts(rng, np.maximum(self.rate_after_first(rng, log_none_yet, at), 0))


class Poisson(Counts):
    name = "poisson"
    parameters = (mean_with(LOG),)
    maths = "Poisson(μ)"
    remedies = dict.fromkeys(["skew", "tails", "dispersion"], "negative_binomial") | {
        "zeros": "zero_inflated_poisson",
        "few_zeros": "hurdle_poisson",
    }

    def log_density(self, y: Array, at: Values) -> Array:
        return y * at.eta - at[MU] - special.gammaln(y + 1)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.pdtr(y, at[MU])

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return counts(rng, at[MU])

    def log_none(self, eta: Array, at: Values) -> Array:
        return -bounded_exp(eta)

    def rate_after_first(self, rng: np.random.Generator, log_none_yet: Array, at: Values) -> Array:
        return at[MU] + log_none_yet

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        mu = at[MU]
        return y - mu, mu


FAMILY = Poisson()
