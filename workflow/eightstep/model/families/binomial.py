"""Events in a known number of trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import COUNT, MU, Family, Parameter, Support, Values, mean_with
from eightstep.model.links import LOGIT, bounded_exp, logistic, softplus


def log_ways(y: Array, trials: Array) -> Array:
    return -np.log1p(trials) - special.betaln(trials - y + 1, y + 1)


class Binomial(Family):
    name = "binomial"
    parameters: tuple[Parameter, ...] = (mean_with(LOGIT),)
    maths = "Binomial(trials, μ)"
    support = Support(
        "a whole number from 0 to the row's trials", lambda y, trials: COUNT.allows(y, trials) & (y <= trials)
    )
    discrete = True
    counts_events = True
    needs_trials = True
    takes_cases = True
    ratio_name = "risk ratio"
    remedies: Mapping[str, str] = dict.fromkeys(["tails", "dispersion", "zeros"], "beta_binomial")

    @property
    def effect_scales(self) -> tuple[str, ...]:
        return *["odds_ratio"] * (self.link == LOGIT), "difference", "ratio"

    def log_density(self, y: Array, at: Values) -> Array:
        trials, link = at["trials"], self.probability_link
        if link == LOGIT:
            return y * at.eta - trials * softplus(at.eta) + log_ways(y, trials)
        return y * link.log_cdf(at.eta) + (trials - y) * link.log_sf(at.eta) + log_ways(y, trials)

    def cdf(self, y: Array, at: Values) -> Array:
        return special.bdtr(y, at["trials"].astype(int), at[MU])

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return rng.binomial(at["trials"].astype(int), at[MU]).astype(float)

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        return float(self.link.forward((y.sum() + 0.5) / (trials.sum() + 1)) - np.average(offset, weights=trials))

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"y": y, "trials": known["trials"], "link": self.probability_link.stan_code}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        if (link := self.probability_link) != LOGIT:
            up, down = (bounded_exp(link.log_pdf(at.eta) - tail(at.eta)) for tail in (link.log_cdf, link.log_sf))
            return y * up - (at["trials"] - y) * down, at["trials"] * up * down
        expected = at["trials"] * at[MU]
        return y - expected, expected * logistic(-at.eta)


FAMILY = Binomial()
