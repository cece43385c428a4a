"""The response Interval(): a value that is known only to lie between two bounds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.model.censoring import Censoring
from eightstep.model.family import Family
from eightstep.model.response import Response
from eightstep.model.rows import Rows
from eightstep.model.survival import column_numbers, refuse_rows


@dataclass(frozen=True)
class Interval(Response):
    bounds: tuple[str, str] = ("", "")
    ends: tuple[float, float] = (-np.inf, np.inf)
    """Of the family's support."""
    timed: bool = False

    is_censored = True

    @property
    def is_time(self) -> bool:
        return self.timed

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.outcome, *self.bounds]))

    @property
    def may_be_blank(self) -> list[str]:
        return list(self.bounds)

    def rows(self, frame: pd.DataFrame) -> Rows:
        rows = Rows.of_outcome(np.full(len(frame), np.nan))
        if not set(self.columns) <= set(frame):
            return rows
        lower, upper = (column_numbers(frame, name) for name in self.bounds)
        return bounded(
            rows, np.where(lower > self.ends[0], lower, -np.inf), np.where(upper < self.ends[1], upper, np.inf)
        )


def bounded(rows: Rows, lower: Array, upper: Array) -> Rows:
    """The same rows with these bounds. Where y is not exact, it only sets scales."""
    with np.errstate(invalid="ignore"):
        y = (np.where(lower > -np.inf, lower, upper) + np.where(upper < np.inf, upper, lower)) / 2
    if (is_open := ~np.isfinite(y)).any() and not is_open.all():
        y[is_open] = np.median(y[~is_open])
    return replace(rows, y=y, known={**rows.known, "lower": lower, "upper": upper})


def learn_interval(written: Censoring, frame: pd.DataFrame, family: Family, is_time: bool) -> Interval:
    names, (floor, ceiling) = (written.column("lower"), written.column("upper")), family.support.ends
    (lower, upper), index = (column_numbers(frame, name) for name in names), frame.index
    mend = "Mend it, or leave the row out with data.where."
    refuse_rows(lower > upper, index, "the lower bound, {}, is above the upper one, {}", mend, lower, upper)
    needs = f"but the {family.name} family needs a value that is {family.support.description}"
    refuse_rows((lower < floor) | (lower >= ceiling), index, f"the lower bound is {{}}, {needs}", mend, lower)
    refuse_rows((upper <= floor) | (upper > ceiling), index, f"the upper bound is {{}}, {needs}", mend, upper)
    response = Interval(written.outcome, bounds=names, ends=(floor, ceiling), timed=is_time)
    rows = response.rows(frame)
    for side in (side for side in ("lower", "upper") if np.isinf(rows.known[side]).all()):
        lacking = "there are no events: " * (is_time and side == "upper")
        raise UserError(
            f"{lacking}the {side} bound is open in all {len(rows):,} rows used, so nothing can be estimated"
        )
    if np.ptp(rows.y) == 0:
        raise UserError(
            f"the bounds have one value in all {len(rows):,} rows used, which cannot show the outcome's spread"
        )
    return response
