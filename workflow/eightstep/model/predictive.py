"""What a model says about some rows under some draws. Every result is rows × draws, on the outcome's scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.correlated import Correlated
from eightstep.model.family import MU, Family, Values
from eightstep.model.formula import LogScale
from eightstep.model.levels import LevelFamily


@dataclass(frozen=True)
class Predictive:
    family: Family
    log_scale: LogScale | None
    y: Array
    at: Values
    variance: Any = 0.0
    """Of the effects of unseen groups, which `mean` and `simulate` average over."""
    competing: Predictive | None = None
    """Only the log-density includes it. All else is of the first cause, with this one as censoring."""

    @property
    def modelled(self) -> Array:
        return self.log_scale.forward(self.y) if self.log_scale else self.y

    def moved(self, by: Array, name: str = MU) -> Predictive:
        """With this added to a linear predictor."""
        return replace(self, at=self.at.moved(name, by))

    def given_earlier(self) -> Predictive:
        """Of each visit, once the patient's earlier ones are seen. Such rows are independent, whoever drops out."""
        if not isinstance(self.family, Correlated):
            return self
        return replace(self, family=self.family.latent, at=self.family.given_earlier(self.modelled, self.at))

    def log_density(self) -> Array:
        density = self.family.log_density(self.modelled, self.at)
        if self.log_scale:
            is_exact = self.at["lower"] == self.at["upper"] if "upper" in self.at.plain else True
            density += self.log_scale.log_jacobian(self.y) * is_exact
        return density + self.competing.log_density() if self.competing else density

    def derivatives(self) -> tuple[Array, Array]:
        """The log-density's slope in eta, and the information on eta."""
        slope, information = self.family.derivatives(self.modelled, self.at, MU)
        return slope, np.broadcast_to(information, slope.shape)

    def cdf_bounds(self) -> tuple[Array, Array]:
        return self.family.cdf_bounds(self.modelled, self.at)

    def response(self) -> Array:
        """The mean per trial; for the exponential of a heavy-tailed outcome, which has none, the median."""
        if not self.log_scale:
            return self.family.mean(self.at, self.variance)
        variance = self.variance + self.at["sigma"] ** 2 if self.family.latent.is_normal else 0
        return self.log_scale.inverse(self.at.eta + self.log_scale.log_of_base * variance / 2)

    def probabilities(self) -> Iterator[Array]:
        assert isinstance(self.family, LevelFamily)
        return self.family.probabilities(self.at, self.variance)

    def mean(self) -> Array:
        return self.response() * self.at["trials"] if self.family.needs_trials else self.response()

    def simulate(self, rng: np.random.Generator) -> Array:
        at = replace(self.at, unseen={})
        for name, variance in {MU: self.variance, **self.at.unseen}.items():
            if np.any(variance):
                at = at.moved(name, np.sqrt(variance) * rng.standard_normal(at.eta.shape))
        values = self.family.simulate(rng, at)
        return self.log_scale.inverse(values) if self.log_scale else values
