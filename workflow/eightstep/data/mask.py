"""Stand-ins for the labels and values that could single out a person."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from eightstep.data.categories import as_labels, find_level, is_category
from eightstep.data.syntax import COMPARISONS, CROSSED, Node

HIDDEN = "(hidden)"
_MATCHING = ("==", "!=", "%in%")


def matches(node: Node) -> list[tuple[Node, Node]]:
    """If it picks out rows by their value: the expression that it looks at, with each value."""
    if not node.is_infix(*_MATCHING):
        return []
    left, right = node.parts
    pairs = [(left, option) for option in node.options] if node.value == "%in%" else [(left, right), (right, left)]
    return [(subject, value) for subject, value in pairs if subject.columns and not value.columns]


@dataclass(frozen=True)
class Mask:
    columns: frozenset[str] = frozenset()
    """Identifiers and groups. None of their values is shown."""
    rare: frozenset[tuple[Node, Node]] = frozenset()
    """The `matches` that too few people hold."""
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For the columns behind predictors, a stand-in for each hidden label."""

    def within(self, names: Collection[str]) -> Mask:
        """For work on these columns alone."""
        labels = {name: own for name, own in self.labels.items() if name in names}
        rare = frozenset(pair for pair in self.rare if any(name in names for name in pair[0].columns))
        return Mask(self.columns.intersection(names), rare, labels)

    def stand_in(self, column: str, value: Any) -> str:
        """Empty for a value that may be shown."""
        known = self.labels.get(column, {})
        if known:
            label = value if isinstance(value, str) else as_labels(pd.Series([float(value)]))[0]
            if found := label if label in known else find_level(label, known):
                return known[found]
        return HIDDEN * (column in self.columns)

    def level(self, columns: Sequence[str], label: str) -> str:
        """A level of something that is computed from these columns."""
        if len(columns) > 1 and len(parts := label.split(CROSSED)) > 1:
            owners = [[name] for name in columns] if len(parts) == len(columns) else [columns] * len(parts)
            return CROSSED.join(map(self.level, owners, parts, strict=True))
        return next((self.labels[name][label] for name in columns if label in self.labels.get(name, {})), label)

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        named = [name for name in self.labels if name in frame and is_category(frame[name])]
        return frame.assign(**{name: frame[name].cat.rename_categories(self.labels[name]) for name in named})

    def expression(self, whole: Node) -> Node:
        """It computes the same, but prints hidden values by number, so that different terms keep different names."""
        secrets: set[Node] = set()
        for node in whole.walk():
            sides = [side for pair in matches(node) if pair in self.rare for side in pair]
            is_private = node.is_infix(*COMPARISONS, "%in%") and self.columns.intersection(node.columns)
            secrets.update(
                leaf for side in ([node] if is_private else sides) for leaf in side.walk() if leaf.is_literal
            )
        numbers = {
            leaf: number for number, leaf in enumerate(dict.fromkeys(filter(secrets.__contains__, whole.walk())), 1)
        }

        def masked(node: Node, compared: bool) -> Node:
            if node in numbers and (compared or node.kind == "text"):
                return replace(node, stand_in=f"(hidden {numbers[node]})")
            compared = compared or node.is_infix(*COMPARISONS, "%in%")
            return replace(node, parts=tuple(masked(part, compared) for part in node.parts))

        return masked(whole, False) if secrets else whole


NOTHING_HIDDEN = Mask()
