"""The rows that a model can use, and what choosing them cost."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.expressions import condition
from eightstep.data.syntax import parse
from eightstep.data.table import Table
from eightstep.errors import UserError


@dataclass(frozen=True)
class Selection:
    in_file: int
    filtered_out: int
    """Those that the filter is known to leave out. One that it loses for want of a value is `incomplete`."""
    incomplete: int
    no_trials: int
    missing: dict[str, int]
    kept_and_dropped: list[tuple[str, float, float, bool]]
    """A column or level, its mean among the kept and the dropped rows, and whether that is a share."""
    missed_visits: int = 0
    """Rows without an outcome, under `repeated`. They are not among the `incomplete`."""
    imputed_rows: int = 0
    imputed: dict[str, int] = field(default_factory=dict)
    imputable: int = 0
    """The incomplete rows that `impute` would keep."""

    @property
    def eligible(self) -> int:
        return self.in_file - self.filtered_out

    @property
    def used(self) -> int:
        return self.eligible - self.incomplete - self.no_trials - self.missed_visits


def missing_counts(frame: pd.DataFrame) -> dict[str, int]:
    return {str(name): int(count) for name, count in frame.isna().sum().items() if count}


def gap_patterns(blank: pd.DataFrame) -> pd.Series:
    """The number of rows that lack each set of the columns that have gaps, the commonest first."""
    counts = blank.loc[:, blank.any()].value_counts(sort=False)
    return counts.sort_index().sort_values(ascending=False, kind="stable")


def usable_rows(frame: pd.DataFrame, outcome: str, trials: Collection[str]) -> Array:
    """Those that are complete, but for any with no successes in no trials, which hold no one."""
    complete = frame.notna().all(axis=1)
    if not complete.any():
        causes = ", ".join(f"'{name}' in {count:,}" for name, count in missing_counts(frame).items())
        raise UserError(f"no rows are left: each of the {len(frame):,} lacks a value that a model needs ({causes})")
    for name in trials:
        complete &= (frame[name] != 0) | (frame[outcome] != 0)
    return complete.to_numpy()


def only_rows(frame: pd.DataFrame, kept: Array) -> pd.DataFrame:
    rows = frame.copy(deep=False) if kept.all() else frame[kept]
    for name in rows:
        if is_category(rows[name]):
            rows[name] = rows[name].cat.remove_unused_categories()
    return rows


def lost_to_blanks(whole: Table, kept: pd.Index) -> pd.DataFrame:
    """The filter's columns, in the rows that it could not judge and so left out."""
    if not whole.settings.where:
        return pd.DataFrame()
    where = parse(whole.settings.where)
    is_unknown = condition(where, replace(whole.scope(), blanks_are_unknown=True)).isna()
    return whole.frame(where.columns)[is_unknown & ~is_unknown.index.isin(kept)]


def describe_selection(
    frame: pd.DataFrame,
    kept: Array,
    in_file: int,
    unjudged: pd.DataFrame,
    identifiers: Collection[str],
    missed: Array,
    filled: Collection[str],
) -> Selection:
    """`frame` has one model's columns, in the rows that the filter kept. `missed` marks visits without an outcome,
    and `filled` names the columns that are imputed.
    """
    in_frame, frame, kept = len(frame), frame[~missed], kept[~missed]
    dropped, comparison = frame.isna().any(axis=1) & ~kept, []
    # The mean of a handful of rows would publish their values.
    for name in [name for name in frame if name not in identifiers and frame.loc[dropped, name].count() >= 5]:
        values = frame[name]
        if is_category(values) and len(values.cat.categories) <= 12:
            shares = [values[rows].value_counts(normalize=True, sort=False) for rows in (kept, dropped)]
            comparison += [(f"{name}: {level}", shares[0][level], shares[1][level], True) for level in shares[0].index]
        elif values.dtype.kind == "f":
            comparison.append((name, values[kept].mean(), values[dropped].mean(), False))
    return Selection(
        in_file,
        in_file - in_frame - len(unjudged),
        int(dropped.sum()) + len(unjudged),
        int((~dropped & ~kept).sum()),
        dict(Counter(missing_counts(frame[dropped].drop(columns=list(filled)))) + Counter(missing_counts(unjudged))),
        comparison,
        int(missed.sum()),
    )
