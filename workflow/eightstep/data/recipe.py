"""How a column of the training table was read, frozen, and the same reading of another table's cells.

A cell's value never depends on the other rows. They can only show that it is in doubt, which is an error.
"""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import as_labels, is_category
from eightstep.data.columns import finite, level_codes, refuse_labelled_codes
from eightstep.data.dates import each_to_date, later_formats
from eightstep.data.grid import Grid
from eightstep.data.missing import is_placeholder, missing_advice, present, without_codes
from eightstep.data.numbers import (
    ambiguous_mark,
    column_mark,
    convert,
    is_ambiguous,
    is_number,
    marks_in,
    marks_shown,
)
from eightstep.data.spellings import Spellings
from eightstep.data.table import Table
from eightstep.errors import UserError

_USUAL_MARK = {",": ".", ";": ","}


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: Data
    values: pd.Series
    """The distinct values, which give the column's kind."""
    labels: dict[str, str]
    declared_missing: list[tuple[Any, Any]]
    delimiter: str | None
    mark: str | None
    """The decimal mark, if the config or the training table showed one."""
    date_formats: list[str]
    spellings: Spellings | None
    """For a category or a group."""

    @classmethod
    def learn(cls, training: Table, name: str, is_derived: bool, is_group: bool) -> Self:
        """`is_group` is for a column that only tells groups apart, and so may have new ones."""
        grid, settings = training.grid, training.settings
        values = training.column(name, None if is_derived else ()).dropna()
        cells = (as_labels(values) if is_derived else grid.column(name)[values.index]).drop_duplicates()
        values, stored = values[cells.index], grid.is_stored_number(cells) | is_derived
        labels = {} if is_derived else grid.value_labels.get(name, {})
        codes = level_codes(settings, name) if is_derived == (name in settings.derive) else {}
        left_out = grid.left_out[name].unique() if name in grid.left_out and not is_derived else []
        spellings = None
        if is_group or is_category(values):
            spellings = Spellings.learn(cells, values, codes, labels, left_out, is_group, bool(stored.all()))
        return cls(
            name,
            settings,
            values,
            labels,
            grid.declared_missing.get(name, []),
            grid.delimiter,
            _mark_shown(grid, cells[~stored], settings),
            later_formats(cells, settings.date_format) if values.dtype.kind == "M" else [],
            spellings,
        )

    def read(self, grid: Grid) -> pd.Series:
        cells = self._present(grid)
        if self.spellings:
            values = self.spellings.read(grid, cells, lambda numeric: self._numbers(grid, numeric))
        elif self.date_formats:
            values = each_to_date(cells[~is_placeholder(cells)], self.date_formats, self.settings.date_format)
        else:
            values = self._measurements(grid, cells[~is_placeholder(cells)])
        return values.reindex(grid.cells.index).rename(self.name)

    def _present(self, grid: Grid) -> pd.Series:
        """A code for missing may be written as its label, and a label as its code."""
        codes, listed = self.settings.missing_codes(self.name), self.spellings.listed if self.spellings else {}
        labelled = pd.Series(list(self.labels), list(self.labels.values()), dtype="str")
        codes = [*codes, *labelled.index[labelled.isin(codes) | self._is_declared_missing(labelled)]]
        cells = present(grid.column(self.name), codes, grid.value_labels.get(self.name, self.labels), listed)
        return cells[~self._is_declared_missing(cells)]

    def _is_declared_missing(self, cells: pd.Series) -> pd.Series:
        found = pd.Series(False, cells.index)
        for low, high in self.declared_missing:
            values = cells if isinstance(low, str) else pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
            found |= values.between(low, high)
        return found

    def _measurements(self, grid: Grid, cells: pd.Series) -> pd.Series:
        numeric = is_number(cells)
        cells = cells.where(numeric, cells.replace({label: code for code, label in self.labels.items()}))
        if not (numeric := is_number(cells)).all():
            row = numeric.idxmin()
            raise UserError(
                f"column '{self.name}', row {row}: '{cells[row]}' is not a number, as it is in the data. "
                f"Mend it, or list it in {missing_advice(self.name, cells[row])}."
            )
        values = finite(self._numbers(grid, cells), cells)
        if labels := self.labels | grid.value_labels.get(self.name, {}):
            refuse_labelled_codes(values, labels, self.settings, scale=self.values)
        return values

    def _numbers(self, grid: Grid, cells: pd.Series) -> pd.Series:
        typed = cells[~grid.is_stored_number(cells)]
        with_comma = typed[~is_number(typed, ".")]
        if (doubtful := is_ambiguous(typed)).any() and self._mark_for(grid, typed, typed[doubtful]) == ",":
            with_comma = typed[is_number(typed, ",")]
        values = pd.concat([convert(cells.drop(with_comma.index), "."), convert(with_comma, ",")]).sort_index()
        return without_codes(values, self.settings.missing_codes(self.name))

    def _mark_for(self, grid: Grid, typed: pd.Series, doubtful: pd.Series) -> str:
        if self.mark is None:
            mark = column_mark(grid, typed, None)
            if (as_thousands := ~doubtful.str.contains(mark, regex=False)).any():
                raise ambiguous_mark(doubtful[as_thousands], 'Set data.decimal to "." or ",".')
            return mark
        shown = marks_in(typed) or marks_shown(grid)
        if not shown and not self.settings.decimal and grid.delimiter != self.delimiter:
            shown = [_USUAL_MARK.get(grid.delimiter or "", self.mark)]
        if shown and (self.mark not in shown or len(marks_in(typed)) > 1):
            raise ambiguous_mark(
                doubtful,
                f"The training table's decimal mark is '{self.mark}', but not this file's. Save both alike.",
            )
        return self.mark


def _mark_shown(grid: Grid, typed: pd.Series, settings: Data) -> str | None:
    if len(own := marks_in(typed)) == 1:
        return own[0]
    if settings.decimal:
        return settings.decimal
    if len(shown := marks_shown(grid)) == 1:
        return shown[0]
    return "." if typed[is_ambiguous(typed)].str.contains(".", regex=False).any() else None
