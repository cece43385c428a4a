"""Answers to questions, averaged over people. With groups they are for the population, each group counting once.

An effect compares the model's predictions for two scenarios of the same rows.
"""

from dataclasses import astuple, dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from eightstep.answers.context import both_scenarios, possible_rows, rows_asked_about
from eightstep.answers.estimands import Change, Key, estimands_of
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import is_category
from eightstep.engine.convergence import missing_information, monte_carlo_error
from eightstep.engine.fitting import Fit
from eightstep.engine.nuts import Settings
from eightstep.model.formula import LogScale
from eightstep.model.links import LOG
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, distinct_cases, evenly, stable_centre, weighted_subset
from eightstep.runtime.blocks import in_blocks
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
NO_EFFECT = {"difference": 0.0, "rmst_difference": 0.0, "superiority": 0.5}
"""On the scales that are no ratios."""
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
    """The two that a difference is between, for a time to an event, levels, zeros or visits."""
    level: str = ""
    missing_information: float = 0.0
    """The share of its variance that lies between imputations."""

    @property
    def is_difference(self) -> bool:
        return self.scale in NO_EFFECT

    @property
    def key(self) -> tuple[Question, str, float | None, str]:
        """What it is an estimate of."""
        return self.question, self.scale, self.time, self.level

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
        return NO_EFFECT.get(self.scale, 1.0)


def mean_change(before: Rows, after: Rows, weights: Array) -> Rows:
    """One row of designs. They are subtracted before the draws come in, so that a huge intercept costs no digits."""
    changes = {name: weights[None] @ (after.designs[name] - own) for name, own in before.designs.items()}
    return replace(before[:1].in_new_groups(), designs=changes)


def moved_parameters(model: Model, before: Rows, after: Rows) -> set[str]:
    """Those whose designs differ at all between the scenarios."""
    moved = (own for own in model.terms if not np.allclose(before.designs[own.name], after.designs[own.name], 0, 1e-11))
    return {term.parameter.name for term in moved}


@dataclass(frozen=True)
class Answer:
    values: dict[Key, Array]
    means: dict[str, Array]


class Averager:
    def __init__(self, scenarios: Scenarios, rows: Rows, questions: int, threads: int = 1) -> None:
        self.scenarios, self.model, self.rows, self.threads = scenarios, scenarios.model, rows, threads
        nodes = 15 if self.model.groups and self.model.family.link.is_probability else 1
        self.passes = 2 * max(questions, 1) * nodes * max(len(self.model.levels), 1)
        self.estimands = estimands_of(self.model)

    def needs_observed_groups(self, draws: Draws) -> bool:
        """On a log scale the mean of all groups holds exp(sd² / 2), which few groups leave all but unbounded."""
        model = self.model
        if not (model.groups and model.has_mean and (model.log_scale or model.family.link == LOG)):
            return False
        variance = model.predictive(self.rows[evenly(len(self.rows), 50)].in_new_groups(), draws).variance
        variance = np.atleast_2d(variance).mean(axis=0)
        return bool((variance.max() - np.median(variance)) * (model.log_scale or LogScale()).log_of_base ** 2 > 3)

    def sides(self, question: Question, observed_groups: bool) -> tuple[Rows, Rows, Array]:
        """The rows that are averaged over, in both scenarios, and their weights."""
        index, weights = self._people(question)
        rows = self.rows if len(index) == len(self.rows) else self.rows[index]
        frame = self.scenarios.frame if rows is self.rows else self.scenarios.frame.iloc[index]
        rows = rows if observed_groups else rows.in_new_groups()
        before, after = (
            self.model.with_predictors(rows, scenario) for scenario in both_scenarios(self.scenarios, question, frame)
        )
        return before, after, weights

    def answer(self, question: Question, samples: list[Draws], observed_groups: bool) -> list[Answer]:
        """One for each set of draws."""
        before, after, weights = self.sides(question, observed_groups)
        between = mean_change(before, after, weights)
        if not self.model.is_curved:
            return [
                Answer(
                    {("difference", ""): self.model.values(between, own).eta[0]},
                    self._means(before, after, weights, own),
                )
                for own in samples
            ]
        moved = moved_parameters(self.model, before, after)
        distinct, weights = distinct_cases([before, after], weights)
        scenarios, results = [before[distinct], after[distinct]], []
        for draws in samples:
            shifts = {name: own[0] for name, own in self.model.values(between, draws).linear.items()}
            change = Change(self._averages(scenarios, weights, draws), shifts, moved, draws)
            with np.errstate(all="ignore"):
                results.append(Answer(self.estimands.compared(change), self.estimands.means(change)))
        return results

    def _means(self, before: Rows, after: Rows, weights: Array, draws: Draws) -> dict[str, Array]:
        """Where the mean is a straight line, that of the average row."""
        if not self.model.visits:
            return {}
        averages = ({name: weights[None] @ own for name, own in rows.designs.items()} for rows in (before, after))
        return {"": np.array([self.model.values(replace(before[:1], designs=own), draws).eta[0] for own in averages])}

    def _people(self, question: Question) -> tuple[Array, Array]:
        """The rows to average over, and their weights. Rows that must give the same answer are merged."""
        chosen = rows_asked_about(self.scenarios, question)
        if question.context.impossible_rows or self.model.visits:
            chosen &= possible_rows(self.scenarios, question)
        index = np.flatnonzero(chosen)
        weights = self.rows.trials[index]
        if self.model.visits:
            return index, weights / weights.sum()
        if self.model.groups:
            group = self.rows.members[self.model.groups[-1].name][index]
            weights = weights / np.bincount(group + 1, weights)[group + 1]
        deciding = self.scenarios.frame[sorted(self.scenarios.lineage.ancestors(*question.context.varies_with))]
        if self._is_even_in_predictor(question) and all(is_category(values) for _, values in deciding.items()):
            if deciding.columns.empty:
                return index[:1], np.ones(1)
            patterns = deciding.iloc[index].groupby(list(deciding), observed=True, dropna=False).ngroup().to_numpy()
            index, weights = index[np.unique(patterns, return_index=True)[1]], np.bincount(patterns, weights)
        return index, weights / weights.sum()

    def depends_on_rows(self, question: Question) -> bool:
        return bool(self.model.visits or question.context.varies_with) or not self._is_even_in_predictor(question)

    def _is_even_in_predictor(self, question: Question) -> bool:
        """Whether a row's answer is free of its own value of the predictor, and of the terms that do not change."""
        shape = self.scenarios.shape(question.predictor)
        suits = shape.is_only("line" if question.step else "log") or question.end is not None
        return suits and not self.model.is_curved

    def _averages(self, scenarios: list[Rows], weights: Array, draws: Draws) -> Array:
        """Scenarios × quantities × draws."""

        def over(index: Array, shares: Array, draws: Draws) -> Array:
            def block(part: slice) -> list[list[Array]]:
                predicted = (self.model.predictive(rows[index[part]], draws) for rows in scenarios)
                return [[shares[part] @ own for own in self.estimands.quantities(one)] for one in predicted]

            return np.sum(in_blocks(block, len(index), len(draws) * self.model.predictor_count, self.threads), axis=0)

        every, most = np.arange(len(weights)), int(np.clip(CELL_BUDGET / (self.passes * len(draws)), 300, 5000))
        if len(weights) <= most:
            return over(every, weights, draws)
        # Rows spread evenly over the fitted values, then scaled to match all rows at the central draw.
        centre = _central(self.model, draws)
        fitted = self.model.predictive(scenarios[0], centre).response()[:, 0]
        density = np.ones(len(fitted)) if self.model.levels else fitted
        index, shares = weighted_subset(weights, density, np.argsort(fitted, kind="stable"), most)
        exact, some = over(every, weights, centre), over(index, shares, centre)
        return over(index, shares, draws) * np.divide(exact, some, out=np.ones(some.shape), where=some != 0)


def _central(model: Model, draws: Draws) -> Draws:
    return draws.take(slice(1)) | {own.name: np.median(draws[own.name], 1, keepdims=True) for own in model.coefficients}


def estimate_effects(
    averager: Averager, questions: list[Question], answers: list[Answer], fit: Fit, prior: Draws | None = None
) -> tuple[list[Effect], dict[str, Array]]:
    """The effects, and the draws of each question's leading scale: for a ratio its log, whose tails are not so long."""
    effects, leads, observed_groups = [], {}, averager.needs_observed_groups(fit.draws)
    for question, found in zip(questions, answers, strict=True):
        from_prior = averager.answer(question, [prior], observed_groups)[0].values if prior else {}
        own = [
            replace(
                summarised(question, scale, values, fit.settings, from_prior.get((scale, level))),
                over_observed_groups=observed_groups,
                level=level,
                means=tuple(map(Mean.of, found.means.get(level, ()))) if scale == "difference" else (),
            )
            for (scale, level), values in found.values.items()
        ]
        for effect in leading(own):
            values, name = (
                found.values[effect.scale, effect.level],
                question.label + f": {effect.level}" * bool(effect.level),
            )
            leads[name] = values if effect.is_difference else np.log(values.clip(1e-300))
        effects += own
    return effects, leads


def summarised(question: Question, scale: str, values: Array, settings: Settings, from_prior: Array | None) -> Effect:
    has_margin = scale == "difference" and (question.above, question.below) != (None, None)
    inside = (values > (-np.inf if question.above is None else question.above)) & (
        values < (np.inf if question.below is None else question.below)
    )
    low, high = np.quantile(values, INTERVAL)
    by_chain, imputations = values.reshape(settings.chains, -1), settings.imputations
    linear = by_chain if scale in NO_EFFECT else np.log(by_chain.clip(1e-300))
    return Effect(
        question,
        scale,
        float(values.mean()),
        float(monte_carlo_error(by_chain, imputations)),
        float(values.std(ddof=1)),
        low,
        high,
        float(np.mean(values > NO_EFFECT.get(scale, 1))),
        float(inside.mean()) if has_margin else np.nan,
        float(np.median(values)),
        bool(stable_centre(values)[1]),
        False,
        None if from_prior is None else tuple(np.nanquantile(from_prior, INTERVAL)),
        missing_information=missing_information(linear, imputations) if imputations > 1 else 0.0,
    )


def leading(effects: list[Effect]) -> list[Effect]:
    """The first of each question; for a time to an event, its differences in risk too; for unordered levels, each's."""
    found = []
    for _, (first, *others) in groupby(effects, lambda effect: effect.question):
        found += [first, *(own for own in others if own.means and (own.time or first.level))]
    return found


def at_last_visit(effects: list[Effect], model: Model) -> Effect:
    """The first effect, or else the same at the last visit, where that has an answer of its own."""
    first, term = effects[0], model.visits
    lasts = [replace(first.question, within={name: own[-1]}) for name, own in term.aliases.items()] if term else []
    return next((own for own in effects if own.question in lasts), first)


def means_table(effects: list[Effect]) -> pd.DataFrame:
    rows = [
        (e.question.name, e.question.predictor, value, e.question.condition, e.time, e.level, *astuple(mean))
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
            e.level,
        )
        for e in effects
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def missing_table(effects: list[Effect], of_complete_cases: list[Effect], is_imputed: bool) -> pd.DataFrame:
    keys, numbers = (
        ["name", "predictor", "change", "at", "scale", "time", "level"],
        ["mean", "sd", "q2.5", "q50", "q97.5"],
    )
    table = effects_table(effects)[keys + numbers]
    table["missing_information"] = [own.missing_information if is_imputed else np.nan for own in effects]
    places = [next(place for place, own in enumerate(effects) if own.key == other.key) for other in of_complete_cases]
    return table.join(effects_table(of_complete_cases)[numbers].set_axis(places).add_prefix("complete_"))
