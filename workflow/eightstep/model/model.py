"""A candidate: a response, a family, and terms for the family's parameters, all frozen as they were learned."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.model.family import MU, Family, Values
from eightstep.model.formula import Formula, LogScale
from eightstep.model.predictive import Predictive
from eightstep.model.priors import KINDS, Prior
from eightstep.model.response import Response, typical_intercept
from eightstep.model.rows import Draws, Rows
from eightstep.model.survival import ended
from eightstep.model.terms.baseline import Baseline
from eightstep.model.terms.constant import Constant
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.group import Group
from eightstep.model.terms.offset import Offset
from eightstep.model.terms.pooled import Pooled
from eightstep.model.terms.smooth import Smooth
from eightstep.model.terms.term import Term
from eightstep.model.terms.thresholds import Thresholds
from eightstep.model.terms.visits import Visits


def columns_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(column for term in terms for column in term.columns))


@dataclass(frozen=True)
class Cause:
    """One factor of a model's likelihood. Only competing risks have a second, whose names take a prefix."""

    prefix: str
    model: Model

    def rows(self, rows: Rows) -> Rows:
        return ended(rows, rows.y, rows.known["competing"], rows.has_event) if self.prefix else rows

    def draws(self, draws: Draws) -> Draws:
        return Draws(self.own(draws.arrays))

    def own[T](self, by_name: Mapping[str, T]) -> dict[str, T]:
        return {name.removeprefix(self.prefix): own for name, own in by_name.items() if name.startswith(self.prefix)}

    def named[T](self, by_name: Mapping[str, T]) -> dict[str, T]:
        return {self.prefix + name: own for name, own in by_name.items()}


@dataclass(frozen=True)
class Model(ABC):
    """A user's Stan program has no terms, and so no priors, questions or effects that eightstep knows of."""

    response: Response
    family: Family
    terms: tuple[Term, ...]
    """In the order in which their parameters are reported."""
    formula: Formula | None
    predictors_in_offsets: list[str]
    """The file's columns that are behind both a fixed term and an offset."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def values(self, rows: Rows, draws: Draws) -> Values: ...

    @abstractmethod
    def prior_log_densities(self, draws: Draws) -> Array:
        """Up to constants: a row for each of `priors` or, where it has none, for whatever is known of its prior."""

    @abstractmethod
    def draw_prior(self, count: int, rng: np.random.Generator, narrowing: float = 1.0) -> Draws | None:
        """None if that needs the sampler. `narrowing` below 1 keeps to the priors' middles."""

    @abstractmethod
    def part(self, rows: Rows, most: int) -> tuple[Self, Rows]:
        """A model of about so many of the rows, if it can be one."""

    @abstractmethod
    def is_binary(self, rows: Rows, draws: Draws) -> bool:
        """Whether it allows only 0 and 1. That no more was observed does not make it so."""

    @property
    def source(self) -> str:
        """Its Stan program, if the user wrote one."""
        return ""

    @property
    def can_hold_out(self) -> bool:
        return True

    def term_name(self, entry: str) -> str | None:
        """What an entry of priors.terms names in this model, as it may be shown."""
        return None

    @property
    def outcome(self) -> str:
        return self.response.outcome

    @property
    def event(self) -> str | None:
        return self.response.event

    @property
    def trials(self) -> str | None:
        return self.response.trials

    @property
    def log_scale(self) -> LogScale | None:
        return self.response.log_scale

    @property
    def discrete(self) -> bool:
        return self.family.discrete

    @property
    def levels(self) -> tuple[str, ...]:
        return self.response.levels

    @property
    def is_censored(self) -> bool:
        return self.response.is_censored

    @property
    def is_time(self) -> bool:
        return self.response.is_time

    @property
    def causes(self) -> list[Cause]:
        """The models, each with a posterior of its own, whose likelihoods multiply to give this one's."""
        return [Cause("", self)]

    @property
    def has_mean(self) -> bool:
        return not self.log_scale or self.family.latent.is_normal

    @property
    def is_curved(self) -> bool:
        """Whether the outcome's mean is anything but mu's linear predictor."""
        return self.family.is_curved or bool(self.log_scale)

    @cached_property
    def coefficients(self) -> list[Fixed]:
        """Those of mu come first."""
        return [term for term in self.terms if isinstance(term, Fixed)]

    @cached_property
    def groups(self) -> list[Group]:
        """From the fewest groups to the most."""
        return [term for term in self.terms if isinstance(term, Group)]

    @cached_property
    def smooths(self) -> list[Smooth]:
        return [term for term in self.terms if isinstance(term, Smooth)]

    @property
    def predictor_count(self) -> int:
        """Of the arrays of rows × draws that a prediction holds at once."""
        return max((len(term.predictors) for term in self.coefficients), default=1)

    @property
    def pooled(self) -> list[Pooled]:
        return [*self.smooths, *self.groups]

    @cached_property
    def thresholds(self) -> Thresholds | None:
        return next((term for term in self.terms if isinstance(term, Thresholds)), None)

    @cached_property
    def offsets(self) -> list[Offset]:
        return [term for term in self.terms if isinstance(term, Offset)]

    @cached_property
    def constants(self) -> list[Constant]:
        return [term for term in self.terms if isinstance(term, Constant)]

    @cached_property
    def baseline(self) -> Baseline | None:
        return next((term for term in self.terms if isinstance(term, Baseline)), None)

    @cached_property
    def visits(self) -> Visits | None:
        return next((term for term in self.terms if isinstance(term, Visits)), None)

    @property
    def deciding(self) -> list[Fixed]:
        """The coefficients on which the mean outcome depends. After a log, the spread is part of it."""
        return self.coefficients if self.is_time or (self.log_scale and self.has_mean) else self.explaining

    @property
    def explaining(self) -> list[Fixed]:
        """The coefficients whose predictors are asked about, and adjusted for."""
        return self.coefficients if self.family.is_joint else self.coefficients[:1]

    @property
    def deciding_columns(self) -> list[str]:
        """Those that decide the mean outcome of a typical group."""
        return columns_of([*self.deciding, *self.offsets])

    @cached_property
    def priors(self) -> list[Prior]:
        own = [prior for term in self.terms for prior in term.priors]
        return sorted(own, key=lambda prior: KINDS.index(prior.kind))

    @property
    def fixed_columns(self) -> list[str]:
        """Those of the formula's own fixed terms, and of any zero part's."""
        return columns_of(self.explaining)

    @property
    def group_columns(self) -> list[str]:
        return list(dict.fromkeys(factor for group in self.groups for factor in group.written.factors))

    @property
    def group_labels(self) -> list[str]:
        return list(dict.fromkeys(group.label for group in self.groups))

    @property
    def predictors(self) -> list[str]:
        return columns_of([*self.coefficients[:1], *self.groups, *self.coefficients, *filter(None, [self.visits])])

    @property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs."""
        return list(dict.fromkeys([*self.predictors, *columns_of(self.offsets), *filter(None, [self.trials])]))

    @property
    def columns(self) -> list[str]:
        repeated = [self.visits.written.subject, self.visits.written.visit] if self.visits else []
        return list(dict.fromkeys([*self.response.columns, *self.inputs, *self.group_columns, *repeated]))

    @property
    def widths(self) -> dict[str, float]:
        """By parameter, the factor by which its default prior was widened."""
        return {prior.parameter: prior.widening for prior in self.priors if prior.widening > 1}

    def rows(self, frame: pd.DataFrame) -> Rows:
        members = {group.name: group.members(frame) for group in self.groups}
        rows = replace(self.response.rows(frame), members=members)
        if self.visits and self.outcome in frame:
            rows = replace(rows, known={**rows.known, **self.visits.known(frame)})
        return self.with_predictors(rows, frame)

    def with_predictors(self, rows: Rows, frame: pd.DataFrame) -> Rows:
        """The same people in the same groups, with the frame's predictors and offsets."""
        return replace(rows, designs={term.name: term.matrix(frame) for term in self.terms})

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        """Which rows it can still predict, after these of its inputs were changed."""
        found = frame[list(changed)].notna().all(axis=1).to_numpy()
        return np.logical_and.reduce([found, *(term.can_compute(frame, changed) for term in self.terms)])

    def offset(self, rows: Rows) -> Array:
        return sum((rows.designs[term.name][:, 0] for term in self.offsets), np.zeros(len(rows)))

    def typical(self, rows: Rows) -> float:
        """The intercept that fits the average outcome."""
        return typical_intercept(self.response, self.family, rows, self.offset(rows))

    def predictive(self, rows: Rows, draws: Draws) -> Predictive:
        unseen: dict[str, Any] = {}
        for group in self.groups:
            unseen[group.parameter.name] = unseen.get(group.parameter.name, 0) + group.unseen_variance(rows, draws)
        variance, at = unseen.pop(MU, 0), self.values(rows, draws)
        return Predictive(self.family, self.log_scale, rows.y[:, None], replace(at, unseen=unseen), variance)

    def reported(self, draws: Draws) -> dict[str, Array]:
        """Draws of each term's parameters under their names, on the user's scale."""
        found = {name: values for term in self.terms for name, values in term.reported(draws).items()}
        return {name: values for name, values in found.items() if name != "Intercept" or not self.thresholds}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        """Draws of what each of `priors` is about."""
        pairs = [pair for term in self.terms for pair in zip(term.priors, term.prior_subjects(draws), strict=True)]
        return [subject for _, subject in sorted(pairs, key=lambda pair: KINDS.index(pair[0].kind))]

    def centre(self, draws: Draws) -> Draws:
        """One draw in the middle of all: their mean, or the median of a constant, which may have none."""
        medians = {term.name: np.median(draws[term.name], keepdims=True) for term in self.constants}
        return Draws({name: values.mean(axis=-1, keepdims=True) for name, values in draws.arrays.items()}) | medians
