"""Tables in which some variables are set to chosen values, and all that is derived from them follows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.shapes import ITSELF, LINE, Shape, added, as_levels, multiplied, shape_of
from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.expressions import evaluate
from eightstep.data.syntax import Node
from eightstep.model.blueprint import Blueprint
from eightstep.model.design import lenient_scope
from eightstep.model.model import Model


@dataclass(frozen=True)
class Lever:
    """What to set so that a variable takes a value: itself, or a parent of which it is a linear function."""

    variable: str
    slope: float = 1.0
    shift: float = 0.0
    decimals: int | None = None

    def position(self, value: Any) -> Any:
        # Rounded, so that 15 years over 50 is not a hair over 65.
        return value if self.decimals is None else np.round(np.multiply(value, self.slope) + self.shift, self.decimals)


class Scenarios:
    """For one model and its rows, whose frame holds every variable of the model's lineage."""

    def __init__(self, model: Model, frame: pd.DataFrame, blueprint: Blueprint) -> None:
        self.model, self.frame, self.blueprint, self.lineage = model, frame, blueprint, blueprint.lineage
        self._levers: dict[str, Lever | None] = {}
        self._shapes: dict[str, Shape] = {}

    @cached_property
    def people(self) -> Array:
        """How many each row stands for."""
        return self.model.response.people(self.frame)

    @cached_property
    def _upstream(self) -> set[str]:
        return self.lineage.ancestors(*self.model.inputs)

    def lever(self, name: str) -> Lever | None:
        """None for a variable that cannot move on its own, such as BMI beside height and weight."""
        if name not in self._levers:
            self._levers[name] = Lever(name) if self.free_sources(name) else self._through_parent(name)
        return self._levers[name]

    def free_sources(self, name: str) -> set[str]:
        """The file's columns that reach the model only through this variable, and so can give it any value."""
        if name not in self._upstream:
            return set()
        return self.lineage.sources(name) - self.lineage.ancestors(*self.model.inputs, without=[name])

    def is_linear_in_parent(self, name: str) -> bool:
        parents = self.lineage.parents(name)
        if len(parents) != 1 or any(self.frame[variable].dtype.kind != "f" for variable in (name, *parents)):
            return False
        return shape_of(self.lineage.steps[name].node, lambda _: ITSELF).is_only("line")

    def _through_parent(self, name: str) -> Lever | None:
        if not self.is_linear_in_parent(name) or not (lever := self.lever(self.lineage.parents(name)[0])):
            return None
        known = self.frame[[name, lever.variable]].dropna()
        if known[name].nunique() < 2:
            return None
        (low, first), (high, last) = known.loc[[known[name].idxmin(), known[name].idxmax()]].to_numpy()
        slope = (last - first) / (high - low)
        return Lever(lever.variable, slope, first - slope * low, 12 - int(np.log10(max(abs(first), abs(last)))))

    def moved(self, name: str) -> str:
        """The variable from which a change in this one spreads."""
        lever = self.lever(name)
        return lever.variable if lever else name

    def follows(self, variable: str, name: str) -> bool:
        return self.moved(name) in self.lineage.ancestors(variable)

    def set(self, frame: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
        levers = {name: lever for name in values if (lever := self.lever(name))}
        positions = {lever.variable: lever.position(values[name]) for name, lever in levers.items()}
        return self.lineage.replay(frame, positions | dict(values))

    def shape(self, name: str) -> Shape:
        """Of everything that decides the mean outcome. Only the linear predictor's fixed part has partners."""
        if name not in self._shapes:
            model, known = self.model, self._shapes_of_variables(name)

            moving = {variable for variable, shape in known.items() if shape.moves}

            def of_terms(terms: Iterable[tuple[Node, ...]]) -> Shape:
                own = (term for term in terms if any(f.kind != "name" or f.value in moving for f in term))
                return added(multiplied([shape_of(factor, known.__getitem__) for factor in term]) for term in own)

            further = [term.written for term in model.deciding[len(model.explaining) :]]
            further += [group.written.varying for group in model.groups]
            varying = of_terms(term for terms in further for term in terms.terms)
            offsets = ((offset.expression,) for offset in model.offsets)
            bends = ((Node("call", "s", own.written.factors[:1]), *own.written.factors[1:]) for own in model.smooths)
            fixed = of_terms([*(term for own in model.explaining for term in own.written.terms), *offsets, *bends])
            self._shapes[name] = added([fixed, replace(varying, partners=frozenset())])
        return self._shapes[name]

    def _shapes_of_variables(self, name: str) -> dict[str, Shape]:
        known = {str(other): Shape(others=frozenset([str(other)])) for other in self.frame}
        given = {self.moved(name): LINE} | {name: ITSELF}
        known |= given
        for variable, step in self.lineage.steps.items():
            if variable not in given and any(known[parent].moves for parent in step.parents.values()):
                parents = {used: known[parent] for used, parent in step.parents.items()}
                known[variable] = shape_of(step.node, parents.__getitem__, variable)
                if is_category(self.frame[variable]):
                    known[variable] = as_levels(known[variable], (None, Node("name", variable)))
        return known

    def switches_at(self, name: str, values: Any) -> Array:
        """For each of these values, a row that numbers the state of each switch."""
        probe = self.set(self.frame.iloc[np.zeros(len(values), int)].reset_index(drop=True), {name: values})
        states = [
            pd.factorize(evaluate(node, self.lineage.steps[owner].scope(probe) if owner else lenient_scope(probe, {})))[
                0
            ]
            for owner, node in self.shape(name).switches
        ]
        return np.array(states, int).reshape(-1, len(values)).T

    def possible(self, frame: pd.DataFrame, names: Iterable[str]) -> Array:
        """Which rows of a scenario that sets these variables the model can predict."""
        model, moved = self.model, {self.moved(name) for name in names}
        return model.can_compute(frame, {name for own in moved for name in self.lineage.following(own, model.inputs)})
