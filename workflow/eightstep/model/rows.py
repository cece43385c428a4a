"""Rows as arrays, and draws of parameters: the two things that a model combines."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from eightstep.arrays import Array

type Index = slice | Array


def _taken(value: Any, index: Any) -> Any:
    if isinstance(value, dict):
        return {name: item[index] for name, item in value.items()}
    return [item[index] for item in value] if isinstance(value, list) else value[index]


@dataclass(frozen=True)
class Rows:
    """Every array has the rows first. `y` is on the outcome's own scale."""

    position: Array
    y: Array
    trials: Array
    offset: Array
    design: Array
    spread: Array
    group_index: list[Array]
    group_design: list[Array]

    @classmethod
    def of_outcome(cls, y: Array) -> Self:
        nothing = np.empty((len(y), 0))
        return cls(np.arange(len(y)), y, np.ones(len(y)), np.zeros(len(y)), nothing, nothing, [], [])

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Index) -> "Rows":
        return Rows(*(_taken(getattr(self, field.name), index) for field in fields(self)))

    def in_new_groups(self) -> "Rows":
        return replace(self, group_index=[np.full(len(self), -1)] * len(self.group_index))


@dataclass(frozen=True)
class Draws:
    """Every array has the draws last, chain after chain."""

    coefficients: Array
    spread: Array
    auxiliary: dict[str, Array]
    group_factors: list[Array]
    """Per group term, Cholesky factors of the covariance: columns × columns × draws."""
    group_effects: list[Array]
    """Per group term: groups × columns × draws."""

    def __len__(self) -> int:
        return int(self.coefficients.shape[-1])

    def __getitem__(self, index: Index) -> "Draws":
        return Draws(*(_taken(getattr(self, field.name), (..., index)) for field in fields(self)))

    def thinned(self, most: int) -> "Draws":
        return self[evenly(len(self), most)]


def evenly(count: int, most: int) -> Index:
    """At most this many of so many places, evenly spaced."""
    return slice(None) if count <= most else np.linspace(0, count - 1, most).astype(int)


def stable_centre(values: Array, is_sorted: bool = False) -> tuple[Array, Array]:
    """The mean over draws or, where one draw sways it, the median; and whether it is the median."""
    ordered, last = values if is_sorted else np.sort(values, axis=-1), values.shape[-1] - 1
    least, low, median, high, most = (ordered[..., round(share * last)] for share in (0, 0.025, 0.5, 0.975, 1))
    swayed = (most - least) / (last + 1) > max(0.02, 5 / (last + 1)) * (high - low)
    swayed &= high > low
    return np.where(swayed, median, values.mean(axis=-1)), swayed
