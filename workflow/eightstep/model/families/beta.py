"""Proportions strictly between 0 and 1, with the variance μ (1 − μ) / (1 + φ)."""

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import MU, Family, Parameter, Support, Values, mean_with
from eightstep.model.links import LOG, LOGIT, floored_log, logistic


def _shapes(at: Values) -> tuple[Array, Array]:
    return at["phi"] * at[MU], at["phi"] * logistic(-at.eta)


class Beta(Family):
    name = "beta"
    parameters = (mean_with(LOGIT), Parameter("phi", LOG, "φ", "lognormal(3, 2)"))
    maths = "Beta(μ φ, (1 − μ) φ)"
    support = Support(
        "above 0 and below 1",
        lambda y, trials: (y > 0) & (y < 1),
        "Divide a percentage by 100 in data.derive. For a count out of a known total use family: binomial, and for "
        "other proportions that reach 0 or 1, gaussian.",
        ends=(0, 1),
    )

    def log_density(self, y: Array, at: Values) -> Array:
        first, second = _shapes(at)
        constant = special.gammaln(at["phi"]) - special.gammaln(first) - special.gammaln(second)
        return constant + (first - 1) * np.log(y) + (second - 1) * np.log1p(-y)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.betainc(*_shapes(at), y)

    def log_sf(self, y: Array, at: Values) -> Array:
        return floored_log(special.betainc(*_shapes(at)[::-1], 1 - y))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return rng.beta(*_shapes(at)).clip(1e-300, 1 - 1e-16)

    def keeps_digits(self, y: Array) -> bool:
        return super().keeps_digits(y) and bool((y < 1 - 1e-9).all())


FAMILY = Beta()
