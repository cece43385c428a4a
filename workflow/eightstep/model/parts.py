"""The parts of a linear predictor, each with its priors: population coefficients and group effects."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import as_labels
from eightstep.errors import UserError
from eightstep.limits import MAX_GROUP_EFFECTS
from eightstep.model.centring import Centring
from eightstep.model.design import Design
from eightstep.model.formula import GroupTerm, Terms
from eightstep.model.priors import AT_AVERAGES, Prior, PriorChooser


@dataclass(frozen=True)
class LinearPart:
    """Its coefficients are kept in the centred basis. The spread leaves its intercept to sigma, hence `kept`."""

    design: Design
    centring: Centring
    kept: slice
    priors: list[Prior]
    prior_targets: Array

    @classmethod
    def learn(
        cls, terms: Terms, frame: pd.DataFrame, people: Array, chooser: PriorChooser, spread: bool = False
    ) -> "LinearPart":
        design = Design.learn(terms, frame, people, chooser.blueprint.mask)
        centring = Centring.learn(design, design.matrix(frame), people, chooser.blueprint.lineage, chooser.by_cell)
        priors, targets = chooser.coefficients(design, centring, 0.0 if spread else chooser.centre, spread)
        kept = slice(int(spread), None)
        return cls(design, centring, kept, priors[kept], targets[kept, kept])

    def matrix(self, frame: pd.DataFrame) -> Array:
        return self.centring.apply(self.design.matrix(frame))[:, self.kept]

    def reported(self, coefficients: Array) -> dict[str, Array]:
        values = self.centring.to_reported[self.kept, self.kept] @ coefficients
        return {prior.parameter: row for prior, row in zip(self.priors, values, strict=True)}


@dataclass(frozen=True)
class GroupPart:
    """Correlated slopes are centred, so that origins do not matter, unless the intercepts' sd has a written prior."""

    term: GroupTerm
    design: Design
    levels: pd.Index
    means: Array
    sd_priors: list[Prior]
    correlation_prior: Prior | None

    @classmethod
    def learn(cls, term: GroupTerm, frame: pd.DataFrame, people: Array, chooser: PriorChooser) -> "GroupPart":
        design = Design.learn(term.varying, frame, people, chooser.blueprint.mask)
        levels = pd.Index(group_labels(frame, term.factors).unique())
        if len(levels) < 2:
            raise UserError(f"'{term.label}' has only one group")
        if len(levels) * len(design.names) > MAX_GROUP_EFFECTS:
            raise UserError(f"'{term.label}' needs more than {MAX_GROUP_EFFECTS:,} group effects, which is the limit")
        matrix = design.matrix(frame)
        centres = np.average(matrix, axis=0, weights=people)
        scales = np.sqrt(np.average((matrix - centres) ** 2, axis=0, weights=people))
        scales[np.ptp(matrix, axis=0) == 0] = 1
        sds = [
            chooser.group_sd(
                f"sd({design.names[column]}|{term.label})",
                f"sd({design.unmasked_names[column]}|{term.label})",
                scales[column],
                tuple(factor.label for factor in coded.factors if factor not in design.levels),
            )
            for coded in design.terms
            for column in coded.columns
        ]
        correlation = chooser.correlation(term.label) if term.correlated and len(sds) > 1 else None
        means = np.zeros(len(sds))
        if correlation and term.varying.intercept and not sds[0].key:
            means[1:] = centres[1:]
            sds[0], correlation = (replace(prior, applies=AT_AVERAGES) for prior in (sds[0], correlation))
        elif term.varying.intercept and sds[0].key:
            slopes = tuple(dict.fromkeys(name for prior in sds for name in prior.per))
            where = "where " + " and ".join(f"{name} is 0" for name in slopes) if slopes else ""
            sds[0] = replace(sds[0], applies=where, at_zero_of=slopes)
        return cls(term, design, levels, means, sds, correlation)

    @property
    def size(self) -> int:
        return len(self.sd_priors)

    @property
    def to_reported(self) -> Array:
        shift = np.eye(self.size)
        shift[0] -= self.means
        return shift

    def matrix(self, frame: pd.DataFrame) -> Array:
        return self.design.matrix(frame) - self.means

    def index(self, frame: pd.DataFrame) -> Array:
        """Each row's group, or -1 for one that the model has not seen."""
        if any(factor not in frame for factor in self.term.factors):
            return np.full(len(frame), -1)
        return self.levels.get_indexer(pd.Index(group_labels(frame, self.term.factors)))

    def reported(self, factor: Array) -> dict[str, Array]:
        """Standard deviations and correlations from draws of the covariance's Cholesky factor."""
        shifted = self.to_reported @ factor
        covariance = shifted @ shifted.swapaxes(1, 2)
        sds = np.sqrt(np.einsum("sii->is", covariance))
        values = {prior.parameter: sd for prior, sd in zip(self.sd_priors, sds, strict=True)}
        names = self.design.names
        for i, j in combinations(range(self.size), 2) if self.correlation_prior else ():
            values[f"cor({names[i]},{names[j]}|{self.term.label})"] = covariance[:, i, j] / (sds[i] * sds[j])
        return values


def group_labels(frame: pd.DataFrame, factors: tuple[str, ...]) -> pd.Series:
    labels = as_labels(frame[factors[0]])
    for factor in factors[1:]:
        labels = labels + ":" + as_labels(frame[factor])
    return labels
