"""A model's table with its gaps, and the same table once they are filled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Impute
from eightstep.data.categories import is_category
from eightstep.data.lineage import OVERWRITTEN, Lineage
from eightstep.data.rows import only_rows
from eightstep.data.visits import is_fixed_within
from eightstep.errors import UserError
from eightstep.imputation.reach import MOST_LEVELS, Reach, can_be_imputed, without_tests_for_blanks
from eightstep.imputation.support import Tails

MOST_MISSING_SHARE = 0.8
FEWEST_OBSERVED = 5

type Completion = Mapping[str, Array]
"""For each variable with gaps, the code that each missing value is given."""


@dataclass(frozen=True)
class Variable:
    """It has one value for each unit: a row or, if it never changes within them, a person or a group."""

    name: str
    support: pd.Index
    """The values that it can take, in order."""
    codes: Array
    """Each unit's place in those, or -1."""
    units: Array
    """Of the rows."""
    tails: Tails | None
    """None if it has levels."""
    belongs_to: str = ""
    is_auxiliary: bool = False

    @classmethod
    def of(cls, values: pd.Series, units: Array, as_levels: bool) -> Variable:
        support, tails = pd.Index(list(pd.factorize(values, sort=True)[1])), None
        if not is_category(values) and len(support) > (MOST_LEVELS if as_levels else 2):
            observed = values.groupby(units).first().dropna().to_numpy()
            tails = Tails.of(observed)
            support = pd.Index(tails.support(observed)) if values.hasnans else support
        codes = np.full(units.max() + 1, -1)
        codes[units] = support.get_indexer(pd.Index(values.to_numpy()))
        return cls(str(values.name), support, codes, units, tails)

    @property
    def has_levels(self) -> bool:
        return self.tails is None

    @property
    def missing(self) -> Array:
        return np.flatnonzero(self.codes < 0)

    @property
    def missing_share(self) -> float:
        return float(np.mean(self.codes < 0))

    @property
    def label(self) -> str:
        return self.name.removesuffix(OVERWRITTEN)

    def completed(self, completion: Completion) -> Array:
        codes = self.codes.copy()
        codes[self.missing] = completion.get(self.name, [])
        return codes


@dataclass(frozen=True)
class Gaps:
    frame: pd.DataFrame
    """The model's columns and all that they are made from."""
    lineage: Lineage
    variables: list[Variable]
    """The sources of predictors, complete or not, and then the columns of impute.using."""
    groupings: list[Array]
    """Each row's group, in each way that rows belong together."""
    incomplete: Array
    """The rows that lack a value in the file."""
    imputations: int
    start: Completion
    """One imputation, from which chains start. The design is learned on it, and step 7 looks at it."""

    @property
    def imputed(self) -> list[Variable]:
        return [own for own in self.variables if own.missing.size and not own.is_auxiliary]

    def filled(
        self, completion: Completion, frame: pd.DataFrame | None = None, lineage: Lineage | None = None
    ) -> pd.DataFrame:
        """`frame` may have further columns of the same rows, with their `lineage`."""
        values: dict[str, Any] = {
            own.name: own.support[own.completed(completion)[own.units]].to_numpy()
            for own in self.variables
            if not own.is_auxiliary and self.frame[own.name].hasnans
        }
        return without_tests_for_blanks(lineage or self.lineage).replay(self.frame if frame is None else frame, values)


def units_of(values: pd.Series, groupings: Mapping[str, pd.Series]) -> str:
    """The widest grouping within which it never changes, if there is one."""
    repeating = (name for name, own in groupings.items() if own.dropna().duplicated().any())
    fixed = (name for name in repeating if is_fixed_within(values, groupings[name]))
    return min(fixed, key=lambda name: groupings[name].nunique(), default="")


def carried(values: pd.Series, groupings: Mapping[str, pd.Series]) -> pd.Series:
    """A person's value, in all that person's rows."""
    owner = units_of(values, groupings) if values.hasnans else ""
    return values.fillna(values.groupby(groupings[owner]).transform("first")) if owner else values


def find_gaps(
    reach: Reach,
    whole: pd.DataFrame,
    using: pd.DataFrame,
    groupings: Mapping[str, pd.Series],
    kept: Array,
    settings: Impute,
) -> Gaps | None:
    """`whole` has the rows that are not kept too, since one of those may hold a person's value."""
    frame = only_rows(whole[sorted(whole)], kept).reset_index(drop=True)
    blank = {name: rows for name in reach.imputable if (rows := reach.gaps_in(frame, name)).any()}
    if not blank:
        return None
    for name in sorted(reach.tested.intersection(blank)):
        raise UserError(f"'{name}' is imputed, so is_missing({name}) would never be true. Remove one or the other.")
    members = {name: pd.factorize(own[kept], use_na_sentinel=False)[0] for name, own in groupings.items()}
    sources = [whole[name] for name in reach.imputable if name in blank or not frame[name].hasnans]
    further = [using[name] for name in using[kept].count().sort_values(ascending=False, kind="stable").index]
    variables = []
    for values in [*sources, *(own for own in further if own.name not in (*reach.imputable, *reach.columns))]:
        if not can_be_imputed(values):
            raise UserError(
                f"using: '{values.name}' is a date, or has over {MOST_LEVELS} levels. Derive a simpler one."
            )
        owner = units_of(values, groupings)
        units = members[owner] if owner else np.arange(len(frame))
        own = Variable.of(carried(values, groupings)[kept], units, values.name in reach.as_levels)
        variables.append(replace(own, belongs_to=owner, is_auxiliary=own.name not in reach.imputable))
        _refuse_nearly_empty(variables[-1])
    rng = np.random.default_rng(0)
    start = {own.name: rng.choice(own.codes[own.codes >= 0], own.missing.size) for own in variables if own.missing.size}
    incomplete = np.any(list(blank.values()), axis=0)
    return Gaps(frame, reach.lineage, variables, list(members.values()), incomplete, settings.imputations, start)


def _refuse_nearly_empty(own: Variable) -> None:
    observed, of = len(own.codes) - own.missing.size, f"values of {own.belongs_to}" if own.belongs_to else "rows"
    remedy = "Leave it out of impute.using." if own.is_auxiliary else "Leave it out of the model."
    if not observed:
        raise UserError(f"'{own.label}' is missing in all {len(own.codes):,} {of}, so nothing can be imputed. {remedy}")
    if own.missing.size and (own.missing_share > MOST_MISSING_SHARE or observed < FEWEST_OBSERVED):
        raise UserError(
            f"'{own.label}' is missing in {own.missing.size:,} of {len(own.codes):,} {of} ({own.missing_share:.0%}), "
            f"which leaves too little to impute it from. {remedy}"
        )
    if len(own.support) < 2 and (own.missing.size or own.is_auxiliary):
        raise UserError(
            f"'{own.label}' has one value wherever it is not blank. If a blank stands for another, such as no, "
            f"write that in data.derive with is_missing(). Otherwise: {remedy}"
        )
