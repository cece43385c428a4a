"""Deciding what one column of text holds: numbers, dates or categories."""

import re

import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import as_labels, recoded, to_category, with_one_spelling
from eightstep.data.dates import looks_like_dates, refuse_times, to_dates
from eightstep.data.grid import Grid
from eightstep.data.missing import is_placeholder, missing_advice, present, without_codes
from eightstep.data.numbers import column_mark, is_number, to_numbers
from eightstep.data.value_labels import codes_for_missing, unlabelled_levels
from eightstep.errors import UserError, listing

_BOUND = r"[<>≤≥]=? ?[-+]?[\d.,]+|[\d.,]+\+"
_NUMBER_WITH_AFFIX = r"[<>≤≥~$€£]?=? ?[-+]?[\d.,]+ ?[^\d\s]{0,8}"


class MissingCodeError(UserError):
    """Codes that may stand for a missing value, and that data.missing would take."""

    def __init__(self, message: str, column: str, codes: list[str]) -> None:
        super().__init__(message)
        self.column, self.codes = column, codes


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
        if labels and values.dtype.kind == "f":
            _refuse_unlabelled_levels(values, labels, settings)
            refuse_labelled_codes(values, labels, settings, scale=values)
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
    values = to_numbers(grid, cells, lambda typed: column_mark(grid, typed, settings.decimal))
    return without_codes(values, settings.missing_codes(str(cells.name)))


def _inferred(grid: Grid, cells: pd.Series, settings: Data, labels_only: bool) -> pd.Series:
    numeric = is_number(cells)
    if not numeric.all():
        placeholder = is_placeholder(cells)
        if not labels_only and looks_like_dates(cells[~placeholder], settings.date_format):
            return to_dates(cells[~placeholder], settings.date_format)
        if not (numeric.any() and (numeric | placeholder).all()):
            if not labels_only:
                refuse_times(cells[~placeholder])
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
    return finite(_numbers(grid, cells, settings), cells)


def finite(values: pd.Series, cells: pd.Series) -> pd.Series:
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
        if re.fullmatch(_BOUND, cells[row]):
            raise UserError(
                f"column '{cells.name}', row {row}: '{cells[row]}' is not a number, but a bound. Leaving such rows out "
                "would bias the answers. For an outcome, put each row's two bounds in columns of their own, with an "
                "open one blank and an exact value in both, and write Interval(lower, upper) ~ ... For a predictor, "
                "choose a number for it, or list the column's levels in data.levels. If it does stand for a missing "
                f"value, list it in {missing_advice(cells.name, cells[row])}."
            )
        raise UserError(
            f"column '{cells.name}', row {row}: '{cells[row]}' is not a number, in a column that has numbers. "
            f"Mend it, list it in {missing_advice(cells.name, cells[row])}, "
            "or list the column's levels in data.levels if it is a category."
        )


def _is_checked(settings: Data, name: str) -> bool:
    return isinstance(settings.missing, dict) and settings.missing.get(name) == []


def _refuse_unlabelled_levels(values: pd.Series, labels: dict[str, str], settings: Data) -> None:
    name = str(values.name)
    if not _is_checked(settings, name) and (plain := unlabelled_levels(values, labels)):
        codes = list(as_labels(pd.Series(plain)))
        raise MissingCodeError(
            f"column '{name}', row {(values == plain[0]).idxmax()}: {codes[0]} has no label, where most rows have one "
            f"({listing(labels.values(), 4)}). List it in {missing_advice(name, *codes)}, or all codes in "
            f"data.levels. If the column holds numbers, say so in {missing_advice(name)}.",
            name,
            codes,
        )


def refuse_labelled_codes(values: pd.Series, labels: dict[str, str], settings: Data, scale: pd.Series) -> None:
    """A labelled end of a scale is a number; -1 for "refused", or a labelled 99 far from the rest, is not."""
    name, used = str(values.name), set(values.unique())
    suspects = codes_for_missing(scale, labels, _is_checked(settings, name))
    if codes := [code for code in suspects if float(code) in used]:
        may_be_real = not set(codes) & set(codes_for_missing(scale, labels, is_checked=True))
        raise MissingCodeError(
            f"column '{name}', row {(values == float(codes[0])).idxmax()}: "
            + ", ".join(f"{code} is labelled '{labels[code]}'" for code in codes)
            + f" among plain numbers. List that in {missing_advice(name, *codes)}, or all codes in data.levels."
            + f" If it is a real value, say so in {missing_advice(name)}." * may_be_real,
            name,
            codes,
        )
