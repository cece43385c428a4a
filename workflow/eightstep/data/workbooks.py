"""One sheet of a workbook to a Grid."""

import re
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from eightstep.data.grid import Grid, cell_text, column_name, frame_of_rows, header_row, under_header, unnamed_columns
from eightstep.data.missing import UNCALCULATED
from eightstep.errors import UserError, listing, suggestion

_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</f>|<f\b[^>]*/>)\s*(?:<v\s*/>|<v></v>|</c>)")


def read_workbook(path: Path, sheet: str | None) -> Grid:
    has_merges = path.suffix.lower() != ".ods"
    chosen = _sheet(CalamineWorkbook.from_path(path), sheet, has_merges)
    rows: list[list[Any]] = chosen.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    _mark_uncalculated(rows, path, chosen.name)
    for (top, left), (bottom, right) in chosen.merged_cell_ranges if has_merges else []:
        # A patient's number that is merged over several visits belongs to each.
        for row in rows[top + 1 : bottom + 1] if left == right < len(rows[0]) else []:
            row[left] = rows[top][left]
    frame = frame_of_rows([_text(cell) for cell in row] for row in rows)
    header = header_row(frame)
    numbers = {
        column_name(name): pd.Index([number for number, row in enumerate(rows, 1) if type(row[j]) in (int, float)])
        for j, name in enumerate(frame.loc[header])
        if name
    }
    return Grid(under_header(frame, header), stored_numbers=numbers, unnamed=unnamed_columns(frame, header))


def _text(cell: object) -> str:
    return "" if cell is None else cell.value if isinstance(cell, CellError) else cell_text(cell)


def _sheet(workbook: CalamineWorkbook, name: str | None, has_merges: bool) -> CalamineSheet:
    """A hidden sheet, such as the lists behind drop-down cells, is read only by name."""
    if name is not None and name not in workbook.sheet_names:
        raise UserError(f"data.sheet: there is no sheet '{name}'. {suggestion(name, workbook.sheet_names)}")
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(each, load_merged_cells=has_merges) for each in ([name] if name else visible)]
    filled = [sheet for sheet in sheets if sheet.height > 1]
    if len(filled) > 1:
        raise UserError(
            f"it has the sheets {listing(sheet.name for sheet in filled)}. Keep one or, for data.path, set data.sheet."
        )
    if not filled:
        raise UserError(
            f"it is empty. Of its sheets ({listing(workbook.sheet_names)}), data.sheet can name a hidden one."
        )
    return filled[0]


def _mark_uncalculated(rows: list[list[Any]], path: Path, sheet: str) -> None:
    """Calamine gives a formula without a stored value as an empty cell. Only then is the slower openpyxl needed."""
    if path.suffix.lower() not in (".xlsx", ".xlsm") or not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as parts:
        if not any(_FORMULA_WITHOUT_VALUE.search(parts.read(part)) for part in parts.namelist() if "sheets/" in part):
            return
    import openpyxl  # noqa: PLC0415 - every run would wait for it

    with closing(openpyxl.load_workbook(path, read_only=True)) as workbook:
        workbook[sheet].reset_dimensions()
        width = len(rows[0])
        for number, cells in enumerate(workbook[sheet].iter_rows(max_col=width)):
            for j in (j for j, cell in enumerate(cells) if cell.data_type == "f"):
                rows += [[None] * width for _ in range(len(rows), number + 1)]  # Calamine ends at the last value.
                if rows[number][j] is None:
                    rows[number][j] = UNCALCULATED
