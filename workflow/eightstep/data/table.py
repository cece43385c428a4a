"""A file's columns with data.derive, data.levels and data.where applied. Only columns in use are read."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import as_labels, is_category, recoded, to_category
from eightstep.data.columns import level_codes, read_column
from eightstep.data.expressions import Scope, condition, evaluate
from eightstep.data.grid import Grid, unknown_column
from eightstep.data.syntax import is_date_call, parse
from eightstep.errors import UserError, located


class Table:
    def __init__(
        self, grid: Grid, settings: Data, labels_only: Collection[str] = (), learned: dict[str, Any] | None = None
    ) -> None:
        self.grid, self.settings, self.labels_only = grid, settings, labels_only
        self.learned = {} if learned is None else learned
        self.names = list(dict.fromkeys([*grid.cells.columns, *settings.derive]))
        self._read: dict[tuple[str, bool], pd.Series] = {}
        self._check_missing_codes()

    def _check_missing_codes(self) -> None:
        for name, codes in self.settings.missing.items() if isinstance(self.settings.missing, dict) else ():
            if self.settings.stack and name in self.settings.stack.columns:
                continue
            if name not in self.names and not is_date_call(name):
                raise UserError(f"data.missing: {unknown_column(name, self.names)}")
            if codes and name not in self.grid.cells:
                raise UserError(
                    f"data.missing: '{name}' is derived. List the codes of the columns that it is made from."
                )

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name) for name in names}, self.grid.cells.index)

    def column(self, name: str, derived: Collection[str] | None = None) -> pd.Series:
        """`derived` are the entries of data.derive in sight: each sees only those above it."""
        is_derived = name in (self.settings.derive if derived is None else derived)
        if name not in self.names and is_date_call(name):
            return evaluate(parse(name), self.scope(derived)).rename(name)
        if not is_derived and name not in self.grid.cells:
            if name in self.settings.derive:
                raise UserError(f"'{name}' is used before it is derived. Move it up in data.derive.")
            raise unknown_column(name, self.names)
        if (name, is_derived) not in self._read:
            self._read[name, is_derived] = self._derive(name) if is_derived else self._from_file(name)
        return self._read[name, is_derived]

    def _from_file(self, name: str) -> pd.Series:
        return read_column(self.grid, name, self.settings, name in self.labels_only)

    def order_of(self, name: str) -> tuple[str, ...]:
        """A category's levels, if data.levels or the file orders them.

        Unasked, programs store levels as they come, and number value labels by the alphabet.
        """
        if not is_category(values := self.column(name)):
            return ()
        if name in self.settings.levels:
            return tuple(values.cat.categories)
        used, grid = list(values.cat.remove_unused_categories().cat.categories), self.grid
        alphabets = sorted(used), sorted(used, key=str.casefold), list(to_category(pd.Series(used)).cat.categories)
        is_stored = name in grid.ordered or (name in grid.value_labels and used not in alphabets)
        return tuple(used) if is_stored and name not in self.settings.derive else ()

    def filtered(self) -> Table:
        """Columns are read anew from the kept rows, so that a fault in a row left out does no harm."""
        if not self.settings.where:
            return self
        with located("data.where"):
            keep = condition(parse(self.settings.where), self.scope()).fillna(False).astype(bool)
            if not keep.any():
                raise UserError(f"no rows are left: none has {self.settings.where}")
        return Table(self.grid.keep(keep), self.settings, self.labels_only)

    def scope(self, derived: Collection[str] | None = None) -> Scope:
        return Scope(
            lambda name: self.column(name, derived),
            self.grid.cells.index,
            self.learned,
            lambda name: level_codes(self.settings, name),
        )

    def learned_by(self, name: str) -> dict[str, Any]:
        """Each derive has its own memory: scale(age) is another thing once age has been overwritten."""
        return self.learned.setdefault(f"data.derive.{name}", {})

    def _derive(self, name: str) -> pd.Series:
        order = list(self.settings.derive)
        with located(f"data.derive.{name}"):
            scope = replace(self.scope(order[: order.index(name)]), learned=self.learned_by(name))
            values = evaluate(parse(self.settings.derive[name]), scope).rename(name)
        if codes := level_codes(self.settings, name):
            return recoded(as_labels(values), codes)
        return to_category(values) if values.dtype.kind == "b" else values
