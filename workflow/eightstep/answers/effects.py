"""Answers to questions, averaged over the data. With groups they are for the population, each group counting once."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.answers.questions import Question, is_bent, varies_by_row
from eightstep.answers.scenarios import Followers
from eightstep.arrays import INTERVAL, Array
from eightstep.engine.convergence import monte_carlo_error
from eightstep.model.formula import LogScale
from eightstep.model.links import LOG
from eightstep.model.regression import Regression, total_offset
from eightstep.model.rows import Draws, Rows, evenly, stable_centre
from eightstep.runtime.blocks import in_blocks
from eightstep.runtime.progress import each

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
]
CELL_BUDGET = 200_000_000
"""Rows × draws × scenarios that a curved model may evaluate before its averages use a calibrated subset of rows."""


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

    @property
    def estimate(self) -> float:
        """A ratio's median, unlike its mean, inverts when the comparison is turned round."""
        return self.median if self.is_skewed or self.scale != "difference" else self.mean

    def error_of(self, value: float) -> float:
        """How finely one of its numbers is worth writing. A long tail must not round away the other end."""
        nearest_end = min(self.high - self.median, self.median - self.low)
        return min(2 * self.mcse, nearest_end / 20, np.inf if self.scale == "difference" else value / 100)

    @property
    def no_effect(self) -> float:
        return 0.0 if self.scale == "difference" else 1.0


def scales_of(model: Regression) -> tuple[str, ...]:
    """The one that answers lead with comes first."""
    if model.log_scale:
        return ("difference",) if model.log_scale.shift else ("ratio", "difference")
    return model.family.link.scales


@dataclass(frozen=True)
class _Scenario:
    """Rows whose fixed design differs from the data's by `change @ basis`."""

    rows: Rows
    change: Array
    basis: Array

    def mean_eta(self, weights: Array, draws: Draws) -> Array:
        """Less the part that all scenarios share."""
        return weights @ self.change @ self.basis @ draws.coefficients + weights @ self.rows.offset

    def responses(self, model: Regression, index: Array | slice, draws: Draws) -> Array:
        predictive = model.predictive(self.rows[index], draws)
        return replace(
            predictive, eta=predictive.eta + self.change[index] @ (self.basis @ draws.coefficients)
        ).response()


class Averager:
    def __init__(
        self, model: Regression, frame: pd.DataFrame, rows: Rows, followers: Followers, questions: int, threads: int = 1
    ) -> None:
        self.model, self.frame, self.followers, self.threads = model, frame, followers, threads
        self.rows = rows
        self.scenarios = 2 * max(questions, 1) * (15 if model.groups and "odds_ratio" in scales_of(model) else 1)

    def needs_observed_groups(self, draws: Draws) -> bool:
        """On a log scale the mean of all groups holds exp(sd² / 2), which few groups leave all but unbounded."""
        model = self.model
        if not (model.groups and model.has_mean and (model.log_scale or model.family.link is LOG)):
            return False
        variance = model.predictive(self.rows[evenly(len(self.rows), 50)].in_new_groups(), draws).variance.mean(axis=0)
        return bool((variance.max() - np.median(variance)) * (model.log_scale or LogScale()).log_of_base ** 2 > 3)

    def answer(self, question: Question, samples: list[Draws], observed_groups: bool) -> list[dict[str, Array]]:
        """For each set of draws, the effect's draws on each scale."""
        frame, rows = self.frame, self.rows
        for name, level in question.within.items():
            chosen = (frame[name] == level).to_numpy()
            frame, rows = frame[chosen], rows[chosen]
        if self._is_same_in_every_row(question):
            frame, rows = frame.head(1), rows[:1]
        weights = (
            1 / np.bincount(rows.group_index[-1])[rows.group_index[-1]] if rows.group_index else np.ones(len(rows))
        )
        weights /= weights.sum()
        name, rows = question.predictor, rows if observed_groups else rows.in_new_groups()
        ends = (
            ({}, {name: frame[name] + question.step})
            if question.step
            else ({name: question.start}, {name: question.end})
        )
        before, after = (self._scenario(frame, rows, {**question.at, **values}) for values in ends)
        results = []
        for draws in samples:
            shift = after.mean_eta(weights, draws) - before.mean_eta(weights, draws)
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

    def _is_same_in_every_row(self, question: Question) -> bool:
        """Then one row will do, and a category with many levels costs no pass over the table for each."""
        model, name = self.model, question.predictor
        if model.is_curved or question.step or is_bent(model, name, self.followers) or model.formula.offsets:
            return False
        return not varies_by_row(model, question, self.followers)

    def _scenario(self, frame: pd.DataFrame, rows: Rows, values: dict[str, object]) -> _Scenario:
        model = self.model
        changed, columns = self.followers.scenario(frame, values)
        rows = replace(
            rows,
            offset=total_offset(model.formula, changed, model.learned),
            spread=model.spread.matrix(changed) if model.spread else rows.spread,
            group_design=[group.matrix(changed) for group in model.groups],
        )
        return _Scenario(rows, *model.fixed.change(frame, changed, columns))

    def _mean_responses(self, scenarios: list[_Scenario], weights: Array, draws: Draws) -> list[Array]:
        most = int(np.clip(CELL_BUDGET / (self.scenarios * len(draws)), 300, 5000))
        index, shares, corrections = np.arange(len(weights)), weights, [1.0, 1.0]
        if len(weights) > most:
            # Rows spread evenly over the fitted values, then scaled to match all rows at the central draw.
            centre = _central(draws)
            exact = [scenario.responses(self.model, slice(None), centre)[:, 0] for scenario in scenarios]
            order = np.argsort(exact[0], kind="stable")
            size = weights * np.sqrt(np.abs(exact[0]) + 1e-300)
            places = np.searchsorted(np.cumsum(size[order]) / size.sum(), (np.arange(most) + 0.5) / most)
            index, repeats = np.unique(order[places], return_counts=True)
            shares = weights[index] * repeats / size[index]
            shares /= shares.sum()
            corrections = [weights @ values / (shares @ values[index]) for values in exact]

        def averaged(scenario: _Scenario) -> Array:
            parts = in_blocks(
                lambda part: shares[part] @ scenario.responses(self.model, index[part], draws),
                len(index),
                len(draws),
                self.threads,
            )
            return np.sum(parts, axis=0)

        return [averaged(scenario) * correction for scenario, correction in zip(scenarios, corrections, strict=True)]


def _central(draws: Draws) -> Draws:
    return replace(draws[slice(1)], coefficients=np.median(draws.coefficients, axis=1, keepdims=True))


def estimate_effects(
    averager: Averager, questions: list[Question], posterior: Draws, chains: int, prior: Draws | None = None
) -> tuple[list[Effect], dict[str, Array]]:
    """The effects, and the draws of each question's leading scale."""
    effects, leading, observed_groups = [], {}, averager.needs_observed_groups(posterior)
    for question in each(questions, "effect"):
        found, *from_prior = averager.answer(question, [posterior, prior] if prior else [posterior], observed_groups)
        leading[question.label] = next(iter(found.values()))
        for scale, values in found.items():
            has_margin = scale == "difference" and (question.above, question.below) != (None, None)
            inside = (values > (-np.inf if question.above is None else question.above)) & (
                values < (np.inf if question.below is None else question.below)
            )
            low, high = np.quantile(values, INTERVAL)
            effects.append(
                Effect(
                    question,
                    scale,
                    float(values.mean()),
                    float(monte_carlo_error(values.reshape(chains, -1))),
                    float(values.std(ddof=1)),
                    low,
                    high,
                    float(np.mean(values > (0 if scale == "difference" else 1))),
                    float(inside.mean()) if has_margin else np.nan,
                    float(np.median(values)),
                    bool(stable_centre(values)[1]),
                    observed_groups,
                    tuple(np.nanquantile(from_prior[0][scale], INTERVAL)) if from_prior else None,
                )
            )
    return effects, leading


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
        )
        for e in effects
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
