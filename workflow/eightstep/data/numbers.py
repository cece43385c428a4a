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


def convert(cells: pd.Series, mark: str) -> pd.Series:
    if cells.str.contains(f"[,−{_OTHER[mark]}{_SPACERS}]").any():
        cells = (
            cells.str.replace(f"[{_OTHER[mark]}{_SPACERS}]", "", regex=True)
            .str.replace(mark, ".")
            .str.replace("−", "-")
        )
    return pd.Series(pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False), cells.index, name=cells.name)


def rounding_step(cells: pd.Series, mark: str) -> pd.Series:
    """The worth of each number's last decimal."""
    return 10.0 ** -cells.str.extract(rf"[{mark}](\d*)")[0].str.len().fillna(0)


def to_numbers(grid: Grid, cells: pd.Series, mark_of: Callable[[pd.Series], str]) -> pd.Series:
    """Cells that all look like numbers. `mark_of` gives the decimal mark of those that the file holds as text."""
    stored = grid.is_stored_number(cells)
    if not stored.any():
        return convert(cells, mark_of(cells))
    typed = cells[~stored]
    return pd.concat([convert(cells[stored], "."), convert(typed, mark_of(typed))]).sort_index()


def column_mark(grid: Grid, cells: pd.Series, given: str | None) -> str:
    """The column's own mark. Only if all its cells read both ways do the config and the rest of the file count."""
    marked = cells[cells.str.contains("[.,]")]
    marks = [mark for mark in _OTHER if all(is_number(part, mark).all() for part in (marked.head(100), marked))]
    if not marks:
        point, comma = (is_number(marked, mark).idxmin() for mark in ",.")
        raise UserError(
            f"column '{cells.name}' mixes decimal marks: "
            f"'{cells[point]}' in row {point} and '{cells[comma]}' in row {comma}"
        )
    if marked.empty or len(marks) == 1:
        return marks[0]
    shown = [] if given else marks_shown(grid)
    if mark := given or (shown[0] if len(shown) == 1 else None):
        return mark
    # In a workbook, a number is often text just because its marks were foreign.
    if shown or grid.delimiter in (";", None) or marked.str.contains(",").any():
        raise ambiguous_mark(marked, 'Set data.decimal to "." or ",".')
    return "."


def ambiguous_mark(cells: pd.Series, advice: str) -> UserError:
    return UserError(
        f"column '{cells.name}', row {cells.index[0]}: the mark in '{cells.iloc[0]}' could be a decimal or a "
        f"thousands mark. {advice}"
    )


def marks_shown(grid: Grid) -> list[str]:
    """The decimal marks that the file's first numbers leave in no doubt."""
    return marks_in(pd.concat([cells[~grid.is_stored_number(cells)] for _, cells in grid.cells.head(2000).items()]))


def marks_in(cells: pd.Series) -> list[str]:
    point, comma = is_number(cells, "."), is_number(cells, ",")
    return [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]


def as_number(text: str) -> float | None:
    """A number typed in the config."""
    try:
        return float(text)
    except ValueError:
        return None
