"""Which variables behind a model can be imputed, and which rows that keeps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Candidate
from eightstep.data.categories import is_category
from eightstep.data.lineage import Lineage
from eightstep.data.syntax import AS_LEVELS, Node
from eightstep.model.building import formula_columns
from eightstep.model.formula import parse_formula, parse_zeros, spread_syntax

MOST_LEVELS = 30


@dataclass(frozen=True)
class Reach:
    columns: list[str]
    """The model's own."""
    lineage: Lineage
    """Of those. A derive that tests for blanks, or makes them, counts as a source: it is imputed as it comes out."""
    imputable: list[str]
    """The sources of predictors. Not those of the outcome, the groups or anything else that defines a row."""
    groupings: list[tuple[str, ...]]
    as_levels: set[str]
    tested: set[str]
    """Those that a formula has inside is_missing()."""

    @classmethod
    def of(cls, candidate: Candidate, lineage: Lineage, frame: pd.DataFrame) -> Reach:
        formula, columns = parse_formula(str(candidate.formula)), formula_columns(candidate)
        parts = [formula, *([parse_zeros(candidate.zeros, formula)] if candidate.zeros else [])]
        groupings = list(dict.fromkeys(group.factors for part in parts for group in part.groups))
        written = [formula.right, *map(spread_syntax, candidate.further_terms.values())]
        predictors = {name for node in written for name in node.columns}
        defining = {formula.outcome, *formula.left.columns, *set(columns).difference(predictors)}
        defining |= {name for own in (*groupings, *(node.columns for node in formula.offsets)) for name in own}
        defining |= {own.visit for own in [candidate.repeated] if own} | {candidate.trials or "", candidate.se or ""}

        columns = list(dict.fromkeys([formula.outcome, *columns]))
        lineage_of_all = without_tests_for_blanks(lineage)
        plain = Lineage(
            {name: own for name, own in lineage_of_all.steps.items() if name in lineage_of_all.ancestors(*columns)}
        )
        free = sorted(plain.sources(*predictors) - lineage.ancestors(*defining))
        calls = [node for whole in written for node in whole.walk()]
        return cls(
            columns,
            plain,
            [name for name in free if can_be_imputed(frame[name])],
            groupings,
            {name for node in calls if node.is_call(*AS_LEVELS) for name in node.columns},
            plain.sources(*(name for node in calls if node.is_call("is_missing") for name in node.columns)),
        )

    def gaps_in(self, frame: pd.DataFrame, source: str) -> Array:
        """The rows in which its blank leaves a column of the model blank."""
        made = list(self.lineage.following(source, self.columns))
        return (frame[source].isna() & frame[made].isna().any(axis=1)).to_numpy()

    def lost(self, frame: pd.DataFrame) -> Array:
        """The rows that imputation cannot complete."""
        others = self.lineage.sources(*self.columns).difference(self.imputable)
        return np.any([self.gaps_in(frame, name) for name in others], axis=0)


def without_tests_for_blanks(lineage: Lineage) -> Lineage:
    return Lineage(
        {name: step for name, step in lineage.steps.items() if not any(map(_minds_blanks, step.node.walk()))}
    )


def _minds_blanks(node: Node) -> bool:
    return node.kind == "missing" or node.is_call("is_missing")


def can_be_imputed(values: pd.Series) -> bool:
    return values.nunique() <= MOST_LEVELS if is_category(values) else values.dtype.kind == "f"
