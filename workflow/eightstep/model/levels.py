"""An outcome that is one of several levels, and what the families of such outcomes share."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import as_labels, is_category, to_category
from eightstep.data.identifiers import is_identifier
from eightstep.data.missing import NO_ANSWER
from eightstep.data.yaml_text import flow_map
from eightstep.errors import UserError, listing
from eightstep.model.blueprint import Blueprint
from eightstep.model.family import Family, Values
from eightstep.model.response import Response, as_numbers, refuse_flat
from eightstep.model.rows import Rows


class LevelFamily(Family):
    discrete = True
    is_joint = True
    has_levels = True
    takes_cases = True
    ratio_name = "ratio of probabilities"
    is_ordered: bool
    most_levels: int
    values = np.arange(1.0, 4)
    """What y is at each level."""

    def of_levels(self, levels: Levels) -> Self:
        other = copy(self)
        other.values = np.array(levels.values)
        return other

    def codes(self, y: Array) -> Array:
        return np.searchsorted(self.values, y)

    def counts(self, y: Array) -> Array:
        return np.bincount(self.codes(y), minlength=len(self.values))

    @abstractmethod
    def probabilities(self, at: Values, variance: Any = 0.0) -> Iterator[Array]:
        """Level by level, since hundreds of arrays would not fit at once. They are averaged over unseen groups."""

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        pairs = zip(self.values, self.probabilities(at, variance), strict=True)
        return sum((value * share for value, share in pairs), np.zeros(at.eta.shape))


@dataclass(frozen=True)
class Levels(Response):
    values: tuple[float, ...] = ()
    """The levels themselves if those are rising numbers, and otherwise their ranks."""
    is_ordered: bool = False
    are_numbers: bool = False

    @classmethod
    def learn(cls, column: pd.Series, family: LevelFamily, blueprint: Blueprint) -> Levels:
        name = str(column.name)
        refuse_flat(column)
        used = list(to_category(_rounded(column)).cat.categories)
        labels = list(blueprint.outcome_order or used)
        if is_category(column) and name not in blueprint.declared:
            _check_undeclared(column, used, family, bool(blueprint.outcome_order))
        if len(labels) < 3:
            raise UserError(f"the outcome '{name}' has two levels, which needs family: bernoulli, not {family.name}")
        if len(labels) > family.most_levels:
            raise UserError(
                f"the outcome '{name}' has {len(labels):,} levels, and the {family.name} family takes up to "
                f"{family.most_levels}. Round it or merge levels in data.derive."
            )
        numbers = as_numbers(labels) if family.is_ordered else None
        if numbers is None or not (np.diff(numbers) > 0).all():
            return cls(
                name, levels=tuple(labels), values=tuple(np.arange(1.0, len(labels) + 1)), is_ordered=family.is_ordered
            )
        return cls(name, levels=tuple(labels), values=tuple(numbers), is_ordered=True, are_numbers=True)

    @property
    def is_amount(self) -> bool:
        return self.are_numbers

    def rows(self, frame: pd.DataFrame) -> Rows:
        if self.outcome not in frame:
            return super().rows(frame)
        codes = pd.Index(self.levels).get_indexer(as_labels(_rounded(frame[self.outcome])))
        return Rows.of_outcome(np.take(self.values, codes))


def _rounded(column: pd.Series) -> pd.Series:
    """So that 0.1 + 0.2 is the level 0.3."""
    return column if is_category(column) else column.map({own: float(f"{own:.12g}") for own in column.unique()})


def _check_undeclared(column: pd.Series, levels: list[str], family: LevelFamily, has_order: bool) -> None:
    name = str(column.name)
    if is_identifier(name, len(levels), len(column)) and len(levels) > 12:
        raise UserError(
            f"the outcome '{name}' looks like an identifier: {len(levels):,} levels in {len(column):,} rows"
        )
    if family.is_ordered and not has_order and len(levels) > 2:
        raise UserError(
            f"the outcome '{name}' has no declared order. List its levels from the lowest to the highest: "
            f"put data.levels: {flow_map({name: levels})} in their true order."
        )
    if family.is_ordered and (apart := [level for level in levels if re.fullmatch(NO_ANSWER, level, re.IGNORECASE)]):
        raise UserError(
            f"the outcome '{name}' has {listing(apart)} among its ordered levels. List that in data.missing or, if it "
            "has a place in the order, list all levels in data.levels."
        )
