"""Matching another table's cells to the levels, or the groups, of a training column."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import pandas as pd

from eightstep.data.categories import as_labels, is_category, loosely, to_category
from eightstep.data.dates import looks_like_dates
from eightstep.data.grid import Grid
from eightstep.data.numbers import as_number, is_number
from eightstep.errors import UserError, listing


@dataclass(frozen=True)
class Spellings:
    levels: list[str]
    seen: frozenset[str]
    """The levels that a training row has."""
    listed: Mapping[str, str]
    """The column's entry of data.levels."""
    of_cell: dict[str, str]
    of_label: dict[str, str]
    """The level of each value label."""
    alike: dict[object, set[str]]
    left_out: frozenset[str]
    """The cells of rows that were filtered out. They are never taken for a misspelling of those kept."""
    is_group: bool
    is_stored: bool
    zeros_matter: bool
    """Whether leading zeros are more than padding to one width."""
    date_shapes: frozenset[str]

    @classmethod
    def learn(
        cls,
        cells: pd.Series,
        values: pd.Series,
        listed: Mapping[str, str],
        labels: Mapping[str, str],
        left_out: Iterable[str],
        is_group: bool,
        is_stored: bool,
    ) -> Self:
        cells, seen = cells.str.normalize("NFC"), as_labels(values)
        levels = list(values.cat.categories if is_category(values) else seen.unique())
        named = {level: level for level in levels} | dict(listed)
        written = dict(zip(cells, seen, strict=True))
        of_cell = (named if is_category(values) else {}) | written
        of_label = {}
        for code, label in labels.items():
            if level := written.get(code) or listed.get(code) or named.get(label):
                of_cell[code], of_label[label] = level, level
        alike: dict[object, set[str]] = {}
        # 1.000 may be a thousand, and then only its level says so.
        for text, level in (named | of_label | {text: of_cell[text] for text in of_cell if "." not in text}).items():
            alike.setdefault(loosely(text), set()).add(level)
        digits = cells[cells.str.isdecimal()]
        zeros_matter = bool(digits.str.match(r"0\d").any()) and digits.str.len().nunique() > 1
        shapes = frozenset(map(_shape, cells) if is_group and looks_like_dates(cells, None) else ())
        return cls(
            levels,
            frozenset(seen),
            listed,
            of_cell,
            of_label,
            alike,
            frozenset(left_out),
            is_group,
            is_stored,
            zeros_matter,
            shapes,
        )

    def read(self, grid: Grid, cells: pd.Series, to_numbers: Callable[[pd.Series], pd.Series]) -> pd.Series:
        distinct, labels = cells.drop_duplicates(), grid.value_labels.get(str(cells.name), {})
        unknown = distinct[~distinct.isin(list(self.of_cell)) & ~distinct.str.isdecimal()]
        numeric = unknown[is_number(unknown)]
        plain = as_labels(to_numbers(numeric)).reindex(numeric.index)
        texts, stored = distinct.mask(distinct.index.isin(numeric.index), plain), grid.is_stored_number(distinct)
        found = {}
        for row, cell, text, is_stored in zip(distinct.index, distinct, texts, stored, strict=True):
            if pd.isna(text):
                continue  # A code for missing, once its marks were read.
            if self.date_shapes and _shape(cell) not in self.date_shapes:
                raise UserError(f"'{cells.name}' is '{cell}' in row {row}. Write it like '{self.levels[0]}'.")
            level, rivals = self._match(cell, text, labels.get(cell), is_stored)
            if rivals:
                raise UserError(
                    f"'{cells.name}' is '{cell}' in row {row}, which may or may not be the training table's "
                    f"{listing(sorted(rivals)).replace(', ', ' or ')}. Write it as that table does, as text or with "
                    "value labels. If it is new, give it a name of its own."
                )
            found[cell] = level
        return self.as_category(cells.map(found).astype("str"))

    def as_category(self, labels: pd.Series) -> pd.Series:
        known = self.levels if self.is_group else list(self.seen)
        if (self.listed or not self.is_group) and (unseen := labels.notna() & ~labels.isin(known)).any():
            raise UserError(
                f"'{labels.name}' is '{labels[unseen.idxmax()]}' in row {unseen.idxmax()}, a level that the model "
                f"has not seen. It knows {listing(level for level in self.levels if level in self.seen)}."
            )
        return to_category(labels, self.levels)

    def _match(self, cell: str, text: str, label: str | None, is_stored: bool) -> tuple[str, set[str]]:
        """The level, or a new name; and the levels that it could be, if in doubt. `text` has its marks read."""
        if label is not None:  # Two files may give one label different codes.
            if level := self.of_label.get(label) or (label if label in self.seen else None):
                return level, set()
            if self.of_label or cell not in self.of_cell:
                near = self.alike.get(loosely(label), set())
                if self.is_group or len(near) != 1:
                    return label, near | ({self.of_cell[cell]} if cell in self.of_cell else set())
                return min(near), set()
        exact = {known[cell] for known in (self.of_cell, self.of_label) if cell in known}
        near = self.alike.get(loosely(text), set())
        if is_stored and not self.is_stored and len(near) > 1:
            return cell, near  # Stored as a number, 0417 has lost its zero.
        if exact:
            return min(exact), exact if len(exact) > 1 else set()
        if len(near) == 1 and (self.listed or self._is_respelt(cell, min(near), is_stored)):
            return min(near), set()
        return cell, near

    def _is_respelt(self, cell: str, level: str, is_stored: bool) -> bool:
        """Any label may be a new group's, so there only a spreadsheet's changes count: it drops zeros that pad."""
        if cell in self.left_out or not self.is_group:
            return cell not in self.left_out
        if as_number(level) is None:
            return cell.split() == level.split()
        is_bare = re.fullmatch(r"(0|[1-9]\d*)([.,]0)?", cell) is not None
        return not self.zeros_matter and (is_bare or is_stored or self.is_stored)


def _shape(date: str) -> str:
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", date))
