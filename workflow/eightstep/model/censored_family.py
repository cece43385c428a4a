"""Bounds and delayed entry, composed round any continuous family.

A row gives its density if `lower` equals `upper`, and otherwise the probability between them. An open bound is
infinite. With an `entry`, either is divided by the probability of lasting until then.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import Family, Values
from eightstep.model.formula import LogScale
from eightstep.model.links import log_between


class Censored(Family):
    """Bounds and entries are on the outcome's own scale. What it simulates is not censored."""

    def __init__(self, latent: Family, log_scale: LogScale | None) -> None:
        self._latent, self._log_scale = latent, log_scale
        self.name, self.parameters, self.maths = latent.name, latent.parameters, latent.maths
        self.logs_outcome, self.time_scale = latent.logs_outcome, latent.time_scale
        self.ratio_name, self.remedies = latent.ratio_name, latent.remedies

    @property
    def latent(self) -> Family:
        return self._latent

    @property
    def program(self) -> str:
        return self.latent.program

    def modelled(self, values: Any) -> Any:
        return self._log_scale.forward(values) if self._log_scale else values

    def log_density(self, y: Array, at: Values) -> Array:
        lower, upper, latent = at["lower"], at["upper"], self.latent
        is_exact, has_lower, has_upper = (own.ravel() for own in (lower == upper, lower > -np.inf, upper < np.inf))
        total = -self.log_sf_at_entry(at)
        total[is_exact] += latent.log_density(y[is_exact], at.of_rows(is_exact))
        if (above := has_lower & ~has_upper).any():
            total[above] += latent.log_sf(self.modelled(lower[above]), at.of_rows(above))
        if (below := has_upper & ~has_lower).any():
            total[below] += latent.log_cdf(self.modelled(upper[below]), at.of_rows(below))
        if (between := has_lower & has_upper & ~is_exact).any():
            total[between] += self._between(
                self.modelled(lower[between]), self.modelled(upper[between]), at.of_rows(between)
            )
        return total

    def _between(self, lower: Array, upper: Array, at: Values) -> Array:
        return log_between(
            *(tail(end, at) for tail in (self.latent.log_sf, self.latent.log_cdf) for end in (lower, upper))
        )

    def log_sf_at(self, bounds: Array, at: Values) -> Array:
        """For one bound in each row, which may be open."""
        found = np.zeros(at.eta.shape)
        found[bounds.ravel() == np.inf] = -np.inf
        if (inside := ((bounds > self.latent.support.ends[0]) & (bounds < np.inf)).ravel()).any():
            found[inside] = self.latent.log_sf(self.modelled(bounds[inside]), at.of_rows(inside))
        return found

    def log_sf_at_entry(self, at: Values) -> Array:
        return self.log_sf_at(at["entry"], at) if "entry" in at.plain else np.zeros(at.eta.shape)

    def cumulative_hazards(self, times: Array, at: Values) -> Iterator[Array]:
        """Up to each of the times in turn, for all rows."""
        for time in times:
            yield -self.latent.log_sf(self.modelled(np.array(time)), at) if time > 0 else np.zeros(at.eta.shape)

    def cdf(self, y: Array, at: Values) -> Array:
        return self.latent.cdf(y, at)

    def cdf_bounds(self, y: Array, at: Values) -> tuple[Array, Array]:
        """A censored row's PIT lies anywhere between these, as a count's does."""
        entered = self.log_sf_at_entry(at)
        low, high = (-np.expm1(np.minimum(self.log_sf_at(at[side], at) - entered, 0)) for side in ("lower", "upper"))
        return low, high

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        return self.latent.mean(at, variance)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        if "entry" not in at.plain:
            return self.latent.simulate(rng, at)
        return self.latent.at_log_sf(self.log_sf_at_entry(at) - rng.standard_exponential(at.eta.shape), at)
