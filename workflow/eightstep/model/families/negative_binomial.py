"""Counts with the variance μ + μ² / shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.families.gamma import gamma_draws
from eightstep.model.families.poisson import Counts, counts
from eightstep.model.family import MU, SHAPE, Values, mean_with, tallied
from eightstep.model.links import LOG, logistic, softplus


class NegativeBinomial(Counts):
    name = "negative_binomial"
    parameters = (mean_with(LOG), SHAPE)
    maths = "NegativeBinomial(μ, shape)"
    remedies = {"zeros": "zero_inflated_negative_binomial", "few_zeros": "hurdle_negative_binomial"}

    def log_density(self, y: Array, at: Values) -> Array:
        shape = at["shape"]
        log_odds = at.eta - np.log(shape)
        if np.ndim(y) == 2 and np.ndim(shape) == 1:  # Counts repeat, and the gamma function is the dear part.
            distinct, places = np.unique(y[:, 0], return_inverse=True)
            ways = (special.gammaln(distinct[:, None] + shape) - special.gammaln(distinct[:, None] + 1))[places]
        else:
            ways = special.gammaln(y + shape) - special.gammaln(y + 1)
        return ways - special.gammaln(shape) + y * log_odds - (y + shape) * softplus(log_odds)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.betainc(at["shape"], y + 1, logistic(np.log(at["shape"]) - at.eta))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return counts(rng, gamma_draws(rng, at))

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"y": y} | tallied(y)

    def log_none(self, eta: Array, at: Values) -> Array:
        return -at["shape"] * softplus(eta - np.log(at["shape"]))

    def rate_after_first(self, rng: np.random.Generator, log_none_yet: Array, at: Values) -> Array:
        shape = at["shape"]
        first = shape / at[MU] * np.expm1(-log_none_yet / shape)
        return rng.gamma(shape + 1, 1 / (shape / at[MU] + first)) * (1 - first)

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        if name != MU:
            return super().derivatives(y, at, name)
        mu, shape = at[MU], at["shape"]
        return (y - mu) / (1 + mu / shape), 1 / (1 / mu + 1 / shape)


FAMILY = NegativeBinomial()
