"""Proportions strictly between 0 and 1, with the variance μ (1 − μ) / (1 + φ)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import MU, PHI, Family, Support, Values, mean_with
from eightstep.model.links import LOGIT, floored_log


def beta_shapes(family: Family, at: Values) -> tuple[Array, Array]:
    first, second = at["phi"] * at[MU], at["phi"] * family.probability_link.complement(at.eta)
    return np.maximum(first, 1e-100), np.maximum(second, 1e-100)


class Beta(Family):
    name = "beta"
    parameters = (mean_with(LOGIT), PHI)
    maths = "Beta(μ φ, (1 − μ) φ)"
    support = Support(
        "above 0 and below 1",
        lambda y, trials: (y > 0) & (y < 1),
        "Divide a percentage by 100 in data.derive. For a count out of a known total use family: beta_binomial "
        "with 'trials', and for other proportions that reach 0 or 1, family: ordinal.",
        ends=(0, 1),
    )

    def log_density(self, y: Array, at: Values) -> Array:
        first, second = beta_shapes(self, at)
        constant = special.gammaln(at["phi"]) - special.gammaln(first) - special.gammaln(second)
        return constant + (first - 1) * np.log(y) + (second - 1) * np.log1p(-y)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.betainc(*beta_shapes(self, at), y)

    def log_sf(self, y: Array, at: Values) -> Array:
        return floored_log(special.betainc(*beta_shapes(self, at)[::-1], 1 - y))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return rng.beta(*beta_shapes(self, at)).clip(1e-300, 1 - 1e-16)

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"y": y, "link": self.probability_link.stan_code}

    def keeps_digits(self, y: Array) -> bool:
        return super().keeps_digits(y) and bool((y < 1 - 1e-9).all())


FAMILY = Beta()
