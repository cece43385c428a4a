"""Answers to questions, averaged over people. With groups they are for the population, each group counting once.

An effect compares the model's predictions for two scenarios of the same rows.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from eightstep.answers.context import both_scenarios, possible_rows, rows_asked_about
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import is_category
from eightstep.engine.convergence import monte_carlo_error
from eightstep.model.formula import LogScale
from eightstep.model.links import LOG, LOGIT
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly, stable_centre, weighted_subset
from eightstep.runtime.blocks import in_blocks
from eightstep.runtime.progress import each
from eightstep.wording import error_within

COLUMNS = [
    "name",
    "predictor",
    "change",
    "at",
    "scale",
    "mean",
    "mcse_mean",
    "sd",
    "q2.5",
    "q97.5",
    "p_increase",
    "p_margin",
    "q50",
    "time",
    "level",
]
MEAN_COLUMNS = ["name", "predictor", "value", "at", "time", "level", "mean", "sd", "q2.5", "q97.5"]
DIFFERENCES = ("difference", "rmst_difference")
CELL_BUDGET = 200_000_000
"""Rows × draws × scenarios that a curved model may evaluate before its averages use a calibrated subset of rows."""


@dataclass(frozen=True)
class Mean:
    """The adjusted outcome in one scenario."""

    mean: float
    sd: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Mean:
        return cls(float(values.mean()), float(values.std(ddof=1)), *np.quantile(values, INTERVAL))


@dataclass(frozen=True)
class Effect:
    question: Question
    scale: str
    mean: float
    mcse: float
    sd: float
    low: float
    high: float
    p_increase: float
    p_margin: float
    median: float
    is_skewed: bool
    over_observed_groups: bool
    prior_interval: tuple[float, ...] | None
    time: float | None = None
    means: tuple[Mean, ...] = ()
    """The two that a difference in risk is between."""

    @property
    def is_difference(self) -> bool:
        return self.scale in DIFFERENCES

    @property
    def key(self) -> tuple[Question, str, float | None]:
        """What it is an estimate of."""
        return self.question, self.scale, self.time

    @property
    def estimate(self) -> float:
        """A ratio's median, unlike its mean, inverts when the comparison is turned round."""
        return self.median if self.is_skewed or not self.is_difference else self.mean

    def error_of(self, value: float) -> float:
        """How finely one of its numbers is worth writing."""
        error = error_within(value, 2 * self.mcse, self.low, self.median, self.high)
        if self.is_difference and self.is_skewed:
            return min(error, abs(value) / 100)
        if self.is_difference or not 0 < self.low < self.high:
            return error
        return min(max(error, value * np.log(self.high / self.low) / 1000), value / 100)

    def shift_to(self, other: Effect) -> float:
        """In this one's posterior sds, taken from its 95% interval. Ratios are compared by their logs."""
        values = np.array([self.estimate, other.estimate, self.low, self.high])
        before, after, low, high = values if self.is_difference else np.log(values)
        return float((after - before) / (high - low) * 3.92)

    @property
    def no_effect(self) -> float:
        return 0.0 if self.is_difference else 1.0


def scales_of(model: Model) -> tuple[str, ...]:
    """The one that answers lead with comes first."""
    if model.is_time:
        return model.family.time_scale, "difference", "ratio", "rmst_difference"
    if model.log_scale:
        return ("difference",) if model.log_scale.shift else ("ratio", "difference")
    return model.family.effect_scales


def mean_change(before: Rows, after: Rows, weights: Array) -> Rows:
    """One row of designs. They are subtracted before the draws come in, so that a huge intercept costs no digits."""
    changes = {name: weights[None] @ (after.designs[name] - own) for name, own in before.designs.items()}
    return replace(before[:1].in_new_groups(), designs=changes)


class Averager:
    def __init__(self, scenarios: Scenarios, rows: Rows, questions: int, threads: int = 1) -> None:
        self.scenarios, self.model, self.rows, self.threads = scenarios, scenarios.model, rows, threads
        nodes = 15 if self.model.groups and self.model.family.link == LOGIT else 1
        self.passes = 2 * max(questions, 1) * nodes

    def needs_observed_groups(self, draws: Draws) -> bool:
        """On a log scale the mean of all groups holds exp(sd² / 2), which few groups leave all but unbounded."""
        model = self.model
        if not (model.groups and model.has_mean and (model.log_scale or model.family.link == LOG)):
            return False
        variance = model.predictive(self.rows[evenly(len(self.rows), 50)].in_new_groups(), draws).variance.mean(axis=0)
        return bool((variance.max() - np.median(variance)) * (model.log_scale or LogScale()).log_of_base ** 2 > 3)

    def answer(self, question: Question, samples: list[Draws], observed_groups: bool) -> list[dict[str, Array]]:
        """For each set of draws, the effect's draws on each scale."""
        index, weights = self._people(question)
        rows = self.rows if len(index) == len(self.rows) else self.rows[index]
        frame = self.scenarios.frame if rows is self.rows else self.scenarios.frame.iloc[index]
        rows = rows if observed_groups else rows.in_new_groups()
        before, after = (
            self.model.with_predictors(rows, scenario) for scenario in both_scenarios(self.scenarios, question, frame)
        )
        change, results = mean_change(before, after, weights), []
        for draws in samples:
            shift = self.model.values(change, draws).eta[0]
            found = {"difference": shift}
            if self.model.is_curved:
                first, second = self._mean_responses([before, after], weights, draws)
                with np.errstate(all="ignore"):
                    found = {
                        "difference": second - first,
                        "ratio": second / first,
                        "odds_ratio": np.exp(np.minimum(shift, 300)),
                    }
            results.append({scale: found[scale] for scale in scales_of(self.model)})
        return results

    def _people(self, question: Question) -> tuple[Array, Array]:
        """The rows to average over, and their weights. Rows that must give the same answer are merged."""
        chosen = rows_asked_about(self.scenarios, question)
        if question.context.impossible_rows:
            chosen &= possible_rows(self.scenarios, question)
        index = np.flatnonzero(chosen)
        weights = self.rows.trials[index]
        if self.model.groups:
            group = self.rows.members[self.model.groups[-1].name][index]
            weights = weights / np.bincount(group, weights)[group]
        deciding = self.scenarios.frame[sorted(self.scenarios.lineage.ancestors(*question.context.varies_with))]
        if self._is_even_in_predictor(question) and all(is_category(values) for _, values in deciding.items()):
            if deciding.columns.empty:
                return index[:1], np.ones(1)
            patterns = deciding.iloc[index].groupby(list(deciding), observed=True, dropna=False).ngroup().to_numpy()
            index, weights = index[np.unique(patterns, return_index=True)[1]], np.bincount(patterns, weights)
        return index, weights / weights.sum()

    def _is_even_in_predictor(self, question: Question) -> bool:
        """Whether a row's answer is free of its own value of the predictor, and of the terms that do not change."""
        shape = self.scenarios.shape(question.predictor)
        suits = shape.is_only("line" if question.step else "log") or question.end is not None
        return suits and not self.model.is_curved

    def _mean_responses(self, scenarios: list[Rows], weights: Array, draws: Draws) -> list[Array]:
        most = int(np.clip(CELL_BUDGET / (self.passes * len(draws)), 300, 5000))
        index, shares, corrections = np.arange(len(weights)), weights, [1.0, 1.0]
        if len(weights) > most:
            # Rows spread evenly over the fitted values, then scaled to match all rows at the central draw.
            exact = [self.model.predictive(rows, _central(self.model, draws)).response()[:, 0] for rows in scenarios]
            index, shares = weighted_subset(weights, exact[0], np.argsort(exact[0], kind="stable"), most)
            corrections = [weights @ values / (shares @ values[index]) for values in exact]

        def averaged(rows: Rows) -> Array:
            parts = in_blocks(
                lambda part: shares[part] @ self.model.predictive(rows[index[part]], draws).response(),
                len(index),
                len(draws),
                self.threads,
            )
            return np.sum(parts, axis=0)

        return [averaged(rows) * correction for rows, correction in zip(scenarios, corrections, strict=True)]


def _central(model: Model, draws: Draws) -> Draws:
    return draws.take(slice(1)) | {own.name: np.median(draws[own.name], 1, keepdims=True) for own in model.coefficients}


def estimate_effects(
    averager: Averager, questions: list[Question], posterior: Draws, chains: int, prior: Draws | None = None
) -> tuple[list[Effect], dict[str, Array]]:
    """The effects, and the draws of each question's leading scale: for a ratio its log, whose tails are not so long."""
    effects, leads, observed_groups = [], {}, averager.needs_observed_groups(posterior)
    for question in each(questions, "effect"):
        found, *from_prior = averager.answer(question, [posterior, prior] if prior else [posterior], observed_groups)
        scale, values = next(iter(found.items()))
        leads[question.label] = values if scale == "difference" else np.log(values.clip(1e-300))
        for scale, values in found.items():
            effect = summarised(question, scale, values, chains, from_prior[0][scale] if from_prior else None)
            effects.append(replace(effect, over_observed_groups=observed_groups))
    return effects, leads


def summarised(question: Question, scale: str, values: Array, chains: int, from_prior: Array | None) -> Effect:
    has_margin = scale == "difference" and (question.above, question.below) != (None, None)
    inside = (values > (-np.inf if question.above is None else question.above)) & (
        values < (np.inf if question.below is None else question.below)
    )
    low, high = np.quantile(values, INTERVAL)
    return Effect(
        question,
        scale,
        float(values.mean()),
        float(monte_carlo_error(values.reshape(chains, -1))),
        float(values.std(ddof=1)),
        low,
        high,
        float(np.mean(values > (0 if scale in DIFFERENCES else 1))),
        float(inside.mean()) if has_margin else np.nan,
        float(np.median(values)),
        bool(stable_centre(values)[1]),
        False,
        None if from_prior is None else tuple(np.nanquantile(from_prior, INTERVAL)),
    )


def leading(effects: list[Effect]) -> list[Effect]:
    """The first of each question and, for a time to an event, its differences in risk."""
    is_first = [place == 0 or effect.question != effects[place - 1].question for place, effect in enumerate(effects)]
    return [effect for effect, first in zip(effects, is_first, strict=True) if first or effect.means]


def means_table(effects: list[Effect]) -> pd.DataFrame:
    rows = [
        (e.question.name, e.question.predictor, value, e.question.condition, e.time, "", *astuple(mean))
        for e in effects
        for value, mean in zip(e.question.values, e.means, strict=False)
    ]
    return pd.DataFrame(rows, columns=MEAN_COLUMNS).drop_duplicates(MEAN_COLUMNS[:6])


def effects_table(effects: list[Effect]) -> pd.DataFrame:
    rows = [
        (
            e.question.name,
            e.question.predictor,
            e.question.change,
            e.question.condition,
            e.scale,
            e.mean,
            e.mcse,
            e.sd,
            e.low,
            e.high,
            e.p_increase,
            e.p_margin,
            e.median,
            e.time,
            "",
        )
        for e in effects
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
