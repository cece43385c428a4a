"""Tables in which some predictors are set to chosen values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import as_labels, find_level, is_category, recoded, to_category
from eightstep.data.columns import level_codes
from eightstep.data.expressions import Scope, evaluate
from eightstep.data.numbers import as_number
from eightstep.data.syntax import Node, parse
from eightstep.errors import UserError, listing
from eightstep.model.regression import Regression


@dataclass(frozen=True)
class Followers:
    """Derived predictors made only from the model's other predictors: age squared cannot stay put while age moves."""

    expressions: dict[str, Node]
    codes: dict[str, dict[str, str]]
    learned: dict[str, Any]

    @classmethod
    def of(cls, predictors: list[str], data: Data, learned: dict[str, Any]) -> "Followers":
        def inlined(node: Node, earlier: Mapping[str, Node]) -> Node:
            if node.kind == "name" and node.value not in predictors and node.value in earlier:
                return Node("brackets", parts=(earlier[node.value],))
            return Node(node.kind, node.value, tuple(inlined(part, earlier) for part in node.parts))

        derived: dict[str, Node] = {}
        for name, source in data.derive.items():
            derived[name] = inlined(parse(source), derived)
        expressions = {
            name: node
            for name, node in derived.items()
            if name in predictors and set(node.columns) <= set(predictors) - {name}
        }
        codes = {name: level_codes(data, name) for name in predictors if expressions}
        return cls(expressions, codes, learned if expressions else {})

    def scenario(self, frame: pd.DataFrame, values: Mapping[str, Any]) -> tuple[pd.DataFrame, set[str]]:
        """The frame with these values set, and the names of all columns that changed."""
        changed, frame = set(values), frame.copy(deep=False)
        for name, value in values.items():
            frame[name] = pd.Series(value, frame.index, dtype=frame[name].dtype)
        for name, node in self.expressions.items():
            if name not in values and changed & set(node.columns):
                result = evaluate(
                    node, Scope(frame.__getitem__, frame.index, self.learned, lambda name: self.codes.get(name, {}))
                )
                frame[name] = recoded(as_labels(result), self.codes[name]) if self.codes[name] else result
                changed.add(name)
        return frame, changed


def distinct_values(model: Regression, values: pd.Series, most: int = 2) -> list[Any] | None:
    """A category's levels, or the values of a number that has few or that the formula treats as levels."""
    if is_category(values):
        return list(values.cat.categories)
    as_levels = any(
        factor.is_call("C", "factor") and factor.columns == [values.name]
        for part in model.linear_parts
        for factor in part.design.levels
    )
    found = pd.unique(values.to_numpy()[:1000])
    return sorted(values.unique()) if as_levels or (len(found) <= most and values.nunique() <= most) else None


def shown(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def typical_row(model: Regression, frame: pd.DataFrame) -> dict[str, Any]:
    """Numbers at their means, and levels at the commonest."""
    return {
        name: frame[name].mode().iloc[0]
        if name == model.trials or distinct_values(model, frame[name])
        else float(frame[name].mean())
        for name in model.inputs
    }


def typed_value(values: pd.Series, text: str, codes: Mapping[str, str]) -> Any:
    """A value from the config as the column holds it."""
    if not is_category(values):
        number = as_number(text)
        if number is None or not np.isfinite(number):
            raise UserError(f"'{values.name}' is a number, and '{text}' is not")
        return number
    levels = list(to_category(values).cat.categories)
    level = find_level(text, levels) or find_level(codes.get(find_level(text, codes) or "", ""), levels)
    if level is None:
        raise UserError(f"'{values.name}' has no level '{text}'. Its levels are {listing(levels)}.")
    return level
