"""Text tables: their delimiter, and rows that do not line up with the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from eightstep.data.grid import (
    HEADER_SEARCH_ROWS,
    Grid,
    column_name,
    frame_of_rows,
    has_numbers,
    header_row,
    under_header,
    unnamed_columns,
)
from eightstep.errors import UserError

_DELIMITERS = "\t;,| "
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def read_delimited(path: Path, encoding: str | None, known: Collection[str] = ()) -> Grid:
    """`known` are an earlier table's columns. `encoding` is then that table's, and this one may be UTF-8 instead."""
    content = path.read_bytes()
    text = _named_decoding(content, encoding) if encoding and not known else _decode(content, encoding)
    sample = text[:2_000_000]
    delimiter = _delimiter(sample, known)
    widths: list[int] = []

    def measured_rows() -> Iterator[list[str]]:
        has_quotes = '"' in text
        for row in _rows(text, delimiter):
            if has_quotes and _has_swallowed_a_row(row, delimiter):
                raise csv.Error("it takes in the rows after it")
            widths.append(len(row))
            yield row

    try:
        frame = frame_of_rows(measured_rows())
    except csv.Error as error:
        raise UserError(f"row {len(widths) + 1} has a quotation mark that is not closed properly ({error})") from None
    header = (delimiter == " " and _spaced_header(_top_rows(sample, " "))) or header_row(frame)
    cells = _lined_up(frame, header, pd.Series(widths, frame.index))
    return Grid(cells, delimiter, unnamed=unnamed_columns(frame, header))


def _named_decoding(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise UserError(f"data.encoding: {error}") from None


def _decode(content: bytes, encoding: str | None) -> str:
    legacy = (encoding or "windows-1252").lower()
    decoded = UnicodeDammit(content, user_encodings=["utf-8", legacy])
    text, is_guess = decoded.unicode_markup or "", not str(decoded.original_encoding).startswith(("utf", legacy))
    if text and (is_guess or decoded.contains_replacement_characters or "\0" in text):
        raise UserError(f"it is not text in UTF-8, UTF-16 or {legacy.title()}. Name its encoding in data.encoding.")
    return text


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    if delimiter == " ":
        return ([quoted or bare for quoted, bare in _WORD.findall(line)] for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _top_rows(sample: str, delimiter: str) -> dict[int, list[str]]:
    """The first rows that are not empty, by number; none if their quotation marks make no sense."""
    try:
        filled = ((number, row) for number, row in enumerate(_rows(sample, delimiter), 1) if any(row))
        return dict(islice(filled, HEADER_SEARCH_ROWS))
    except csv.Error:
        return {}


def _delimiter(sample: str, known: Collection[str]) -> str:
    if any(len(row) == 1 and column_name(row[0]) in known for row in islice(_top_rows(sample, "\t").values(), 3)):
        return "\t"  # One column, whose commas and spaces are part of its cells.
    best = max(_DELIMITERS, key=lambda candidate: _regularity(sample, candidate))
    return " " if best != " " and _is_spaced(sample, best) else best


def _is_spaced(sample: str, rival: str) -> bool:
    """Whether white space gives a whole table, where the rival gives no header or, as tabs that align, ragged rows."""
    spaced, split = _top_rows(sample, " "), [row for row in _top_rows(sample, rival).values() if len(row) > 1]
    header = _spaced_header(spaced)
    if not header or not split or len(spaced[header]) < 2:
        return False
    if len({len(row) for number, row in spaced.items() if number >= header}) > 1:
        return False
    return has_numbers(" ".join(split[0]).split()) or (rival == "\t" and len({len(row) for row in split}) > 1)


def _spaced_header(rows: dict[int, list[str]]) -> int | None:
    """Spaces split a title into cells too, so the header is known by being as wide as the rows under it."""
    width = Counter(map(len, rows.values())).most_common(1)[0][0] if rows else 0
    for (number, row), (next_number, below) in pairwise(rows.items()):
        adjoins = len(row) == width and next_number == number + 1
        # R's row names have no header cell.
        if len(below) == width and (adjoins or (len(row) in (width, width - 1) and has_numbers(below))):
            return None if has_numbers(row) else number
    return None


def _regularity(sample: str, delimiter: str) -> float:
    """The share of rows with the commonest width; spaces split prose too, so they come last."""
    widths = [len(row) for row in _top_rows(sample, delimiter).values()]
    if not widths:
        return -1
    width, count = Counter(widths).most_common(1)[0]
    if width < 2:
        return 0.3 if delimiter == "," else 0
    header_fits = widths[0] > 1 or delimiter != ","
    return count / len(widths) - 0.4 * (delimiter == " ") - 0.01 * (not header_fits)


def _has_swallowed_a_row(row: list[str], delimiter: str) -> bool:
    """A stray quotation mark makes the lines after it part of one cell."""
    if "\n" not in (whole := "".join(row)) and "\r" not in whole:
        return False
    lines = [line for cell in row for line in cell.splitlines()[1:]]
    return any(line.count(delimiter) >= max(1, len(row) - 1) for line in lines)


def _lined_up(frame: pd.DataFrame, header: int, widths: pd.Series) -> pd.DataFrame:
    """A lost or extra delimiter shifts cells into the wrong columns, so it is an error."""
    body = under_header(frame, header)
    named = int(np.flatnonzero(frame.loc[header] != "").max()) + 1
    given = widths[body.index]
    beyond = (frame.loc[body.index].iloc[:, widths[header] :] != "").any(axis=1)
    if (given == widths[header] + 1).all() and beyond.any():
        return _without_row_names(frame.loc[body.index], body.columns)
    wrong = (given < named) | beyond
    if wrong.any():
        row = wrong.idxmax()
        raise UserError(
            f"row {row} has {given[row]} cells, but the header in row {header} has {named}. "
            "Look for a lost or extra delimiter, or a quotation mark that is not closed."
        )
    return body


def _without_row_names(rows: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """R's write.table gives its row names no header cell."""
    if (
        not rows[0].is_unique
        or not rows[0].str.fullmatch(r"\d+").all()
        or not rows[0].astype(int).is_monotonic_increasing
    ):
        raise UserError("every row has one more cell than the header. Name the first column, or quote decimal commas.")
    return rows.iloc[:, 1 : len(names) + 1].set_axis(names, axis=1)
