"""Digests of facts, taken from all that they hold, so that no fingerprint has to list what matters."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from eightstep.runtime.code import code_digest
from eightstep.runtime.fingerprints import digest
from eightstep.steps.facts import Columns


def _of_bytes(values: np.ndarray[Any, Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def _of_values(values: pd.Series | pd.Index) -> list[object]:
    """Of the values and the order of levels, not of how a file spelt them."""
    hashed = pd.util.hash_pandas_object(values, index=False).to_numpy()
    return [values.name, values.dtype.kind, _of_bytes(hashed), list(map(str, getattr(values.dtype, "categories", [])))]


class Digests:
    """A pickle would not do: its bytes depend on the order of sets, and on which objects happen to be shared."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table
        self._columns: dict[bytes, dict[str, object]] = {}
        self._known: dict[int, tuple[object, str]] = {}

    def of(self, value: object) -> str:
        if id(value) not in self._known:
            self._known[id(value)] = value, digest(self._plain(value))  # Holding the value keeps its id from reuse.
        return self._known[id(value)][1]

    def _plain(self, value: Any) -> object:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list() | tuple():
                return [self._plain(item) for item in value]
            case set() | frozenset():
                return sorted(map(self.of, value))
            case Mapping():
                return [self._plain(pair) for pair in value.items()]
            case np.ndarray() if value.dtype.kind != "O":
                return [value.dtype.str, value.shape, _of_bytes(value)]
            case Columns():
                return self._of_columns(value)
            case pd.Series() if isinstance(value.index, pd.MultiIndex):
                return self._plain(value.rename("").reset_index())
            case pd.Series() | pd.Index():
                return [_of_values(value), _of_values(value.index) if isinstance(value, pd.Series) else None]
            case pd.DataFrame():
                return [_of_values(value.index), *(_of_values(column) for _, column in value.items())]
            case bytes() | range() | slice() | np.generic():
                return repr(value)
        if hasattr(value, "__qualname__"):  # A class or a function. Its methods are part of what a job is told.
            return [value.__qualname__, code_digest(value.__module__ or "")]
        return [self.of(type(value)), self._plain(_contents(value))]

    def _of_columns(self, part: Columns) -> list[object]:
        """Models mostly share their rows, and each column is then read once."""
        known = self._columns.setdefault(part.kept.tobytes(), {})
        for name, values in (
            Columns([name for name in part.names if name not in known], part.kept).of(self._table).items()
        ):
            known[str(name)] = _of_values(values)
        numbers = _of_values(self._table.index[part.kept]) if part.is_numbered else int(part.kept.sum())
        return [numbers, *(known[name] for name in part.names)]


def _contents(value: Any) -> object:
    if isinstance(value, BaseModel):
        return dict(value), value.model_fields_set
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    return [part for part in value.__reduce_ex__(2) if not hasattr(part, "__next__")]
