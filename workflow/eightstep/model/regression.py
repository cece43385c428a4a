"""A formula model with everything that it learned from the training rows frozen, priors included."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.expressions import Scope, numbers
from eightstep.model.blueprint import Blueprint
from eightstep.model.distributions import draw_correlation_factors
from eightstep.model.families import Family
from eightstep.model.formula import Formula, LogScale, Terms
from eightstep.model.links import IDENTITY, bounded_exp
from eightstep.model.outcome import outcome_values, trial_counts
from eightstep.model.parts import GroupPart, LinearPart
from eightstep.model.predictive import FamilyPredictive
from eightstep.model.priors import Prior, normalised
from eightstep.model.rows import Draws, Rows

CENTRED_INTERCEPT = "Intercept (at average predictors)"


@dataclass(frozen=True)
class Regression:
    formula: Formula
    family: Family
    log_scale: LogScale | None
    event: str | None
    trials: str | None
    spread_terms: Terms | None
    fixed: LinearPart
    spread: LinearPart | None
    groups: list[GroupPart]
    """From the fewest groups to the most."""
    auxiliary: list[Prior]
    learned: dict[str, Any]
    term_names: dict[tuple[str, ...], str]
    blueprint: Blueprint

    @property
    def outcome(self) -> str:
        return self.formula.outcome

    @property
    def discrete(self) -> bool:
        return self.family.discrete

    @property
    def predictors(self) -> list[str]:
        varying = [column for group in self.groups for column in group.term.varying.columns]
        return list(
            dict.fromkeys(
                self.formula.fixed.columns + varying + (self.spread_terms.columns if self.spread_terms else [])
            )
        )

    @property
    def inputs(self) -> list[str]:
        """The columns that a prediction needs."""
        offsets = [column for offset in self.formula.offsets for column in offset.columns]
        return list(dict.fromkeys(self.predictors + offsets + ([self.trials] if self.trials else [])))

    @property
    def predictors_in_offsets(self) -> list[str]:
        lineage, offsets = self.blueprint.lineage, [name for offset in self.formula.offsets for name in offset.columns]
        return sorted(lineage.sources(*offsets) & lineage.sources(*self.formula.fixed.columns))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.outcome, *self.inputs, *self.formula.group_columns]))

    @property
    def linear_parts(self) -> list[LinearPart]:
        return [self.fixed, *([self.spread] if self.spread else [])]

    @property
    def positive_priors(self) -> list[Prior]:
        return self.auxiliary + [prior for group in self.groups for prior in group.sd_priors]

    @property
    def priors(self) -> list[Prior]:
        correlations = [group.correlation_prior for group in self.groups if group.correlation_prior]
        return [prior for part in self.linear_parts for prior in part.priors] + self.positive_priors + correlations

    @property
    def has_mean(self) -> bool:
        return not self.log_scale or self.family.least_squares

    @property
    def spread_moves_mean(self) -> bool:
        return bool(self.spread and self.log_scale and self.has_mean)

    @property
    def deciding_columns(self) -> list[str]:
        """Those that decide the mean outcome of a typical group."""
        spread = self.spread_terms.columns if self.spread_terms and self.spread_moves_mean else []
        return [
            *self.formula.fixed.columns,
            *spread,
            *(name for offset in self.formula.offsets for name in offset.columns),
        ]

    @property
    def is_curved(self) -> bool:
        """Whether the outcome's mean is anything but the linear predictor itself."""
        return self.family.link is not IDENTITY or bool(self.log_scale)

    @property
    def compressible(self) -> bool:
        return self.family.least_squares and not self.spread

    def term_name(self, entry: str) -> str | None:
        """What an entry of priors.terms names in this model, as it may be shown."""
        return self.term_names.get(normalised(entry))

    def rows(self, frame: pd.DataFrame) -> Rows:
        y = outcome_values(frame[self.outcome], self.event) if self.outcome in frame else np.full(len(frame), np.nan)
        people = replace(
            Rows.of_outcome(y),
            trials=trial_counts(frame[self.trials]) if self.trials else np.ones(len(frame)),
            group_index=[group.index(frame) for group in self.groups],
        )
        return self.with_predictors(people, frame)

    def with_predictors(self, rows: Rows, frame: pd.DataFrame) -> Rows:
        """The same people in the same groups, with the frame's predictors and offsets."""
        return replace(
            rows,
            offset=total_offset(self.formula, frame, self.learned),
            design=self.fixed.matrix(frame),
            spread=self.spread.matrix(frame) if self.spread else np.empty((len(frame), 0)),
            group_design=[group.matrix(frame) for group in self.groups],
        )

    def predictive(self, rows: Rows, draws: Draws) -> FamilyPredictive:
        eta = rows.design @ draws.coefficients
        if self.formula.offsets:
            eta += rows.offset[:, None]
        variance: Any = 0.0
        for index, design, effects, factor in zip(
            rows.group_index, rows.group_design, draws.group_effects, draws.group_factors, strict=True
        ):
            known = index >= 0
            for column in range(design.shape[1]) if known.any() else ():
                eta += (design[:, column] * known)[:, None] * effects[index, column]
            for column in range(design.shape[1]) if not known.all() else ():
                variance = variance + ((design * ~known[:, None]) @ factor[:, column]) ** 2
        given = draws.auxiliary | {"trials": rows.trials[:, None]}
        if self.spread:
            given["sigma"] = given["sigma"] * bounded_exp(rows.spread @ draws.spread)
        return FamilyPredictive(self.family, self.log_scale, rows.y[:, None], eta, given, variance)

    def reported(self, draws: Draws) -> dict[str, Array]:
        """Draws of each parameter under its name, on the user's scale."""
        values = self.fixed.reported(draws.coefficients)
        for group, factor in zip(self.groups, draws.group_factors, strict=True):
            values |= group.reported(np.moveaxis(factor, -1, 0))
        return values | draws.auxiliary | (self.spread.reported(draws.spread) if self.spread else {})

    def prior_log_densities(self, draws: Draws) -> Array:
        """One row for each of `priors`, up to constants."""
        values = [
            part.prior_targets @ own
            for part, own in zip(self.linear_parts, (draws.coefficients, draws.spread), strict=False)
        ]
        sds = [np.linalg.norm(factor, axis=1) for factor in draws.group_factors]
        targets = np.vstack([*values, *draws.auxiliary.values(), *sds])
        densities = [
            prior.distribution.log_density(target) for prior, target in zip(self.priors, targets, strict=False)
        ]
        for group, factor, sd in zip(self.groups, draws.group_factors, sds, strict=True):
            if group.correlation_prior:
                log_determinant = 2 * np.log(np.einsum("iis->is", factor) / sd).sum(axis=0)
                densities.append((group.correlation_prior.distribution.arguments[0] - 1) * log_determinant)
        return np.array(densities)

    def draw_prior(self, count: int, rng: np.random.Generator, narrowing: float = 1.0) -> Draws:
        """`narrowing` below 1 keeps to the priors' middles, and group sds to their low ends."""

        def draw(prior: Prior, middle: float = 0.5) -> Array:
            return prior.distribution.quantile(middle + narrowing * (rng.random(count) - middle))

        linear = [
            np.linalg.solve(part.prior_targets, [draw(prior) for prior in part.priors]) for part in self.linear_parts
        ]
        factors, effects = [], []
        for group in self.groups:
            factor = np.broadcast_to(np.eye(group.size), (count, group.size, group.size))
            if group.correlation_prior:
                factor = draw_correlation_factors(
                    group.size, group.correlation_prior.distribution.arguments[0], count, rng
                )
            factors.append(
                np.moveaxis(factor, 0, -1) * np.array([draw(prior, 0.1) for prior in group.sd_priors])[:, None]
            )
            effects.append(
                np.einsum("ijs,gjs->gis", factors[-1], rng.standard_normal((len(group.levels), group.size, count)))
            )
        auxiliary = {prior.parameter: draw(prior) for prior in self.auxiliary}
        return Draws(linear[0], linear[1] if self.spread else np.empty((0, count)), auxiliary, factors, effects)


def total_offset(formula: Formula, frame: pd.DataFrame, learned: dict[str, Any]) -> Array:
    return sum(
        (numbers(offset, Scope.of(frame, learned)).to_numpy() for offset in formula.offsets), np.zeros(len(frame))
    )
