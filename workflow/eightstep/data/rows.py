"""The one set of rows that all candidates share, and what choosing it cost."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from eightstep.data.categories import is_category
from eightstep.errors import UserError


@dataclass(frozen=True)
class Selection:
    in_file: int
    after_filter: int
    used: int
    missing: dict[str, int]
    kept_and_dropped: list[tuple[str, float, float, bool]]
    """A column or level, its mean among the kept and the dropped rows, and whether that is a share."""

    @property
    def dropped(self) -> int:
        return self.after_filter - self.used


def missing_counts(frame: pd.DataFrame) -> dict[str, int]:
    return {str(name): int(count) for name, count in frame.isna().sum().items() if count}


def complete_rows(frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame.dropna()
    if rows.empty:
        causes = ", ".join(f"'{name}' in {count:,}" for name, count in missing_counts(frame).items())
        raise UserError(f"no rows are left: each of the {len(frame):,} lacks a value that a model needs ({causes})")
    for name in rows:
        if is_category(rows[name]):
            rows[name] = rows[name].cat.remove_unused_categories()
    return rows


def describe_selection(frame: pd.DataFrame, in_file: int, identifiers: Collection[str]) -> Selection:
    kept = frame.notna().all(axis=1)
    comparison = []
    # The mean of a handful of rows would publish their values.
    for name in [name for name in frame if name not in identifiers and frame.loc[~kept, name].count() >= 5]:
        values = frame[name]
        if is_category(values) and len(values.cat.categories) <= 12:
            shares = [values[rows].value_counts(normalize=True, sort=False) for rows in (kept, ~kept)]
            comparison += [(f"{name}: {level}", shares[0][level], shares[1][level], True) for level in shares[0].index]
        elif values.dtype.kind == "f":
            comparison.append((name, values[kept].mean(), values[~kept].mean(), False))
    return Selection(in_file, len(frame), int(kept.sum()), missing_counts(frame), comparison)
