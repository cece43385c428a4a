"""Yes or no."""

from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.binomial import Binomial
from eightstep.model.family import MU, Support, Values
from eightstep.model.links import logistic, softplus


class Bernoulli(Binomial):
    name = "bernoulli"
    maths = "Bernoulli(μ)"
    support = Support("0 or 1", lambda y, trials: (y == 0) | (y == 1))
    binary = True
    needs_trials = False

    def log_density(self, y: Array, at: Values) -> Array:
        return -softplus((1 - 2 * y) * at.eta)

    def cdf(self, y: Array, at: Values) -> Array:
        return np.where(y > 0, 1, logistic(-at.eta))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return (rng.random(at.eta.shape) < at[MU]).astype(float)

    def stan_data(self, y: Array, trials: Array) -> dict[str, Any]:
        return {"y": y.astype(int)}


FAMILY = Bernoulli()
