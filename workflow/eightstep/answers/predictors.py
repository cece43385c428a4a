"""Which variables the answers are about, and the values of each that are worth comparing."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.identifiers import is_identifier
from eightstep.data.lineage import is_nameable
from eightstep.data.syntax import AS_LEVELS
from eightstep.wording import joined


def predictors_behind(scenarios: Scenarios, names: Iterable[str]) -> list[str]:
    """The variables to ask about in place of these columns: age for age squared, and one name for each quantity."""
    found = [variable for name in names for variable in _behind(scenarios, name)]
    by_lever: dict[str, str] = {}
    for variable in [*(name for name in scenarios.model.inputs if name in _behind(scenarios, name)), *found]:
        by_lever.setdefault(scenarios.moved(variable), variable)
    return list(dict.fromkeys(by_lever[scenarios.moved(variable)] for variable in found))


def _behind(scenarios: Scenarios, name: str) -> list[str]:
    values, parents = scenarios.frame[name], scenarios.lineage.parents(name)
    if not parents:
        is_label = is_category(values) and is_identifier(name, len(values.cat.categories), len(values))
        askable = name in scenarios.model.inputs or not (is_label or values.dtype.kind == "M" or values.nunique() < 2)
        return [name] * askable
    if scenarios.lever(name) and not _is_transformation(scenarios, name):
        return [name]
    return [variable for parent in parents for variable in _behind(scenarios, parent)]


def _is_transformation(scenarios: Scenarios, name: str) -> bool:
    """Whether a derived number only bends another, as log(dose) does, and is no quantity in its own right."""
    (parent, *more), frame = scenarios.lineage.parents(name), scenarios.frame
    if more or not is_nameable(parent) or frame[name].dtype.kind != "f" or frame[parent].dtype.kind != "f":
        return False
    is_rounded = scenarios.lineage.steps[name].node.is_call("floor", "round")
    is_quantity = is_rounded or name in scenarios.blueprint.measured or frame[name].nunique() <= 2
    return not (is_quantity or scenarios.is_linear_in_parent(name) or frame[parent].hasnans)


def why_not_alone(scenarios: Scenarios, name: str) -> str:
    own = predictors_behind(scenarios, scenarios.model.fixed_columns)
    sources = joined([other for other in own if scenarios.follows(name, other)] or scenarios.lineage.parents(name))
    return f"{name} has no effect of its own: it is made from {sources}, and cannot change alone"


def distinct_values(scenarios: Scenarios, name: str, most: int = 2) -> list[Any] | None:
    """A category's levels, or the values of a number that has few or that the formula treats as levels."""
    values = scenarios.frame[name].dropna()
    if is_category(values):
        return list(values.cat.remove_unused_categories().cat.categories)
    as_levels = any(
        node.is_call(*AS_LEVELS) and node.parts[0].kind == "name" for _, node in scenarios.shape(name).switches
    )
    found = pd.unique(values.to_numpy()[:1000])
    return sorted(values.unique()) if as_levels or (len(found) <= most and values.nunique() <= most) else None


def stretches(scenarios: Scenarios, name: str) -> list[tuple[tuple[int, ...], Array]]:
    """A variable's values in order, split wherever a switch changes, each part after the switches' states."""
    values = np.array(distinct_values(scenarios, name) or np.unique(scenarios.frame[name].dropna()))
    states = scenarios.switches_at(name, values)
    starts = np.flatnonzero((states[1:] != states[:-1]).any(axis=1)) + 1
    return [(tuple(state), part) for state, part in zip(states[[0, *starts]], np.split(values, starts), strict=True)]


def quartiles(scenarios: Scenarios, name: str, among: Array | None = None) -> list[float]:
    """Of the people, as round numbers. Where most share one value, the outer two lie farther out."""
    values = scenarios.frame[name].to_numpy()
    kept = ~np.isnan(values) if among is None else (values >= among[0]) & (values <= among[-1])
    values, people = values[kept], scenarios.people[kept]
    for share in (0.25, 0.1, 0.025, 0):
        found = np.quantile(values, [share, 0.5, 1 - share], method="inverted_cdf", weights=people)
        if found[0] < found[2]:
            break
    return [rounded(scenarios, name, value, found[2] - found[0]) for value in found]


def rounded(scenarios: Scenarios, name: str, value: float, scale: float) -> float:
    """An observed value to two digits of the scale, or to as many as keep it inside the data and its stretch."""
    first = 1 - math.floor(math.log10(scale)) if scale > 0 else 15
    options = np.array([*(round(float(value), first + more) for more in range(10)), value])
    states, values = scenarios.switches_at(name, options), scenarios.frame[name]
    alike = (states == states[-1]).all(axis=1) & (options >= values.min()) & (options <= values.max())
    return float(options[alike][0])
