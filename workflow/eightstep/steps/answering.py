"""A fit's answers. Each imputation's draws are averaged over its own table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from eightstep.answers.context import rows_asked_about
from eightstep.answers.effects import Answer, Averager, Effect, estimate_effects
from eightstep.answers.horizon import Horizon
from eightstep.answers.population import with_absent
from eightstep.answers.question import Question
from eightstep.answers.risks import Course, Standardised, Standardiser, estimate_risks
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.engine.fitting import Fit
from eightstep.engine.pooling import draws_of, interleaved
from eightstep.imputation.gaps import Gaps
from eightstep.model.model import Model
from eightstep.model.rows import Draws
from eightstep.runtime.progress import each
from eightstep.steps.job import Job


@dataclass(frozen=True)
class Answering:
    scenarios: Scenarios
    """Of the fitted rows."""
    questions: list[Question]
    horizon: Horizon | None
    absent: pd.DataFrame | None
    gaps: Gaps | None
    threads: int = 1

    @classmethod
    def of(cls, job: Job, model: Model | None = None) -> Answering:
        scenarios = Scenarios(model, job.variables, job.blueprint) if model else job.scenarios
        return cls(scenarios, job.asked.questions, job.asked.horizon, job.read("absent"), job.gaps, job.threads)

    def on(self, frame: pd.DataFrame) -> Answering:
        return replace(self, scenarios=Scenarios(self.scenarios.model, frame, self.scenarios.blueprint))

    def of_complete_cases(self, complete: Array) -> Answering:
        own = self.on(self.scenarios.frame[complete].reset_index(drop=True))
        questions = [question for question in self.questions if rows_asked_about(own.scenarios, question).any()]
        return replace(own, questions=questions, absent=None, gaps=None)

    @property
    def _shares_of_budget(self) -> int:
        return len(self.questions) * (self.gaps.imputations if self.gaps else 1)

    @cached_property
    def averager(self) -> Averager:
        everyone = self.scenarios if self.absent is None else with_absent(self.scenarios, self.absent)
        return Averager(everyone, everyone.model.rows(everyone.frame), self._shares_of_budget, self.threads)

    @cached_property
    def standardiser(self) -> Standardiser:
        assert self.horizon
        rows = self.scenarios.model.rows(self.scenarios.frame)
        return Standardiser(self.scenarios, rows, self.horizon, self._shares_of_budget, self.threads)

    def _imputations(self, fit: Fit) -> Iterator[tuple[Answering, Draws]]:
        assert self.gaps
        for number, completion in enumerate(each(list(fit.completions), "imputation")):
            frame = self.gaps.filled(completion, self.scenarios.frame, self.scenarios.lineage)
            yield self.on(frame), draws_of(fit.draws, number, len(fit.completions))

    def answers(self, fit: Fit) -> list[Answer]:
        groups = self.averager.needs_observed_groups(fit.draws)
        moved = [own for own in self.questions if fit.completions and self.averager.depends_on_rows(own)]
        tables = self._imputations(fit) if moved else iter(())
        parts = [[own.averager.answer(question, [draws], groups)[0] for question in moved] for own, draws in tables]
        pooled = (_pooled_answer(list(own)) for own in zip(*parts, strict=True))
        return [
            next(pooled) if question in moved else self.averager.answer(question, [fit.draws], groups)[0]
            for question in each(self.questions, "effect")
        ]

    def risks(self, fit: Fit) -> list[Standardised]:
        if not fit.completions:
            return [self.standardiser.answer(question, fit.draws) for question in each(self.questions, "effect")]
        parts = [[own.standardiser.answer(q, draws) for q in self.questions] for own, draws in self._imputations(fit)]
        return [
            replace(own[0], **{name: interleaved([getattr(one, name) for one in own]) for name in _BY_DRAW})
            for own in zip(*parts, strict=True)
        ]

    def estimates(self, fit: Fit, prior: Draws | None = None) -> tuple[list[Effect], dict[str, Array], list[Course]]:
        if self.horizon:
            return estimate_risks(self.standardiser, self.questions, self.risks(fit), fit, prior)
        return *estimate_effects(self.averager, self.questions, self.answers(fit), fit, prior), []

    def effects(self, fit: Fit) -> list[Effect]:
        return [] if fit.failed else self.estimates(fit)[0]


_BY_DRAW = "risks", "areas", "shift"


def _pooled_answer(parts: list[Answer]) -> Answer:
    """What some imputation does not have, such as a part that nothing moves in it, is left out."""
    keys = [key for key in parts[0].values if all(key in own.values for own in parts)]
    means = {level: interleaved([np.asarray(own.means[level]) for own in parts]) for level in parts[0].means}
    return Answer({key: interleaved([own.values[key] for own in parts]) for key in keys}, means)
