"""What a model says about some rows under some draws. Every result is rows × draws, on the outcome's scale."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families import Family, Given
from eightstep.model.formula import LogScale


class Predictive(Protocol):
    def log_density(self) -> Array: ...

    def cdf_bounds(self) -> tuple[Array, Array]:
        """The probabilities of a value below y, and of one at or below it."""

    def mean(self) -> Array: ...

    def simulate(self, rng: np.random.Generator) -> Array: ...


@dataclass(frozen=True)
class FamilyPredictive:
    """`variance` is that of the effects of unseen groups, which `mean` and `simulate` average over."""

    family: Family
    log_scale: LogScale | None
    y: Array
    eta: Array
    given: Given
    variance: Any = 0.0

    @property
    def modelled(self) -> Array:
        return self.log_scale.forward(self.y) if self.log_scale else self.y

    def log_density(self) -> Array:
        density = self.family.log_density(self.modelled, self.eta, self.given)
        if self.log_scale:
            density += self.log_scale.log_jacobian(self.y)
        return density

    def cdf_bounds(self) -> tuple[Array, Array]:
        upper = self.family.cdf(self.modelled, self.eta, self.given)
        return (upper - np.exp(self.log_density()) if self.family.discrete else upper), upper

    def response(self) -> Array:
        """The mean per trial; for the exponential of a heavy-tailed outcome, which has none, the median."""
        if not self.log_scale:
            return self.family.link.mean(self.eta, self.variance)
        variance = self.variance + self.given["sigma"] ** 2 if self.family.least_squares else 0
        return self.log_scale.inverse(self.eta + self.log_scale.log_of_base * variance / 2)

    def mean(self) -> Array:
        return self.response() * self.given["trials"] if self.family.needs_trials else self.response()

    def simulate(self, rng: np.random.Generator) -> Array:
        eta = (
            self.eta + np.sqrt(self.variance) * rng.standard_normal(self.eta.shape)
            if np.any(self.variance)
            else self.eta
        )
        values = self.family.simulate(rng, eta, self.given)
        return self.log_scale.inverse(values) if self.log_scale else values
