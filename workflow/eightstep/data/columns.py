"""Deciding what one column of text holds: numbers, dates or categories."""

import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import as_labels, recoded, to_category, with_one_spelling
from eightstep.data.dates import looks_like_dates, to_dates
from eightstep.data.grid import Grid
from eightstep.data.missing import is_placeholder, missing_advice, present, without_codes
from eightstep.data.numbers import decimal_mark, is_number, to_numbers
from eightstep.errors import UserError

_NUMBER_WITH_AFFIX = r"[<>≤≥~$€£]?=? ?[-+]?[\d.,]+ ?[^\d\s]{0,8}"


def level_codes(settings: Data, name: str) -> dict[str, str]:
    given = settings.levels.get(name, [])
    return given if isinstance(given, dict) else {level: level for level in given}


def read_column(grid: Grid, name: str, settings: Data, labels_only: bool = False) -> pd.Series:
    """`labels_only` is for identifiers and declared categories, where 7 and 7b may stand together."""
    codes = {} if name in settings.derive else level_codes(settings, name)
    labels = grid.value_labels.get(name, {})
    cells = present(grid.column(name), settings.missing_codes(name), labels, codes)
    if codes:
        values = recoded(_as_listed(grid, cells, settings, codes), codes)
    elif labels and cells.isin(list(labels)).all():
        values = to_category(cells.map(labels), list(labels.values()))
    elif name in grid.stored_levels:
        values = to_category(with_one_spelling(cells), grid.stored_levels[name])
    else:
        values = _inferred(grid, cells, settings, labels_only)
        _refuse_labelled_codes(values, cells, labels)
    return values.reindex(grid.cells.index).rename(name)


def _as_listed(grid: Grid, cells: pd.Series, settings: Data, codes: dict[str, str]) -> pd.Series:
    """The cells in the form in which data.levels lists them: as written, as value labels or as numbers."""
    labels = grid.value_labels.get(str(cells.name), {})
    if labels and not cells.isin(list(codes)).any():
        return cells.replace(labels)
    if not cells.isin(list(codes)).all() and is_number(cells).all():
        return as_labels(_numbers(grid, cells, settings))
    return cells


def _numbers(grid: Grid, cells: pd.Series, settings: Data) -> pd.Series:
    values = to_numbers(cells, lambda: settings.decimal or decimal_mark(grid, cells))
    return without_codes(values, settings.missing_codes(str(cells.name)))


def _inferred(grid: Grid, cells: pd.Series, settings: Data, labels_only: bool) -> pd.Series:
    numeric = is_number(cells)
    if not numeric.all():
        placeholder = is_placeholder(cells)
        if not labels_only and looks_like_dates(cells[~placeholder], settings.date_format):
            return to_dates(cells[~placeholder], settings.date_format)
        if not (numeric.any() and (numeric | placeholder).all()):
            if not labels_only:
                _refuse_strays(cells[~placeholder], numeric[~placeholder])
            return to_category(with_one_spelling(cells))
        cells = cells[numeric]
    if (
        settings.date_format
        and len(cells)
        and (cells.str.len() == 8).all()
        and looks_like_dates(cells, settings.date_format)
    ):
        return to_dates(cells, settings.date_format)
    if (
        labels_only
        and cells.str.contains(r"\d{16}|^0\d|\.\d*0$").any()
        and cells.nunique() != _numbers(grid, cells, settings).nunique()
    ):
        return to_category(cells)  # Distinct identifiers, such as 1.1 and 1.10, that would be one number.
    values = _numbers(grid, cells, settings)
    if (infinite := values.abs() == float("inf")).any():
        row = infinite.idxmax()
        raise UserError(
            f"column '{cells.name}', row {row}: '{cells[row]}' is infinite. "
            f"Mend it, or list it in {missing_advice(cells.name, cells[row])}."
        )
    return values


def _refuse_strays(cells: pd.Series, numeric: pd.Series) -> None:
    nearly = cells.str.fullmatch(_NUMBER_WITH_AFFIX)
    if numeric.any() or (nearly.mean() > 0.5 and cells.nunique() > 10):
        row = numeric.idxmin()
        raise UserError(
            f"column '{cells.name}', row {row}: '{cells[row]}' is not a number, in a column that has numbers. "
            f"Mend it, list it in {missing_advice(cells.name, cells[row])}, "
            "or list the column's levels in data.levels if it is a category."
        )


def _refuse_labelled_codes(values: pd.Series, cells: pd.Series, labels: dict[str, str]) -> None:
    """A labelled end of a scale is a number; a labelled 99 far from the rest is a code for something else."""
    if not labels or values.dtype.kind != "f":
        return
    labelled = cells[values.index].isin(list(labels))
    apart = labelled & ~values.between(values[~labelled].min() - 1, values[~labelled].max() + 1)
    if apart.any():
        code = cells[apart.idxmax()]
        raise UserError(
            f"column '{cells.name}', row {apart.idxmax()}: {code} is labelled '{labels[code]}' among plain numbers. "
            "List it in data.missing, or list the column's levels in data.levels."
        )
