"""Effects that vary between groups, as in (1 + x | g)."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eightstep.arrays import Array
from eightstep.data.categories import as_labels
from eightstep.errors import UserError
from eightstep.limits import MAX_GROUP_EFFECTS
from eightstep.model.design import Design
from eightstep.model.family import Parameter
from eightstep.model.formula import GroupTerm
from eightstep.model.priors import AT_AVERAGES, PriorChooser
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.pooled import Pooled


@dataclass(frozen=True)
class Group(Pooled):
    """Correlated slopes are centred, so that origins do not matter, unless the intercepts' sd has a written prior."""

    written: GroupTerm
    design: Design
    levels: pd.Index
    means: Array

    @classmethod
    def learn(
        cls,
        name: str,
        parameter: Parameter,
        written: GroupTerm,
        frame: pd.DataFrame,
        people: Array,
        chooser: PriorChooser,
    ) -> Group:
        design = Design.learn(written.varying, frame, people, chooser.blueprint.mask)
        levels = pd.Index(group_labels(frame, written.factors).unique())
        if len(levels) < 2:
            raise UserError(f"'{written.label}' has only one group")
        if len(levels) * len(design.names) > MAX_GROUP_EFFECTS:
            raise UserError(
                f"'{written.label}' needs more than {MAX_GROUP_EFFECTS:,} group effects, which is the limit"
            )
        matrix = design.matrix(frame)
        centres = np.average(matrix, axis=0, weights=people)
        scales = np.sqrt(np.average((matrix - centres) ** 2, axis=0, weights=people))
        scales[np.ptp(matrix, axis=0) == 0] = 1
        sds = [
            chooser.group_sd(
                f"sd({parameter.prefix}{design.names[column]}|{written.label})",
                f"sd({parameter.prefix}{design.unmasked_names[column]}|{written.label})",
                scales[column],
                tuple(factor.label for factor in coded.factors if factor not in design.levels),
            )
            for coded in design.terms
            for column in coded.columns
        ]
        correlation = chooser.correlation(written.label) if written.correlated and len(sds) > 1 else None
        means = np.zeros(len(sds))
        if correlation and written.varying.intercept and not sds[0].key:
            means[1:] = centres[1:]
            sds[0], correlation = (replace(prior, applies=AT_AVERAGES) for prior in (sds[0], correlation))
        elif written.varying.intercept and sds[0].key:
            slopes = tuple(dict.fromkeys(name for prior in sds for name in prior.per))
            where = "where " + " and ".join(f"{name} is 0" for name in slopes) if slopes else ""
            sds[0] = replace(sds[0], applies=where, at_zero_of=slopes)
        return cls(name, parameter, [*sds, *filter(None, [correlation])], written, design, levels, means)

    @property
    def label(self) -> str:
        return self.written.label

    @property
    def columns(self) -> list[str]:
        return self.written.varying.columns

    @property
    def size(self) -> int:
        return len(self.means)

    @property
    def count(self) -> int:
        return len(self.levels)

    @property
    def effect_name(self) -> str:
        return f"{self.parameter.prefix}group effect {{}} in ({' + '.join(self.design.names)} | {self.label})"

    @property
    def names(self) -> list[str]:
        """Of its columns, as they are reported."""
        return [self.parameter.prefix + name for name in self.design.names]

    @property
    def correlation_names(self) -> list[str]:
        pairs = combinations(self.names, 2) if self.lkj_eta else ()
        return [f"cor({first},{second}|{self.label})" for first, second in pairs]

    @property
    def to_reported(self) -> Array:
        shift = np.eye(self.size)
        shift[0] -= self.means
        return shift

    def matrix(self, frame: pd.DataFrame) -> Array:
        return self.design.matrix(frame) - self.means

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        return self.design.can_compute(frame, changed)

    def members(self, frame: pd.DataFrame) -> Array:
        """Each row's group, or -1 for one that the model has not seen."""
        if any(factor not in frame for factor in self.written.factors):
            return np.full(len(frame), -1)
        return self.levels.get_indexer(pd.Index(group_labels(frame, self.written.factors)))

    def effect_matrix(self, rows: Rows) -> sparse.csr_array:
        places, shape = (np.arange(len(rows)), rows.members[self.name]), (len(rows), self.count)
        return sparse.hstack(
            [sparse.csr_array((own, places), shape) for own in rows.designs[self.name].T], format="csr"
        )

    def contribution(self, rows: Rows, draws: Draws) -> Any:
        """0 for a row in an unseen group."""
        members, design = rows.members[self.name], rows.designs[self.name]
        if not (known := members >= 0).any():
            return 0.0
        total = (design[:, 0] * known)[:, None] * draws[self.name][members, 0]
        for column in range(1, self.size):
            total += (design[:, column] * known)[:, None] * draws[self.name][members, column]
        return total

    def unseen_variance(self, rows: Rows, draws: Draws) -> Any:
        """Of what it adds to each row in an unseen group; 0 for the others."""
        if not (unseen := rows.members[self.name] < 0).any():
            return 0.0
        design, factor = rows.designs[self.name] * unseen[:, None], draws[self.factor_name]
        return sum((design @ factor[:, column]) ** 2 for column in range(self.size))

    def reported(self, draws: Draws) -> dict[str, Array]:
        shifted = self.to_reported @ np.moveaxis(draws[self.factor_name], -1, 0)
        covariance = shifted @ shifted.swapaxes(1, 2)
        sds = np.sqrt(np.einsum("sii->is", covariance))
        values = {prior.parameter: sd for prior, sd in zip(self.sd_priors, sds, strict=True)}
        for name, (i, j) in zip(self.correlation_names, combinations(range(self.size), 2), strict=False):
            values[name] = covariance[:, i, j] / (sds[i] * sds[j])
        return values


def group_labels(frame: pd.DataFrame, factors: tuple[str, ...]) -> pd.Series:
    labels = as_labels(frame[factors[0]])
    for factor in factors[1:]:
        labels = labels + ":" + as_labels(frame[factor])
    return labels
