"""Rows that stand for several cases. They are written out, so that all that follows is as for the long table."""

import pandas as pd

from eightstep.config import NO_WEIGHTS
from eightstep.data.names import has_word
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.limits import MAX_ROWS

_WEIGHT = r"\w*weight|\w*wgt|\w*wt|wt\w+|i?pw|iptw"


def written_out(whole: Table, name: str) -> Table:
    """A row that the filter leaves out counts once if it has no usable frequency."""
    values = whole.filtered().column(name)
    if values.dtype.kind != "f":
        raise UserError(f"'{name}' must hold numbers")
    if values.hasnans:
        raise UserError(f"'{name}' is blank in row {values.isna().idxmax()}. Fill it in, with 0 if it has no cases.")
    if (bad := ~_are_counts(values)).any():
        raise UserError(
            f"'{name}' is {values[bad.idxmax()]:g} in row {bad.idxmax()}, and not a whole number of cases. If it is a "
            f"weight: {NO_WEIGHTS}"
        )
    if has_word(name, _WEIGHT):
        raise UserError(
            f"'{name}' is named like a weight, and {NO_WEIGHTS} If it does count cases, copy it in data.derive to a "
            "name such as 'cases'."
        )
    cells = whole.grid.cells
    others = pd.to_numeric(cells[name], errors="coerce") if name in cells else pd.Series(1, cells.index)
    times = values.combine_first(others.where(_are_counts(others), 1)).reindex(cells.index)
    times = times if times.sum() <= MAX_ROWS else values.reindex(cells.index, fill_value=1)
    if not 0 < values.sum() <= times.sum() <= MAX_ROWS:
        raise UserError(
            f"'{name}' adds up to {values.sum():,.0f} cases, and must give from 1 to {MAX_ROWS:,}. For many yes/no "
            "outcomes, use family: binomial with 'trials'."
        )
    return Table(whole.grid.repeated(times.astype(int)), whole.settings, whole.labels_only)


def _are_counts(values: pd.Series) -> pd.Series:
    return (values >= 0) & (values % 1 == 0)
