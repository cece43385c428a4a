"""The coefficients of a categorical outcome: a set for each level but the reference."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import linalg

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.limits import MAX_DESIGN_COLUMNS
from eightstep.model.family import Parameter
from eightstep.model.formula import Terms
from eightstep.model.priors import PriorChooser, independent
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.fixed import Fixed


@dataclass(frozen=True)
class ByLevel(Fixed):
    """Default priors correlate by a half between levels, as differences from any one of independent values do."""

    levels: tuple[Parameter, ...]
    """The reference is the last."""

    @classmethod
    def of_levels(
        cls, levels: tuple[Parameter, ...], written: Terms, frame: pd.DataFrame, people: Array, chooser: PriorChooser
    ) -> ByLevel:
        first = Fixed.learn(levels[0], written, frame, people, chooser)
        if (count := len(first.priors) * len(levels[1:])) > MAX_DESIGN_COLUMNS:
            raise UserError(f"its levels need {count:,} coefficients, and the limit is {MAX_DESIGN_COLUMNS:,}")
        found = (chooser.coefficients(own, first.design, first.centring, is_main=True) for own in levels[:-1])
        priors, targets, are_tied = zip(*found, strict=True)
        ties = np.eye(count)
        for column, is_tied in enumerate(np.transpose(are_tied)):
            own = column + len(first.priors) * np.flatnonzero(is_tied)
            ties[np.ix_(own, own)] = independent((np.eye(len(own)) + 1) / 2)
        joint = ties @ linalg.block_diag(*targets)
        return cls(
            first.name, levels[0], [*chain(*priors)], written, first.design, first.centring, first.kept, joint, levels
        )

    @property
    def predictors(self) -> list[str]:
        return [own.name for own in self.levels]

    @property
    def prefixes(self) -> list[str]:
        return [own.prefix for own in self.levels[:-1]]

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        """Levels × rows × draws, without the reference."""
        return rows.designs[self.name] @ draws[self.name].reshape(len(self.prefixes), -1, len(draws))

    def contributions(self, rows: Rows, draws: Draws) -> dict[str, Array]:
        parts = self.contribution(rows, draws)
        return dict(zip(self.predictors, [*parts, np.zeros(parts.shape[1:])], strict=True))
