"""Each file format to a Grid."""

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import python_calamine

from eightstep.data.delimited import read_delimited
from eightstep.data.grid import Grid, check_row_count, column_name, frame_of_rows, header_row, under_header
from eightstep.errors import UserError, listing, located, suggestion

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATISTICAL: dict[str, Callable[..., Any]] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_DAMAGED = (python_calamine.CalamineError, pa.ArrowException, pyreadstat.ReadstatError, pyreadstat.PyreadstatError)


def read_grid(path: Path, sheet: str | None = None, encoding: str | None = None) -> Grid:
    suffix = path.suffix.lower()
    with located(path.name):
        try:
            if suffix in _WORKBOOKS:
                return _read_workbook(path, sheet)
            if suffix in (".parquet", ".pq"):
                check_row_count(pq.read_metadata(path).num_rows)
                return _typed_grid(pq.read_table(path).to_pandas(ignore_metadata=True, integer_object_nulls=True), {})
            if suffix in _STATISTICAL:
                frame, metadata = _STATISTICAL[suffix](str(path), **({"encoding": encoding} if encoding else {}))
                return _typed_grid(frame, metadata.variable_value_labels)
            return read_delimited(path, encoding)
        except (*_DAMAGED, OSError) as error:
            raise UserError(f"cannot read it as a {suffix} file: {error}") from None


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return str(pd.Timedelta(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)


def _read_workbook(path: Path, sheet: str | None) -> Grid:
    workbook = python_calamine.CalamineWorkbook.from_path(path)
    if sheet is not None and sheet not in workbook.sheet_names:
        raise UserError(f"data.sheet: there is no sheet '{sheet}'. {suggestion(sheet, workbook.sheet_names)}")
    names, merged = [sheet] if sheet else workbook.sheet_names, path.suffix.lower() != ".ods"
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=merged) for name in names]
    filled = [found for found in sheets if found.height > 1]
    if len(filled) > 1:
        raise UserError(f"it has the sheets {listing(found.name for found in filled)}. Choose one with data.sheet.")
    rows = filled[0].to_python(skip_empty_area=False) if filled else []
    for (top, left), (bottom, right) in filled[0].merged_cell_ranges if filled and merged else []:
        # A patient's number that is merged over several visits belongs to each.
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else []:
            row[left] = rows[top][left]
    frame = frame_of_rows([_text(cell) for cell in row] for row in rows)
    return Grid(under_header(frame, header_row(frame)))


def _typed_grid(frame: pd.DataFrame, labels: dict[str, dict[Any, str]]) -> Grid:
    check_row_count(len(frame))
    frame = frame.set_axis(range(1, len(frame) + 1))
    return Grid(
        pd.DataFrame({column_name(name): _column_text(frame[name]) for name in frame}),
        value_labels={
            column_name(name): {_text(code): label.strip() for code, label in sorted(codes.items(), key=_code_order)}
            for name, codes in labels.items()
        },
        stored_levels={
            column_name(name): [_text(level).strip() for level in frame[name].cat.categories]
            for name in frame.select_dtypes("category")
        },
    )


def _code_order(entry: tuple[Any, str]) -> tuple[bool, Any]:
    return isinstance(entry[0], str), entry[0]


def _column_text(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "fiu":
        text = pa.array(values).cast(pa.large_string()).to_pandas().set_axis(values.index)
    else:
        text = values.astype(object).map(_text, na_action="ignore").astype("str")
    return text.fillna("").str.strip()
