"""A positive parameter of the family, such as sigma. Beside other terms, it is its value at average predictors."""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import Parameter
from eightstep.model.priors import PriorChooser
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import PriorDraw, Term


@dataclass(frozen=True)
class Constant(Term):
    @classmethod
    def learn(cls, parameter: Parameter, chooser: PriorChooser) -> Constant:
        return cls(parameter.name, parameter, [chooser.constant(parameter)])

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        return self.parameter.link.forward(draws[self.name])

    def reported(self, draws: Draws) -> dict[str, Array]:
        return {self.name: draws[self.name]}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        return [draws[self.name]]

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return {self.name: draw(self.priors[0])}
