"""Tables simulated from a model, censored as the data were."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eightstep.arrays import Array
from eightstep.model.interval import bounded
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.model.survival import ended
from eightstep.runtime.blocks import BLOCK_CELLS
from eightstep.validation.observed import until_censored


def replicated_rows(model: Model, rows: Rows, draws: Draws, rng: np.random.Generator) -> Iterator[tuple[Array, Rows]]:
    """For each draw, the places of the rows that it has, and their responses. They have no designs."""
    bare, step = replace(rows, designs={}, members={}), max(1, BLOCK_CELLS // len(rows))
    follow_up = _FollowUp(bare) if "entry" in rows.known else None
    for start in range(0, len(draws), step):
        some = draws.take(slice(start, start + step))
        values = [own.model.predictive(rows, own.draws(some)).simulate(rng).T for own in model.causes]
        for by_cause in zip(*values, strict=True):
            if follow_up:
                yield follow_up.censored(np.array(by_cause), rng)
            else:
                yield (
                    np.arange(len(rows)),
                    _within_bounds(bare, by_cause[0]) if model.is_censored else replace(bare, y=by_cause[0]),
                )


class _FollowUp:
    """Whoever was censored is censored at the same time. The others get a time from the censoring's own distribution,
    given that it came after their event (Davison and Hinkley 1997)."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.last = rows, rows.firsts(last=True)
        self.lengths, self.censoring = until_censored(rows)
        self.was_censored = ~(rows.has_event | rows.known["competing"])[self.last]
        self.share_before = self.censoring(np.nextafter(self.lengths, 0))

    def censored(self, times: Array, rng: np.random.Generator) -> tuple[Array, Rows]:
        rows, curve, ends = self.rows, self.censoring, self.rows.y.copy()
        share = self.share_before + (1 - self.share_before) * rng.random(len(self.last))
        lengths = np.append(curve.places, curve.end)[np.searchsorted(curve.heights, share, "right")]
        ends[self.last] += np.where(self.was_censored, 0, np.maximum(lengths - self.lengths, 0))
        first = np.maximum(times.min(axis=0), np.nextafter(rows.known["entry"], np.inf))
        has_ended, is_main = first <= ends, times.argmin(axis=0) == 0
        found = ended(rows, np.minimum(first, ends), has_ended & is_main, has_ended & ~is_main)
        if "person" not in rows.known:
            return np.arange(len(rows)), found
        left = np.full(rows.persons.max() + 1, np.inf)
        np.minimum.at(left, rows.persons[has_ended], first[has_ended])
        kept = np.flatnonzero(rows.known["entry"] < left[rows.persons])
        return kept, found[kept]


def _within_bounds(rows: Rows, values: Array) -> Rows:
    """A censored row keeps its own bounds as cuts. Elsewhere a value is exact if any in the data is, but for the
    nearest limits at which others are censored."""
    lower, upper, is_exact = rows.known["lower"], rows.known["upper"], rows.is_exact
    is_below, is_above = values <= lower, values > upper
    if not is_exact.any():
        new_lower = np.where(is_below, -np.inf, np.where(is_above, upper, lower))
        return bounded(rows, new_lower, np.where(is_below, lower, np.where(is_above, np.inf, upper)))
    floors = np.unique([-np.inf, *upper[np.isinf(lower) & np.isfinite(upper)]])
    ceilings = np.unique([*lower[np.isinf(upper) & np.isfinite(lower)], np.inf])
    floor = floors[np.searchsorted(floors, lower, "right") - 1]
    ceiling = ceilings[np.searchsorted(ceilings, upper)]
    cases = [~is_exact & ~is_below & ~is_above, values <= floor, values > ceiling]
    return bounded(
        rows, np.select(cases, [lower, -np.inf, ceiling], values), np.select(cases, [upper, floor, np.inf], values)
    )
