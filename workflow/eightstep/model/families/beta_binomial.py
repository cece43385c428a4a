"""Events in a known number of trials, whose probability varies between rows as a beta distribution does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.families.beta import beta_shapes
from eightstep.model.families.binomial import Binomial, log_ways
from eightstep.model.family import PHI, Family, Values, tallied

MOST_SUMMED = 100


class BetaBinomial(Binomial):
    name = "beta_binomial"
    parameters = (*Binomial.parameters, PHI)
    maths = "BetaBinomial(trials, μ φ, (1 − μ) φ)"
    takes_cases = False
    remedies = {}
    derivatives = Family.derivatives

    def log_density(self, y: Array, at: Values) -> Array:
        return _log_mass(y, at["trials"], *beta_shapes(self, at))

    def cdf(self, y: Array, at: Values) -> Array:
        """Summed from the nearer end. Far from both, a beta with the same mean and variance stands in."""
        (first, second), (y, trials) = beta_shapes(self, at), np.broadcast_arrays(y, at["trials"])
        is_low = 2 * y < trials
        terms = np.where(is_low, y + 1, trials - y)
        near, far = np.where(is_low, first, second), np.where(is_low, second, first)
        tail = _tail(np.where(terms <= MOST_SUMMED, terms, 0), trials, near, far)
        found = np.where(is_low, tail, 1 - tail)
        if (terms > MOST_SUMMED).any():
            shrinking = (trials - 1) / (trials + at["phi"])
            smooth = special.betainc(first * shrinking, second * shrinking, (y + 0.5) / trials)
            found = np.where(terms > MOST_SUMMED, smooth, found)
        return found.clip(0, 1)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return rng.binomial(at["trials"].astype(int), rng.beta(*beta_shapes(self, at))).astype(float)

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return super().stan_data(y, known) | tallied(known["trials"])


def _log_mass(y: Any, trials: Array, first: Array, second: Array) -> Array:
    return special.betaln(first + y, second + (trials - y)) - special.betaln(first, second) + log_ways(y, trials)


def _tail(terms: Array, trials: Array, first: Array, second: Array) -> Array:
    """The probability of fewer events than `terms`."""
    log_mass, total = _log_mass(0, trials, first, second), np.zeros(first.shape)
    for count in range(int(terms.max())):
        total += np.exp(np.where(count < terms, log_mass, -np.inf))
        left = np.maximum(trials - count, 1)
        log_mass += np.log(left * (first + count) / ((count + 1) * (second + (left - 1))))
    return total


FAMILY = BetaBinomial()
