"""Competing risks by cause-specific hazards: the same terms twice, each cause censoring the other."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from eightstep.arrays import Array
from eightstep.model.model import Cause
from eightstep.model.predictive import Predictive
from eightstep.model.priors import Prior
from eightstep.model.regression import Regression
from eightstep.model.rows import Draws, Rows

PREFIX = "competing_"


@dataclass(frozen=True)
class CompetingRisks(Regression):
    """Its own terms are those of the event. The rival's have the same names and designs, and so read the same rows."""

    rival: Regression

    @classmethod
    def of(cls, main: Regression, rival: Regression) -> CompetingRisks:
        return cls(**{field.name: getattr(main, field.name) for field in fields(Regression)}, rival=rival)

    @cached_property
    def causes(self) -> list[Cause]:
        main = Regression(**{field.name: getattr(self, field.name) for field in fields(Regression)})
        return [Cause("", main), Cause(PREFIX, self.rival)]

    @property
    def description(self) -> str:
        return super().description.removesuffix(")") + ", with a competing event)"

    @cached_property
    def priors(self) -> list[Prior]:
        return self.causes[0].model.priors + list(map(_prefixed, self.rival.priors))

    def term_name(self, entry: str) -> str | None:
        own = self.rival.term_name(entry.removeprefix(PREFIX)) if entry.startswith(PREFIX) else None
        return PREFIX + own if own else super().term_name(entry)

    def predictive(self, rows: Rows, draws: Draws) -> Predictive:
        main, rival = (cause.model.predictive(cause.rows(rows), cause.draws(draws)) for cause in self.causes)
        return replace(main, competing=rival)

    def reported(self, draws: Draws) -> dict[str, Array]:
        main, rival = (cause.named(cause.model.reported(cause.draws(draws))) for cause in self.causes)
        return main | rival

    def prior_subjects(self, draws: Draws) -> list[Array]:
        return [own for cause in self.causes for own in cause.model.prior_subjects(cause.draws(draws))]

    def draw_prior(self, count: int, rng: np.random.Generator, narrowing: float = 1.0) -> Draws:
        rival = self.causes[1].named(self.rival.draw_prior(count, rng, narrowing).arrays)
        return super().draw_prior(count, rng, narrowing) | rival

    def part(self, rows: Rows, most: int) -> tuple[Self, Rows]:
        model, some = super().part(rows, most)
        return replace(model, rival=self.rival.part(rows, most)[0]), some


def _prefixed(prior: Prior) -> Prior:
    key = prior.key and prior.key.replace("priors.terms.", f"priors.terms.{PREFIX}")
    return replace(prior, parameter=PREFIX + prior.parameter, key=key)
