"""What censored rows show without a model: the share that has had the event by each time, or lies below each value."""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.rows import Rows
from eightstep.model.survival import at_risk, ended


@dataclass(frozen=True)
class Steps:
    """A rising step function that starts at 0, and is known up to `end`."""

    places: Array
    heights: Array
    end: float

    def __call__(self, places: Array) -> Array:
        return np.append(0, self.heights)[np.searchsorted(self.places, places, "right")]


def observed_curve(rows: Rows, start: float = 0.0, rough: bool = False) -> Steps:
    if "entry" in rows.known:
        return aalen_johansen(rows, start)
    return turnbull(rows.known["lower"], rows.known["upper"], 40 if rough else 2000)


def aalen_johansen(rows: Rows, start: float = 0.0) -> Steps:
    """The cumulative incidence after `start`. Without competing events it is one less Kaplan–Meier."""
    has_left = (rows.has_event | rows.known["competing"]) & (rows.y > start)
    times, place = np.unique(rows.y[has_left], return_inverse=True)
    events, left = (np.bincount(place, weights, len(times)) for weights in (rows.has_event[has_left], None))
    count = at_risk(rows, times)
    free = np.append(1, np.cumprod(1 - left / count))[:-1]
    return Steps(times, np.cumsum(free * events / count), float(rows.y.max(initial=start)))


def turnbull(lower: Array, upper: Array, rounds: int) -> Steps:
    """The likeliest distribution of values in (lower, upper], by EM. Mass within an interval is put at its end."""
    lower = np.where(lower == upper, np.nextafter(lower, -np.inf), lower)
    ends = np.unique(upper)
    ends = ends[np.diff(np.searchsorted(np.unique(lower), ends), prepend=0) > 0]  # Only those that follow a start.
    spans, counts = np.unique(
        [np.searchsorted(ends, own, "right") for own in (lower, upper)], axis=1, return_counts=True
    )
    (first, last), mass = spans, np.full(len(ends), 1 / max(1, len(ends)))
    for _ in range(rounds):
        below = np.append(0, mass.cumsum())
        pull = counts / np.maximum(below[last] - below[first], 1e-300) / counts.sum()
        change = np.cumsum(np.bincount(first, pull, len(below)) - np.bincount(last, pull, len(below)))[:-1]
        mass, moved = mass * change, np.abs(np.cumsum(mass * (change - 1))).max(initial=0)
        if moved < 1e-6:
            break
    bounds = np.append(lower, upper)
    return Steps(
        ends[ends < np.inf], mass.cumsum()[ends < np.inf], float(bounds[np.isfinite(bounds)].max(initial=-np.inf))
    )


def until_censored(rows: Rows) -> tuple[Array, Steps]:
    """Each person's time from their first entry, and the share censored by each: Kaplan–Meier in reverse."""
    first, last = rows.firsts(), rows.firsts(last=True)
    lengths, is_censored = rows.y[last] - rows.known["entry"][first], ~(rows.has_event | rows.known["competing"])[last]
    people = Rows(np.arange(len(last)), lengths, {"entry": 0 * lengths})
    return lengths, aalen_johansen(ended(people, lengths, is_censored, np.zeros(len(last), bool)))
