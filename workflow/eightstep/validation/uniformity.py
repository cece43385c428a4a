"""Whether values are uniform, by their ECDF against a simultaneous band (after Säilynoja and others 2022)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from eightstep.arrays import Array

BINS = 20
GRID = np.linspace(0, 1, BINS + 1)


@dataclass(frozen=True)
class Uniformity:
    """The ECDF minus the uniform one, and the band's half-width, at each point of GRID."""

    difference: Array
    band: Array

    @classmethod
    def of(cls, values: Array, false_alarm_rate: float) -> Uniformity:
        counts = np.histogram(values, GRID)[0]
        return cls(np.append(0, counts.cumsum()) / len(values) - GRID, _band(len(values), false_alarm_rate))

    @property
    def outside(self) -> bool:
        return bool((np.abs(self.difference) > self.band + 1e-12).any())


@cache
def _band(count: int, false_alarm_rate: float) -> Array:
    errors = np.sqrt(GRID * (1 - GRID) / count)
    simulated = np.random.default_rng(0).multinomial(count, np.diff(GRID), int(min(20 / false_alarm_rate, 400_000)))
    largest = (np.abs(simulated.cumsum(axis=1)[:, :-1] / count - GRID[1:-1]) / errors[1:-1]).max(axis=1)
    return errors * np.quantile(largest, 1 - false_alarm_rate, method="higher")
