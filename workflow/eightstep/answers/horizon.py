"""The stretch of time that risks are about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.question import Question
from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.errors import UserError
from eightstep.model.family import MU
from eightstep.model.model import Model, columns_of
from eightstep.model.rows import Rows
from eightstep.model.survival import at_risk
from eightstep.model.terms.baseline import MOST_CURVES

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
    ends: dict[tuple[str, Any], float]
    """The follow-up of each level whose hazard has a shape of its own."""

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame, times: Sequence[float], unit: str) -> Horizon:
        rows = model.response.rows(frame)
        seen = np.where(rows.has_event, rows.known["upper"], rows.y)
        changing, levels = _changing(model, frame, rows), _levels(model, frame)
        common = [own for (name, _), own in levels.items() if name not in changing and own.mean() >= 0.1]
        start, times = _start([rows, *(rows[own] for own in common)]), sorted(set(times))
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
        shaped = columns_of(term for term in model.terms if term.parameter.name != MU)
        ends = {key: float(seen[own].max()) for key, own in levels.items() if key[0] in shaped}
        return cls(start, list(times), float(seen.max()), _grid(start, times, ended), changing, ends)

    def end_for(self, question: Question) -> float:
        values = [(question.predictor, question.start), (question.predictor, question.end)]
        return min(self.ends.get(pair, self.end) for pair in [*values, *question.at.items(), *question.within.items()])

    @property
    def places(self) -> Array:
        """Of the times, in the grid."""
        return np.searchsorted(self.grid, self.times)


def _levels(model: Model, frame: pd.DataFrame) -> dict[tuple[str, Any], Array]:
    """The rows of each level of the predictors that have levels."""
    declared = {name for term in model.coefficients for factor in term.design.levels for name in factor.columns}
    names = [
        name
        for name in model.predictors
        if is_category(frame[name]) or frame[name].nunique() <= (MOST_CURVES if name in declared else 2)
    ]
    return {(name, level): (frame[name] == level).to_numpy() for name in names for level in frame[name].unique()}


def _start(parts: list[Rows]) -> float:
    """The first round time from which enough are at risk to show the hazard: in all rows, and in each further part."""
    if "entry" not in (rows := parts[0]).known:
        return 0.0
    first = max(map(_first_with_enough, parts))
    first = first if first < np.median(rows.y) else _first_with_enough(rows)  # Levels may follow each other in time.
    return _roundest(first, first + (np.median(rows.y[rows.y > first]) - first) / 10)[0] if first else 0.0


def _first_with_enough(rows: Rows) -> float:
    entries = np.unique(rows.known["entry"])
    counts = at_risk(rows, np.nextafter(entries, np.inf))
    return float(entries[np.argmax(counts >= min(max(FEWEST_AT_RISK, counts.max() / 20), counts.max() / 2))])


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
