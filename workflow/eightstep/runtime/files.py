"""Writing the files that users read."""

import json
from pathlib import Path

import pandas as pd

from eightstep.runtime.ledger import replacing

_SPREADSHEET_FORMULA = r"^(?=[=+\-@\t\r])(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?$)"


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = table.apply(lambda column: _inert(column) if column.dtype.kind == "O" else column) if len(table) else table
    with replacing(path) as partial:
        inert.set_axis(_inert(pd.Series(table.columns)), axis=1).to_csv(partial, index=False)


def _inert(texts: pd.Series) -> pd.Series:
    return texts.astype("str").str.replace(_SPREADSHEET_FORMULA, "'", regex=True)
