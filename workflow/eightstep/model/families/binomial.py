"""Events in a known number of trials."""

from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import COUNT, MU, Family, Support, Values, mean_with
from eightstep.model.links import LOGIT, logistic, softplus


class Binomial(Family):
    name = "binomial"
    parameters = (mean_with(LOGIT),)
    maths = "Binomial(trials, μ)"
    support = Support(
        "a whole number from 0 to the row's trials", lambda y, trials: COUNT.allows(y, trials) & (y <= trials)
    )
    discrete = True
    counts_events = True
    needs_trials = True
    effect_scales = ("odds_ratio", "difference", "ratio")
    ratio_name = "risk ratio"

    def log_density(self, y: Array, at: Values) -> Array:
        trials = at["trials"]
        return y * at.eta - trials * softplus(at.eta) - (np.log1p(trials) + special.betaln(trials - y + 1, y + 1))

    def cdf(self, y: Array, at: Values) -> Array:
        return special.bdtr(y, at["trials"].astype(int), at[MU])

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return rng.binomial(at["trials"].astype(int), at[MU]).astype(float)

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        return float(special.logit((y.sum() + 0.5) / (trials.sum() + 1)) - np.average(offset, weights=trials))

    def stan_data(self, y: Array, trials: Array) -> dict[str, Any]:
        return {"y": y, "trials": trials}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        expected = at["trials"] * at[MU]
        return y - expected, expected * logistic(-at.eta)


FAMILY = Binomial()
