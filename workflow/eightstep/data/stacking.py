"""data.stack: a table with a column for each visit becomes one with a row for each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.config import Data, Stack
from eightstep.data.categories import loosely
from eightstep.data.grid import COPY_STRIDE, Grid, check_row_count, unknown_column
from eightstep.data.missing import present
from eightstep.data.numbers import as_number
from eightstep.errors import UserError, located

ROW = "row"
"""The column that says which of the file's rows each came from, so that a table needs no id of its own."""
_ROW_NUMBERS = re.compile(r"\brows? \d{10,}(?:(?:, | and )\d{10,})*")


def stacked(wide: Grid, settings: Data) -> Grid:
    if not (stack := settings.stack):
        return wide
    with located("data.stack"):
        _check(wide, stack)
        check_row_count(len(wide.cells) * len(stack.columns))
    names, labels, count = list(stack.columns), list(stack.columns.values()), len(stack.columns)
    long = wide.repeated(pd.Series(count, wide.cells.index), first=1)
    rows, visit = long.cells.index, np.tile(np.arange(count), len(wide.cells))
    values = np.column_stack([_cells(wide, name, settings) for name in names]).ravel()
    added = {ROW: rows % COPY_STRIDE} if ROW not in wide.cells else {}
    added |= {stack.names: np.array(labels)[visit], stack.values: values}
    cells = pd.concat([long.cells.drop(columns=names), pd.DataFrame(added, rows).astype("str")], axis=1)

    stored = [rows[(visit == place) & rows.isin(long.stored_numbers.get(name, []))] for place, name in enumerate(names)]
    numbers = {stack.values: stored[0].append(stored[1:])}
    levels = {stack.values: wide.stored_levels[names[0]]} if names[0] in wide.stored_levels else {}
    if None in map(as_number, labels):
        levels[stack.names] = labels
    else:
        numbers[stack.names] = rows
    return replace(
        long,
        cells=cells,
        stored_numbers=long.stored_numbers | numbers,
        stored_levels=wide.stored_levels | levels,
        ordered=wide.ordered | {stack.names} | ({stack.values} if names[0] in wide.ordered else set()),
        value_labels=wide.value_labels | {stack.values: wide.value_labels.get(names[0], {})},
    )


def _cells(wide: Grid, name: str, settings: Data) -> pd.Series:
    """Less the codes for missing that are listed under its own name."""
    cells = wide.column(name)
    if isinstance(settings.missing, dict) and (codes := settings.missing.get(name)):
        return present(cells, codes, wide.value_labels.get(name, {}), ()).reindex(cells.index, fill_value="")
    return cells


def _check(wide: Grid, stack: Stack) -> None:
    first = next(iter(stack.columns))
    for name in stack.columns:
        if name not in wide.cells:
            raise unknown_column(name, wide.cells)
        if any(own.get(name) != own.get(first) for own in (wide.value_labels, wide.stored_levels)):
            raise UserError(f"the file labels the values of '{first}' and '{name}' differently. Give them the same.")
    if len({loosely(label) for label in stack.columns.values()}) < len(stack.columns):
        raise UserError("two columns stand for the same visit. Give each its own number or name.")
    if len({stack.names, stack.values, ROW}) < 3:
        raise UserError(f"'values' and 'names' need names that differ from each other, and from '{ROW}'")
    for name in (name for name in (stack.values, stack.names) if name in wide.cells and name not in stack.columns):
        raise UserError(f"the table already has a column '{name}'. Choose another name for the new one.")


def with_rows_of_file(text: str, stack: Stack | None) -> str:
    """Each stacked row that it mentions, as the user finds it in the file."""
    if not stack:
        return text

    def cell(number: re.Match[str]) -> str:
        copy, row = divmod(int(number[0]), COPY_STRIDE)
        return f"{row} ({list(stack.columns)[copy - 1]})" if copy <= len(stack.columns) else number[0]

    return _ROW_NUMBERS.sub(lambda found: re.sub(r"\d+", cell, found[0]), text)


@contextmanager
def naming_rows_of_file(stack: Stack | None) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(with_rows_of_file(str(error), stack)) from None
