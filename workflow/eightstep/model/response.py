"""What a model explains: the outcome as numbers within a family's support, and what else is known of each row."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category, truth
from eightstep.data.numbers import as_number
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
    se: str | None = None
    levels: tuple[str, ...] = ()
    """Of an ordinal or categorical outcome."""

    is_censored = False

    @property
    def is_amount(self) -> bool:
        """Whether y has a mean that is worth stating."""
        return True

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

    def spread(self, rows: Rows, offset: Array) -> float:
        """To which default priors are scaled under the identity link."""
        return float(np.std(self.modelled(rows) - offset, ddof=1))


def typical_intercept(response: Response, family: Family, rows: Rows, offset: Array) -> float:
    """For times it is that of a constant hazard, which unlike their mean allows for censoring."""
    if not response.is_time:
        return family.typical(response.modelled(rows), offset, rows.trials)
    sign, at_risk = -1 if family.logs_outcome else 1, rows.y - rows.known.get("entry", 0)
    return sign * float(np.log(max(rows.has_event.sum(), 0.5) / (at_risk @ bounded_exp(sign * offset))))


def as_numbers(labels: Iterable[str]) -> Array | None:
    """None unless all are."""
    numbers = np.array([as_number(label) for label in labels], float)
    return numbers if np.isfinite(numbers).all() else None


def refuse_flat(values: pd.Series) -> None:
    name = values.name
    if values.dtype.kind == "M":
        raise UserError(f"the outcome '{name}' is a date. Derive a duration with days_between(start, end).")
    if values.nunique() < 2:
        raise UserError(f"the outcome '{name}' is constant: it has one value in all {len(values):,} rows used")


def event_level(values: pd.Series, declared: bool) -> str | None:
    """Which of a category's two levels counts as 1; None for a numeric outcome."""
    refuse_flat(values)
    if not is_category(values):
        return None
    name, levels = values.name, list(values.cat.categories)
    if len(levels) > 2:
        if declared and (numbers := as_numbers(levels)) is not None and (np.diff(numbers) > 0).all():
            return None  # They were listed for an ordinal candidate.
        raise UserError(
            f"the outcome '{name}' is a category with {len(levels)} levels. Use family: ordinal if they have an order, "
            "and otherwise family: categorical."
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
    return (values == event).to_numpy(float) if event is not None else values.astype(float).to_numpy()


def check_support(values: pd.Series, rows: Rows, family: Family, log_scale: LogScale | None) -> None:
    if is_category(values) and values.nunique() == 2 and not family.binary:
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
        advice = family.support.advice * bool(family.link.is_probability or y.min() == 0)
        raise UserError(". ".join(filter(None, [fault, advice])))
    if family.zero_part and not (y == 0).any():
        raise UserError(f"the outcome '{values.name}' is never 0, so the {family.name} family has no zeros to model")


def trial_counts(values: pd.Series) -> Array:
    bad = ~((values >= 1) & (values == values.round())) if values.dtype.kind == "f" else values.notna()
    if bad.any():
        raise UserError(
            f"trials: '{values.name}' is {values[bad.idxmax()]} in row {bad.idxmax()}, not a whole number above 0. "
            "Mend it, or leave the row out."
        )
    return values.to_numpy(float)
