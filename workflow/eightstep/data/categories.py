"""Text to categories: the order of levels, recoding and yes/no values."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

import pandas as pd

from eightstep.data.missing import missing_advice
from eightstep.data.numbers import as_number
from eightstep.errors import UserError, listing

_TRUTH = {"yes": True, "true": True, "y": True, "no": False, "false": False, "n": False}


def is_category(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype)


def truth(label: str) -> bool | None:
    return _TRUTH.get(label.casefold())


def loosely(label: str) -> object:
    """What spellings of one level have in common."""
    if (number := as_number(label)) is not None and number == number:
        return Decimal(label) if label.isdecimal() else number  # A float would merge long identifiers.
    return truth(label) if truth(label) is not None else " ".join(label.casefold().split())


def find_level(label: str, levels: Iterable[str]) -> str | None:
    """The level with this exact spelling, or else the only one that differs from it in case or number format."""
    alike = [level for level in levels if loosely(level) == loosely(label)]
    return label if label in alike else alike[0] if len(alike) == 1 else None


def _natural_order(label: str) -> tuple[float, list[object], str]:
    """Numbers by value, and week2 before week10."""
    number = as_number(label)
    chunks: list[object] = [
        int(chunk) if j % 2 else chunk for j, chunk in enumerate(re.split(r"([0-9]+)", label.casefold()))
    ]
    return number if number is not None and number == number else float("inf"), chunks, label


def as_labels(values: pd.Series) -> pd.Series:
    """Any column as text, with whole numbers written without a point."""
    if values.dtype.kind == "f":
        return values.map(
            {value: repr(float(value) + 0).removesuffix(".0") for value in values.dropna().unique()}
        ).astype("str")
    if values.dtype.kind == "b":
        return values.map({False: "false", True: "true"}).astype("str")
    return values.astype("str")


def to_category(values: pd.Series, order: Sequence[str] = ()) -> pd.Series:
    if is_category(values):
        return values
    labels = as_labels(values)
    found = sorted(labels.dropna().unique().tolist(), key=_natural_order)
    return labels.astype(pd.CategoricalDtype(list(dict.fromkeys([*order, *found]))))


def with_one_spelling(cells: pd.Series) -> pd.Series:
    """Merge spellings of yes and no. Others may be distinct, as the genotypes AA and Aa are, so the user decides."""
    spellings: dict[object, list[str]] = {}
    for label in cells.value_counts(sort=True).index:
        spellings.setdefault(" ".join(label.casefold().split()), []).append(label)
    merged: dict[str, str] = {}
    for alike in (alike for alike in spellings.values() if len(alike) > 1):
        if truth(alike[0]) is None and len({" ".join(label.split()) for label in alike}) > 1:
            raise UserError(
                f"column '{cells.name}' has levels that differ only in case: {listing(alike)} "
                f"(row {(cells == alike[1]).idxmax()}). List its levels in data.levels: spellings that are not "
                "listed there join the level that is."
            )
        merged |= dict.fromkeys(alike[1:], alike[0])
    return cells.replace(merged) if merged else cells


def recoded(labels: pd.Series, codes: Mapping[str, str]) -> pd.Series:
    """Apply one entry of data.levels. A cell may hold the code, or the level itself."""
    levels = list(dict.fromkeys(codes.values()))
    mapping = {}
    for label in labels.dropna().unique():
        code = find_level(label, codes)
        mapping[label] = codes[code] if code is not None else find_level(label, levels)
        if mapping[label] is None:
            raise UserError(
                f"column '{labels.name}', row {(labels == label).idxmax()}: '{label}' is not among its "
                f"data.levels ({listing(codes)}). Add it there, or to {missing_advice(labels.name, label)}."
            )
    return labels.map(mapping).astype(pd.CategoricalDtype(levels))
