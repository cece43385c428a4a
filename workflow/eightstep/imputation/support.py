"""The values that a numeric column could hold.

Those that were observed are not enough: where large values go missing, the largest were never seen, and holding them
to the observed range would bias a curve. So an open end is extended, in the column's own steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from eightstep.arrays import Array

FEWEST_FOR_TAILS = 15
"""Distinct values. Fewer are a scale, all of whose points are known."""
POINTS_PER_TAIL = 60


@dataclass(frozen=True)
class Tails:
    shift: float | None
    """The tails are straight on the log of the value plus this, or without it on the value itself."""
    are_open: tuple[bool, bool]
    """An end at which values heap up is a limit."""

    @classmethod
    def of(cls, observed: Array) -> Tails:
        distinct, counts = np.unique(observed, return_counts=True)
        is_open = (counts[[0, -1]] < max(3, 0.01 * len(observed))) & (len(distinct) >= FEWEST_FOR_TAILS)
        options = [cls(None, (bool(is_open[0]), bool(is_open[1])))]
        if distinct[0] >= 0 and is_open.any():
            options.append(cls(0.0 if distinct[0] else float(distinct[1]), options[0].are_open))
        scores = ndtri((np.arange(len(observed)) + 0.5) / len(observed))
        # The log is for what is clearly skewed. Losing the largest values can hide a little of that, or feign it.
        misfits = [1 - np.corrcoef(own.straightened(np.sort(observed)), scores)[0, 1] for own in options]
        return options[-1] if misfits[-1] < misfits[0] / 1.5 else options[0]

    def straightened(self, values: Array) -> Array:
        return values if self.shift is None else np.log(values + self.shift)

    def support(self, observed: Array) -> Array:
        """It keeps the column's sign, and stays a proportion or a percentage if it looks like one."""
        parts, distinct = [observed], np.unique(observed)
        ends, inner = np.quantile(self.straightened(observed), [[0, 1], [0.1, 0.9]])
        for end, near in zip(ends[list(self.are_open)], inner[list(self.are_open)], strict=True):
            points = np.linspace(near, end + 2 * (end - near), POINTS_PER_TAIL)
            parts.append(_in_steps_of(distinct, points if self.shift is None else np.exp(points) - self.shift))
        found, (low, high) = np.unique(np.concatenate(parts)), distinct[[0, -1]]
        ceiling = 1 if low >= 0 and high <= 1 else 100 if low >= 0 and 50 < high <= 100 else np.inf
        is_allowed = (np.sign(found) >= np.sign(low)) & (np.sign(found) <= np.sign(high)) & (found < ceiling)
        is_allowed &= ((found >= low) | self.are_open[0]) & ((found <= high) | self.are_open[1])
        return found[is_allowed | np.isin(found, distinct)]


def _in_steps_of(distinct: Array, values: Array) -> Array:
    for decimals in range(-6, 9):
        if np.allclose(distinct.round(decimals), distinct, rtol=1e-12, atol=0):
            return values.round(decimals)
    return values
