"""Yes or no."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.binomial import Binomial
from eightstep.model.family import MU, Support, Values
from eightstep.model.links import LOGIT, softplus


class Bernoulli(Binomial):
    name = "bernoulli"
    maths = "Bernoulli(μ)"
    support = Support("0 or 1", lambda y, trials: (y == 0) | (y == 1))
    binary = True
    needs_trials = False
    remedies = {}

    @property
    def program(self) -> str:
        return self.name if self.link == LOGIT else Binomial.name

    def log_density(self, y: Array, at: Values) -> Array:
        return -softplus((1 - 2 * y) * at.eta) if self.link == LOGIT else super().log_density(y, at)

    def cdf(self, y: Array, at: Values) -> Array:
        return np.where(y > 0, 1, self.probability_link.complement(at.eta))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return (rng.random(at.eta.shape) < at[MU]).astype(float)

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return super().stan_data(y.astype(int), known)


FAMILY = Bernoulli()
