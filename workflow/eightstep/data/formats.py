"""Each file format to a Grid."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyreadstat
import python_calamine

from eightstep.data.delimited import read_delimited
from eightstep.data.grid import Grid
from eightstep.data.summary_rows import refuse_summary_rows
from eightstep.data.typed import STATISTICAL, read_parquet, read_statistical
from eightstep.data.workbooks import read_workbook
from eightstep.errors import UserError, located

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DAMAGED = (python_calamine.CalamineError, pa.ArrowException, pyreadstat.ReadstatError, pyreadstat.PyreadstatError)


def read_grid(path: Path, sheet: str | None = None, encoding: str | None = None) -> Grid:
    with located(path.name):
        grid = _read(path, sheet, encoding)
        refuse_summary_rows(grid)
    return grid


def read_later_grid(path: Path, known: Collection[str], encoding: str | None) -> Grid:
    """A table with some of the `known` columns. Its rows may well be called Mean, Min and Max."""
    with located(path.name):
        return _read(path, None, None if path.suffix.lower() == ".por" else encoding, known)


def _read(path: Path, sheet: str | None, encoding: str | None, known: Collection[str] = ()) -> Grid:
    suffix = path.suffix.lower()
    try:
        if suffix in _WORKBOOKS:
            return read_workbook(path, sheet)
        if sheet:
            raise UserError("data.sheet: it is not a workbook, and has no sheets")
        if suffix in (".parquet", ".pq"):
            return read_parquet(path)
        return read_statistical(path, encoding) if suffix in STATISTICAL else read_delimited(path, encoding, known)
    except (*_DAMAGED, OSError) as error:
        raise UserError(f"cannot read it as a {suffix} file: {error}") from None
