"""What a model explains: the outcome as numbers within a family's support, and what else is known of each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category, truth
from eightstep.errors import UserError, listing
from eightstep.model.family import Family
from eightstep.model.formula import LogScale
from eightstep.model.links import bounded_exp
from eightstep.model.rows import Rows


@dataclass(frozen=True)
class Response:
    outcome: str
    event: str | None = None
    """The level of a category that counts as 1."""
    log_scale: LogScale | None = None
    trials: str | None = None

    is_censored = False

    @property
    def is_time(self) -> bool:
        """Whether it is a time to an event, and so is answered in risks."""
        return False

    @property
    def columns(self) -> list[str]:
        return [self.outcome]

    @property
    def may_be_blank(self) -> list[str]:
        """Those of its columns in which a blank is no missing value."""
        return []

    def people(self, frame: pd.DataFrame) -> Array:
        """How many each row stands for."""
        return frame[self.trials].to_numpy(float) if self.trials else np.ones(len(frame))

    def rows(self, frame: pd.DataFrame) -> Rows:
        """Rows to predict need no outcome."""
        y = outcome_values(frame[self.outcome], self.event) if self.outcome in frame else np.full(len(frame), np.nan)
        return Rows.of_outcome(y, trial_counts(frame[self.trials]) if self.trials else None)

    def modelled(self, rows: Rows) -> Array:
        """The outcome on the scale that the family describes."""
        return self.log_scale.forward(rows.y) if self.log_scale else rows.y


def typical_intercept(response: Response, family: Family, rows: Rows, offset: Array) -> float:
    """For times it is that of a constant hazard, which unlike their mean allows for censoring."""
    if not response.is_time:
        return family.typical(response.modelled(rows), offset, rows.trials)
    sign, at_risk = -1 if family.logs_outcome else 1, rows.y - rows.known.get("entry", 0)
    return sign * float(np.log(max(rows.has_event.sum(), 0.5) / (at_risk @ bounded_exp(sign * offset))))


def event_level(values: pd.Series, declared: bool) -> str | None:
    """Which of a category's two levels counts as 1; None for a numeric outcome."""
    name = values.name
    if values.dtype.kind == "M":
        raise UserError(f"the outcome '{name}' is a date. Derive a duration with days_between(start, end).")
    if values.nunique() < 2:
        raise UserError(f"the outcome '{name}' is constant: it has one value in all {len(values):,} rows used")
    if not is_category(values):
        return None
    levels = list(values.cat.categories)
    if len(levels) > 2:
        raise UserError(
            f"the outcome '{name}' is a category with {len(levels)} levels. It must be a number, or have two."
        )
    if declared:
        return str(levels[1])
    if {truth(level) for level in levels} != {False, True}:
        raise UserError(
            f"the outcome '{name}' has the levels {listing(levels)}, and it is not clear which is the event. "
            f"List them in data.levels with the event last, such as {name}: [{levels[0]}, {levels[1]}]."
        )
    return str(next(level for level in levels if truth(level)))


def outcome_values(values: pd.Series, event: str | None) -> Array:
    return (values == event).to_numpy(float) if event is not None else values.to_numpy(float)


def check_support(values: pd.Series, rows: Rows, family: Family, log_scale: LogScale | None) -> None:
    if is_category(values) and not family.binary:
        raise UserError(f"the outcome '{values.name}' has two levels, which needs family: bernoulli, not {family.name}")
    y, needed = rows.y, family.support.description
    outside, who = ~family.support.allows(y, rows.trials), f"the {family.name} family"
    if log_scale and not outside.any():
        outside, needed, who = y + log_scale.shift <= 0, f"above {0 - log_scale.shift:g}", "its log"
    if outside.any():
        place = int(np.argmax(outside))
        fault = (
            f"the outcome '{values.name}' is {y[place]:g} in row {values.index[place]}, but {who} needs a value "
            f"that is {needed} ({outside.sum():,} of the rows fall outside)"
        )
        raise UserError(". ".join(filter(None, [fault, family.support.advice])))


def trial_counts(values: pd.Series) -> Array:
    bad = ~((values >= 1) & (values == values.round())) if values.dtype.kind == "f" else values.notna()
    if bad.any():
        raise UserError(
            f"trials: '{values.name}' is {values[bad.idxmax()]} in row {bad.idxmax()}, not a whole number above 0. "
            "Mend it, or leave the row out."
        )
    return values.to_numpy(float)
