"""The outcome column as numbers within a family's support."""

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category, truth
from eightstep.errors import UserError, listing
from eightstep.model.families import Family
from eightstep.model.formula import LogScale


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


def check_support(values: pd.Series, y: Array, trials: Array, family: Family, log_scale: LogScale | None) -> None:
    if is_category(values) and not family.binary:
        raise UserError(f"the outcome '{values.name}' has two levels, which needs family: bernoulli, not {family.name}")
    needed, allows = family.support
    outside, who = ~allows(y, trials), f"the {family.name} family"
    if log_scale and not outside.any():
        outside, needed, who = y + log_scale.shift <= 0, f"above {0 - log_scale.shift:g}", "its log"
    if outside.any():
        place = int(np.argmax(outside))
        raise UserError(
            f"the outcome '{values.name}' is {y[place]:g} in row {values.index[place]}, but {who} needs a value "
            f"that is {needed} ({outside.sum():,} of the rows fall outside)"
        )


def trial_counts(values: pd.Series) -> Array:
    bad = ~((values >= 1) & (values == values.round())) if values.dtype.kind == "f" else values.notna()
    if bad.any():
        raise UserError(
            f"trials: '{values.name}' is {values[bad.idxmax()]} in row {bad.idxmax()}, not a whole number above 0. "
            "Mend it, or leave the row out."
        )
    return values.to_numpy(float)
