"""A known part of the linear predictor."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from eightstep.arrays import Array
from eightstep.data.expressions import Scope, evaluate, numbers
from eightstep.data.syntax import Node
from eightstep.model.design import lenient_scope
from eightstep.model.family import Parameter
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import Term


@dataclass(frozen=True)
class Offset(Term):
    expression: Node
    learned: dict[str, Any]

    @classmethod
    def learn(cls, name: str, parameter: Parameter, expression: Node, frame: pd.DataFrame) -> Offset:
        offset = cls(name, parameter, [], expression, {})
        offset.matrix(frame)  # Fills in what it learns.
        return offset

    @property
    def columns(self) -> list[str]:
        return self.expression.columns

    def matrix(self, frame: pd.DataFrame) -> Array:
        return numbers(self.expression, Scope.of(frame, self.learned)).to_numpy()[:, None]

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        return evaluate(self.expression, lenient_scope(frame, self.learned)).notna().to_numpy()

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        return rows.designs[self.name]
