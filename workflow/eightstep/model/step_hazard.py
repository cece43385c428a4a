"""Hazards that are constant within each of many short steps, so that their integrals and inverses are exact."""

from dataclasses import dataclass, replace

import numpy as np

from eightstep.arrays import Array
from eightstep.model.links import bounded_exp


def step_of(edges: Array, times: Array) -> Array:
    """A step holds its end and not its start. The last goes on for ever."""
    return np.searchsorted(edges[1:-1], times)


@dataclass(frozen=True)
class StepHazard:
    """Rows that share their strata and their time-varying predictors share a profile."""

    edges: Array
    log_rates: Array
    """Profiles × steps, and × draws if there are several."""
    rates: Array
    before: Array
    """The cumulative hazard at each step's start."""
    profile: Array
    """Of each row."""

    @classmethod
    def of(cls, edges: Array, log_rates: Array, profile: Array) -> StepHazard:
        rates = bounded_exp(log_rates)
        before = np.zeros(rates.shape)
        np.cumsum((rates[:, :-1].swapaxes(1, -1) * np.diff(edges)[:-1]).swapaxes(1, -1), axis=1, out=before[:, 1:])
        return cls(edges, log_rates, rates, before, profile)

    @property
    def ndim(self) -> int:
        """Of what it gives for the rows."""
        return self.rates.ndim - 1

    def __getitem__(self, rows: Array) -> StepHazard:
        return replace(self, profile=self.profile[rows])

    def _cells(self, steps: Array) -> tuple[Array, Array]:
        """Where all rows would get the same, one stands for them."""
        return self.profile[:1] if steps.ndim == 0 and len(self.rates) == 1 else self.profile, steps.ravel()

    def log_rate(self, times: Array) -> Array:
        """At one time for all rows, or at one for each."""
        return self.log_rates[self._cells(step_of(self.edges, times))]

    def cumulative(self, times: Array) -> Array:
        cells = self._cells(steps := step_of(self.edges, times))
        return self.before[cells] + self.rates[cells] * (times - self.edges[steps])

    def time_at(self, cumulative: Array) -> Array:
        """For rows × draws, by bisection over the steps."""
        profile, draw, count = self.profile[:, None], np.arange(cumulative.shape[1]), self.rates.shape[1]
        steps = np.zeros(cumulative.shape, int)
        for power in reversed(range(count.bit_length())):
            later = np.minimum(steps + 2**power, count - 1)
            steps = np.where(self.before[profile, later, draw] < cumulative, later, steps)
        return self.edges[steps] + (cumulative - self.before[profile, steps, draw]) / self.rates[profile, steps, draw]
