"""Writing results so that a file is either whole or absent."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

_SPREADSHEET_FORMULA = r"^(?=[=+\-@\t\r])(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?$)"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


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
