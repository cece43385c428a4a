"""The population coefficients of one parameter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.model.centring import Centring
from eightstep.model.design import Design
from eightstep.model.family import Parameter
from eightstep.model.formula import Terms
from eightstep.model.priors import PriorChooser
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import PriorDraw, Term

CENTRED_INTERCEPT = "Intercept (at average predictors)"


@dataclass(frozen=True)
class Fixed(Term):
    """Its draws are coefficients in the centred basis."""

    written: Terms
    design: Design
    centring: Centring
    kept: slice
    """Of the design's columns. A parameter that has a constant needs no intercept."""
    prior_targets: Array
    """From its draws to what each prior is about."""

    @classmethod
    def learn(
        cls, parameter: Parameter, written: Terms, frame: pd.DataFrame, people: Array, chooser: PriorChooser
    ) -> Fixed:
        design = Design.learn(written, frame, people, chooser.blueprint.mask, chooser.constants)
        centring = Centring.learn(design, design.matrix(frame), people, chooser.blueprint.lineage, chooser.by_cell)
        priors, targets, _ = chooser.coefficients(parameter, design, centring)
        kept = slice(int(bool(parameter.default)), None)
        name = f"coefficients of {parameter.name}"
        return cls(name, parameter, priors[kept], written, design, centring, kept, targets[kept, kept])

    @property
    def prefixes(self) -> list[str]:
        """It has a set of coefficients for each."""
        return [self.parameter.prefix]

    def centred_intercepts(self, draws: Draws) -> dict[str, Array]:
        if not self.written.intercept or self.kept.start:
            return {}
        firsts = draws[self.name][:: len(self.design.names)]
        return {prefix + CENTRED_INTERCEPT: own for prefix, own in zip(self.prefixes, firsts, strict=True)}

    @property
    def columns(self) -> list[str]:
        return self.written.columns

    def matrix(self, frame: pd.DataFrame) -> Array:
        return self.centring.apply(self.design.matrix(frame))[:, self.kept]

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        return self.design.can_compute(frame, changed)

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        return rows.designs[self.name] @ draws[self.name]

    def reported(self, draws: Draws) -> dict[str, Array]:
        sets = draws[self.name].reshape(len(self.prefixes), -1, len(draws))
        values = np.concatenate(self.centring.to_reported[self.kept, self.kept] @ sets)
        return {prior.parameter: row for prior, row in zip(self.priors, values, strict=True)}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        return list(self.prior_targets @ draws[self.name])

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return {self.name: np.linalg.solve(self.prior_targets, [draw(prior) for prior in self.priors])}
