"""Counts with the variance μ + μ² / shape."""

from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.families.gamma import gamma_draws
from eightstep.model.families.poisson import counts
from eightstep.model.family import COUNT, MU, SHAPE, Family, Values, mean_with
from eightstep.model.links import LOG, logistic, softplus


class NegativeBinomial(Family):
    name = "negative_binomial"
    parameters = (mean_with(LOG), SHAPE)
    maths = "NegativeBinomial(μ, shape)"
    support = COUNT
    discrete = True
    ratio_name = "rate ratio"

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

    def stan_data(self, y: Array, trials: Array) -> dict[str, Any]:
        distinct, frequency = np.unique(y, return_counts=True)
        return {"y": y, "D": len(distinct), "distinct": distinct, "frequency": frequency}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        if name != MU:
            return super().derivatives(y, at, name)
        mu, shape = at[MU], at["shape"]
        return (y - mu) / (1 + mu / shape), 1 / (1 / mu + 1 / shape)


FAMILY = NegativeBinomial()
