"""What every kind of term can do. It holds all that it learned from the training rows, priors included."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.model.family import Parameter
from eightstep.model.priors import Prior
from eightstep.model.rows import Draws, Rows

type PriorDraw = Callable[[Prior], Array]


@dataclass(frozen=True)
class Term(ABC):
    """The defaults are those of a term without columns or parameters."""

    name: str
    """Under which its design stands in Rows, and its draws in Draws."""
    parameter: Parameter
    priors: list[Prior]

    @abstractmethod
    def contribution(self, rows: Rows, draws: Draws) -> Array:
        """To the linear predictor. It broadcasts to rows × draws."""

    @property
    def predictors(self) -> list[str]:
        """The linear predictors that it adds to."""
        return [self.parameter.name]

    def contributions(self, rows: Rows, draws: Draws) -> dict[str, Array]:
        return {self.parameter.name: self.contribution(rows, draws)}

    def with_derived(self, coefficients: Array) -> dict[str, Array]:
        """Its draws, and any that are kept beside them so as not to be computed for each block of rows."""
        return {self.name: coefficients}

    def value(self, rows: Rows, draws: Draws) -> Any:
        """What the family reads, where this is the only term of its parameter."""
        return draws[self.name]

    @property
    def columns(self) -> list[str]:
        """Those that its design is made from."""
        return []

    def matrix(self, frame: pd.DataFrame) -> Array:
        return np.empty((len(frame), 0))

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        """Which rows still have a design after these columns were changed."""
        return np.ones(len(frame), bool)

    def reported(self, draws: Draws) -> dict[str, Array]:
        """Draws of each parameter under its name, on the user's scale."""
        return {}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        """Draws of what each prior is about. That need not be its parameter as it is reported."""
        return []

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return {}
