"""Text to numbers, under either decimal mark."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from eightstep.data.grid import Grid
from eightstep.errors import UserError

_SPACERS = " \u00a0\u202f\u2009'’"
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]}{_SPACERS}]\d{{3}})+"
    return rf"[-+−]?(?:(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


def is_number(cells: pd.Series, marks: str = ".,") -> pd.Series:
    return cells.str.fullmatch("|".join(f"(?:{_pattern(mark)})" for mark in marks))


def is_ambiguous(cells: pd.Series) -> pd.Series:
    """Numbers such as 1,500, which have a different value under each mark."""
    return cells.str.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}(?:[eE][-+]?\d+)?")


def _convert(cells: pd.Series, mark: str) -> pd.Series:
    if cells.str.contains(f"[,−{_OTHER[mark]}{_SPACERS}]").any():
        cells = (
            cells.str.replace(f"[{_OTHER[mark]}{_SPACERS}]", "", regex=True)
            .str.replace(mark, ".")
            .str.replace("−", "-")
        )
    return pd.Series(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False), cells.index, name=cells.name)


def to_numbers(cells: pd.Series, file_mark: Callable[[], str | None]) -> pd.Series:
    """Cells that all look like numbers; `file_mark` is asked only where they could be read both ways."""
    if not cells.str.contains("[.,]").any():
        return _convert(cells, ".")
    fits = {mark: is_number(cells, mark) for mark in _OTHER}
    marks = [mark for mark in fits if fits[mark].all()]
    if not marks:
        point, comma = fits[","].idxmin(), fits["."].idxmin()
        raise UserError(
            f"column '{cells.name}' mixes decimal marks: "
            f"'{cells[point]}' in row {point} and '{cells[comma]}' in row {comma}"
        )
    mark = marks[0] if len(marks) == 1 else file_mark()
    if mark is None:
        row = cells.str.contains("[.,]").idxmax()
        raise UserError(
            f"column '{cells.name}', row {row}: the mark in '{cells[row]}' could be a decimal or a thousands mark. "
            'Set data.decimal to "." or ",".'
        )
    return _convert(cells, mark)


def decimal_mark(grid: Grid, cells: pd.Series) -> str | None:
    """The mark that the file's other numbers show; failing that, the one that its format implies."""
    has_commas = cells.str.contains(",").any()
    if grid.delimiter is None:
        return None if has_commas else "."
    sample = grid.cells.head(2000).melt()["value"] if grid.cells.columns.is_unique else cells
    point, comma = is_number(sample, "."), is_number(sample, ",")
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    if len(shown) == 1:
        return shown[0]
    return None if shown or has_commas or grid.delimiter == ";" else "."


def as_number(text: str) -> float | None:
    """A number typed in the config."""
    try:
        return float(text)
    except ValueError:
        return None
