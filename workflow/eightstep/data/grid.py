"""A file's cells as text, and where its table starts."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, zip_longest
from typing import Any

import pandas as pd
import pyarrow as pa

from eightstep.errors import UserError, suggestion
from eightstep.limits import MAX_ROWS

HEADER_SEARCH_ROWS = 60
COPY_STRIDE = 100 * MAX_ROWS
"""Each further copy of a row has this added to its number, which keeps the numbers distinct."""
_NUMERIC = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Grid:
    """Trimmed cells, indexed by the row numbers that the user sees in the file."""

    cells: pd.DataFrame
    delimiter: str | None = None
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    stored_levels: dict[str, list[str]] = field(default_factory=dict)
    ordered: frozenset[str] = frozenset()
    """The columns whose stored levels the file marks as ordered."""
    stored_numbers: dict[str, pd.Index] = field(default_factory=dict)
    """The rows in which the file holds a number and not text, so that a point in the cell is a decimal point."""
    declared_missing: dict[str, list[tuple[Any, Any]]] = field(default_factory=dict)
    """SPSS's user-missing values, as ranges. Their cells are already empty."""
    unnamed: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The columns without a name, such as R's row names."""
    left_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The rows that data.where did not keep."""

    def column(self, name: str) -> pd.Series:
        found = self.cells[name]
        if isinstance(found, pd.DataFrame):
            raise UserError(f"{found.shape[1]} columns are called '{name}'. Give each its own name.")
        return found

    def is_stored_number(self, cells: pd.Series) -> pd.Series:
        return pd.Series(cells.index.isin(self.stored_numbers.get(str(cells.name), [])), cells.index)

    def keep(self, rows: pd.Series) -> Grid:
        return replace(self, cells=self.cells[rows], left_out=self.cells[~rows])

    def repeated(self, times: pd.Series, first: int = 0) -> Grid:
        """A row's copies are counted from `first`."""
        cells = self.cells.loc[self.cells.index.repeat(times)]
        numbers = cells.index + COPY_STRIDE * (first + cells.groupby(level=0).cumcount().to_numpy())
        stored = {name: numbers[cells.index.isin(rows)] for name, rows in self.stored_numbers.items()}
        return replace(self, cells=cells.set_axis(numbers), stored_numbers=stored)


def unknown_column(name: str, known: Iterable[str]) -> UserError:
    return UserError(f"the table has no column '{name}'. {suggestion(name, known)}")


def column_name(cell: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    return cell.isoformat().removesuffix("T00:00:00") if isinstance(cell, datetime.date) else str(cell)


def has_numbers(row: Iterable[str]) -> bool:
    return any(_NUMERIC.fullmatch(cell) for cell in row)


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(f"it has more than {MAX_ROWS:,} rows, which is the limit")


def frame_of_rows(rows: Iterable[Sequence[str]]) -> pd.DataFrame:
    """Rows of any lengths as Arrow text, a batch at a time so that no big table lives as Python strings."""
    frames: list[pd.DataFrame] = []
    for batch in batched(rows, 5_000, strict=False):
        check_row_count(len(frames) * 5_000 + len(batch))
        columns = [pa.array(cells, pa.large_string()) for cells in zip_longest(*batch, fillvalue="")]
        frames.append(
            pd.DataFrame({j: pd.array(cells, dtype="str") for j, cells in enumerate(columns)}, range(len(batch)))
        )
    frame = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    frame.index += 1
    return frame.apply(lambda cells: cells.fillna("").str.strip())


def under_header(frame: pd.DataFrame, header: int) -> pd.DataFrame:
    """The rows below the header, named by it, without empty rows or unnamed columns."""
    names = {j: column_name(cell) for j, cell in frame.loc[header].items() if cell}
    if all(_NUMERIC.fullmatch(name) for name in names.values()):
        raise UserError(f"row {header} holds numbers where the column names should be. Add a header row.")
    body = frame.loc[header + 1 :, list(names)].set_axis(list(names.values()), axis=1)
    body = body[(body != "").any(axis=1)]
    if body.empty:
        raise UserError("it has no rows under its header")
    return _without_footer(body)


def unnamed_columns(frame: pd.DataFrame, header: int) -> pd.DataFrame:
    return frame.loc[header + 1 :, frame.loc[header] == ""]


def header_row(frame: pd.DataFrame) -> int:
    """Titles fill fewer cells than the header, which comes before the first row with numbers in it."""
    top = frame.loc[frame.index[(frame != "").any(axis=1)][:HEADER_SEARCH_ROWS]]
    if top.empty:
        raise UserError("it is empty")
    filled = (top != "").sum(axis=1).to_numpy(copy=True)
    if len(top) > 1 and top.iat[0, 0] == "" and top.iloc[1:, 0].str.isdecimal().all():
        filled[0] += 1  # Row numbers have no name.
    wide = [row for row in range(len(top)) if filled[row] > filled.max() / 2] or [0]
    first_data = next((row for row in wide[1:] if has_numbers(top.iloc[row])), wide[0] + 1)
    return int(top.index[filled[:first_data].argmax()])


def _without_footer(body: pd.DataFrame) -> pd.DataFrame:
    """Drop notes set off by an empty row."""
    tail = body.tail(10)
    lone = ((tail != "").sum(axis=1) == 1) & (tail.iloc[:, 0].str.contains(r"[^\W\d]{3}")) & (body.shape[1] > 1)
    for position in range(1, len(tail)):
        if tail.index[position] > tail.index[position - 1] + 1 and lone.iloc[position:].all():
            body = body.loc[: tail.index[position - 1]]
            break
    return body
