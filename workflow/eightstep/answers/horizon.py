"""The stretch of time that risks are about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.model.model import Model
from eightstep.model.rows import Rows

SEGMENTS = 20
FEWEST_AT_RISK = 10
_CALENDAR = {
    "d": (365, 30, 7),
    "day": (365, 30, 7),
    "week": (52, 26, 4),
    "wk": (52, 26, 4),
    "month": (12, 6),
    "mo": (12, 6),
}


@dataclass(frozen=True)
class Horizon:
    start: float
    """Risks are of those who are free of any event then."""
    times: list[float]
    end: float
    """Of the follow-up."""
    grid: Array
    """From the start to the last of the times, which are among its points."""
    changing: list[str]
    """The model's columns that change within a person."""

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame, times: Sequence[float], unit: str) -> Horizon:
        rows = model.response.rows(frame)
        seen = np.where(rows.has_event, rows.known["upper"], rows.y)
        start, times = _start(rows), sorted(set(times))
        if times and times[0] <= start:
            raise UserError(
                f"times: {times[0]:g} is too early. Entry is delayed, and too few are at risk before {start:g}, so "
                "risks are for those who reach that time. Choose later ones, on the same scale as entry and exit."
            )
        if not times:
            lasts = seen[rows.firsts(last=True)]
            late = float(np.quantile(lasts[lasts > start], 0.8, method="lower"))
            times = [
                _roundest(start + 0.6 * (late - start), late, _CALENDAR.get(unit.casefold().removesuffix("s"), ()))[-1]
            ]
        ended = seen[rows.has_event | rows.known.get("competing", False)]
        return cls(start, list(times), float(seen.max()), _grid(start, times, ended), _changing(model, frame, rows))

    @property
    def places(self) -> Array:
        """Of the times, in the grid."""
        return np.searchsorted(self.grid, self.times)


def at_risk(rows: Rows, times: Array) -> Array:
    """How many have entered by each time, and have not left before it."""
    entered = np.searchsorted(np.sort(rows.known["entry"]), np.maximum(times, 1e-300))
    return entered - np.searchsorted(np.sort(rows.y), times)


def _start(rows: Rows) -> float:
    """The first round time from which enough are at risk to show the hazard: ten, or a twentieth of the most."""
    if "entry" not in rows.known:
        return 0.0
    entries = np.unique(rows.known["entry"])
    counts = at_risk(rows, np.nextafter(entries, np.inf))
    enough = min(max(FEWEST_AT_RISK, counts.max() / 20), counts.max() / 2)
    first = float(entries[np.argmax(counts >= enough)])
    if first == 0:
        return 0.0
    return _roundest(first, first + (np.median(rows.y[rows.y > first]) - first) / 10)[0]


def _roundest(low: float, high: float, steps: Sequence[float] = ()) -> list[float]:
    """The multiples between these of the largest round step that has any."""
    top = math.floor(math.log10(high))
    for step in [*steps, *(size * 10.0**power for power in range(top, top - 12, -1) for size in (5, 1))]:
        if found := range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1):
            return [float(f"{number * step:.12g}") for number in found]
    return [high]


def _grid(start: float, times: Sequence[float], ended: Array) -> Array:
    """Each segment holds a like share of the time and of the events together, and the first are shorter."""
    fine = start + (times[-1] - start) * np.linspace(0, 1, 2000) ** 3
    passed = np.searchsorted(np.sort(ended), fine, "right").astype(float)
    progress = (fine - start) / (times[-1] - start) + np.sqrt((passed - passed[0]) / max(1, passed[-1] - passed[0]))
    return np.unique([start, *np.interp(np.linspace(0, progress[-1], SEGMENTS + 1)[1:-1], progress, fine), *times])


def _changing(model: Model, frame: pd.DataFrame, rows: Rows) -> list[str]:
    if "person" not in rows.known:
        return []
    return [name for name in model.inputs if frame[name].groupby(rows.persons).nunique().max() > 1]
