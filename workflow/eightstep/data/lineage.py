"""How columns are made from the file's own, so that a change to one can be replayed through data.derive."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from eightstep.data.categories import as_labels, is_category, recoded, to_category
from eightstep.data.columns import level_codes
from eightstep.data.expressions import Scope, evaluate
from eightstep.data.syntax import Node, is_date_call, parse, with_dates_as_columns
from eightstep.data.table import Table

OVERWRITTEN = " (as in the file)"
"""Ends the name of a file's column whose own name data.derive has taken."""


@dataclass(frozen=True)
class Step:
    """One entry of data.derive. `parents` has the variable behind each name in its expression."""

    node: Node
    parents: dict[str, str]
    codes: dict[str, dict[str, str]]
    learned: dict[str, Any]

    def scope(self, frame: pd.DataFrame) -> Scope:
        """What cannot be computed is left missing, since a scenario's rows are not the user's to mend."""
        return Scope(
            lambda name: frame[self.parents[name]],
            frame.index,
            self.learned,
            lambda name: self.codes.get(name, {}),
            active=False,
        )


@dataclass(frozen=True)
class Lineage:
    """A variable is a column of the file, a derived one, or a function of dates. `steps` are in their order."""

    steps: dict[str, Step]

    @classmethod
    def of(cls, table: Table, names: Iterable[str]) -> tuple[Lineage, pd.DataFrame]:
        """The lineage of these columns, and a frame of them with all that they are made from."""
        order, steps = list(table.settings.derive), {}
        columns = {name: table.column(name) for name in names}
        for place, name in reversed(list(enumerate(order))):
            if name in columns:
                node = with_dates_as_columns(parse(table.settings.derive[name]))
                parents = {used: used + OVERWRITTEN * (used in order[place:]) for used in node.columns}
                columns |= {parent: table.column(used, order[:place]) for used, parent in parents.items()}
                codes = {used: level_codes(table.settings, used) for used in (name, *parents)}
                steps[name] = Step(node, parents, codes, table.learned_by(name))
        return cls(dict(reversed(steps.items()))), pd.DataFrame(columns, table.grid.cells.index)

    def parents(self, name: str) -> list[str]:
        return list(self.steps[name].parents.values()) if name in self.steps else []

    def ancestors(self, *names: str, without: Collection[str] = ()) -> set[str]:
        """These variables and all that they are made from, by paths that avoid those in `without`."""
        found = set(names).difference(without)
        for name in reversed(self.steps):
            if name in found:
                found.update(parent for parent in self.parents(name) if parent not in without)
        return found

    def following(self, variable: str, among: Iterable[str]) -> set[str]:
        return {name for name in among if variable in self.ancestors(name)}

    def sources(self, *names: str) -> set[str]:
        return self.ancestors(*names) - set(self.steps)

    def replay(self, frame: pd.DataFrame, values: Mapping[str, Any]) -> pd.DataFrame:
        """The frame with these values set, and every other variable that is made from them made again."""
        changed, frame = set(values), frame.copy(deep=False)
        for name, value in values.items():
            frame[name] = pd.Series(value, frame.index, dtype=frame[name].dtype)
        for name, step in self.steps.items():
            if name not in values and changed.intersection(step.parents.values()):
                result = evaluate(step.node, step.scope(frame))
                if is_category(frame[name]):
                    result = _with_levels(result.rename(name), frame[name], step.codes[name])
                frame[name] = result
                changed.add(name)
        return frame


def is_nameable(variable: str) -> bool:
    """Whether it is a column that the user knows by this name."""
    return not variable.endswith(OVERWRITTEN) and not is_date_call(variable)


def _with_levels(values: pd.Series, before: pd.Series, codes: Mapping[str, str]) -> pd.Series:
    values = recoded(as_labels(values), codes) if codes else to_category(values)
    return values.cat.set_categories(before.cat.categories)
