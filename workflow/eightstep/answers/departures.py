"""What an answer becomes if missing outcomes differ from what the model expects of them.

Had they been seen, the answer would be close to a weighted sum of all outcomes: that of least squares on the full
table. So a change in the missing ones moves it by their weights, and no refit is needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from eightstep.answers.effects import Averager, mean_change
from eightstep.answers.predictors import distinct_values
from eightstep.answers.question import Question
from eightstep.arrays import INTERVAL, Array
from eightstep.data.visits import is_fixed_within
from eightstep.model.correlated import patterns
from eightstep.model.rows import Draws, evenly
from eightstep.runtime.blocks import in_blocks

MOST_SDS, MOST_LOG_ODDS = 10, 8
"""The farthest shifts that are tried."""
MOST_SHIFTED_ROWS = 500


@dataclass(frozen=True)
class Tipping:
    arm: str
    missing: int
    searched: float
    shifts: Array
    """Those that are drawn, which lie round the tipping points."""
    band: Array
    """The lower end, the mean and the upper end × shifts."""
    points: list[tuple[float, float] | None]
    """Down and up: the nearest shift at which an end of the interval meets a threshold, and that threshold."""


def thresholds_of(question: Question) -> list[float]:
    return [own for own in (question.above, question.below) if own is not None] or [0.0]


class Departures:
    """The averager's rows are everyone's, with or without an outcome."""

    def __init__(self, averager: Averager, question: Question, draws: Draws) -> None:
        self.averager, self.question, self.draws = averager, question, draws
        self.model, self.rows, self.frame = averager.model, averager.rows, averager.scenarios.frame
        self.is_missing = self.frame[self.model.outcome].isna().to_numpy()

    @property
    def why_not(self) -> str:
        """Empty where outcomes can be shifted."""
        model, question = self.model, self.question
        is_continuous = model.family.kind == "density" and model.has_mean and not model.is_censored
        if not (is_continuous or model.family.binary) or model.response.se:
            return "that needs a continuous outcome with a mean, or a binary one"
        if question.end is None or not distinct_values(self.averager.scenarios, question.predictor):
            return f"{question.predictor} has no arms to compare. Name the treatment in study.arm"
        return ""

    @cached_property
    def _projection(self) -> tuple[Array, Array, Array]:
        """The design, the map from outcomes to its coefficients, and each outcome's weight in the answer."""
        names = [term.name for term in (self.model.coefficients[0], *self.model.smooths)]
        weighted = design = np.hstack([self.rows.designs[name] for name in names])
        if visits := self.model.visits:
            factor = self.draws[visits.name].mean(axis=-1)
            by_patient = design.reshape(-1, len(factor), design.shape[1])
            weighted = np.linalg.solve(factor @ factor.T, by_patient).reshape(design.shape)
        solver = np.linalg.pinv(design.T @ weighted, 1e-10, hermitian=True) @ weighted.T
        change = mean_change(*self.averager.sides(self.question, False))
        return design, solver, np.hstack([change.designs[name][0] for name in names]) @ solver

    def _unevenness(self, change: Array, is_linear: bool) -> float:
        """The variance that it adds for only some patients to have this change. Those who drop out differ from the
        rest, so it may also stretch the residuals or undo them, if it is on their scale."""
        design, solver, weights = self._projection
        residuals = self._typical_residuals if self.model.visits and is_linear else np.zeros(len(weights))
        after, before = (
            np.bincount(self.rows.persons, weights * own)
            for own in (residuals + change - design @ (solver @ change), residuals)
        )
        return float(after @ after - before @ before)

    def tipping(self, answer: Array) -> list[Tipping]:
        """`answer` has the draws of the difference. An arm with no missing outcome is left out."""
        question = self.question
        arms = zip(question.values, (question.start, question.end), strict=True)
        places = {
            label: np.flatnonzero(self.is_missing & (self.frame[question.predictor] == own)) for label, own in arms
        }
        places = {label: own for label, own in places.items() if len(own)}
        shifters = {label: self._shifter(answer, own) for label, own in places.items()}
        reach = self._reach(answer, list(places.values())) if places else 0
        points = {
            label: [_first_crossing(own, np.linspace(0, side * reach, 13), question) for side in (-1, 1)]
            for label, own in shifters.items()
        }
        farthest = max((abs(point[0]) for own in points.values() for point in own if point), default=reach)
        shifts = np.linspace(-1, 1, 21) * np.clip(2 * farthest, reach / 50, reach)
        return [
            Tipping(label, len(places[label]), reach, shifts, np.transpose([*map(own, shifts)]), points[label])
            for label, own in shifters.items()
        ]

    def _reach(self, answer: Array, arms: list[Array]) -> float:
        if self.model.family.binary:
            return MOST_LOG_ODDS
        sd, pull = np.nanstd(self.rows.y), min(abs(self._projection[2][own].sum()) for own in arms)
        needed = max(abs(answer.mean() - own) for own in thresholds_of(self.question)) + 2 * answer.std()
        return float(np.clip(1.5 * needed / max(pull, 1e-9), sd, MOST_SDS * sd))

    def _shifter(self, answer: Array, places: Array) -> Callable[[float], Array]:
        weights, is_binary = self._projection[2], self.model.family.binary
        some = places[evenly(len(places), MOST_SHIFTED_ROWS)]
        if is_binary:
            risks = self.model.predictive(self.rows[some], self.draws).response()
            typical = self.model.predictive(self.rows[places], self.model.centre(self.draws)).response()[:, 0]

        def rise(risk: Array, shift: float) -> Array:
            return risk / (risk + (1 - risk) * np.exp(-shift)) - risk

        def shifted(shift: float) -> Array:
            change = np.zeros(len(self.rows))
            change[places] = rise(typical, shift) if is_binary else shift
            values = answer + weights @ change
            if is_binary:  # The less likely a draw finds the event, the more a shift adds to it.
                values += weights[some] @ (rise(risks, shift) - change[some, None]) * len(places) / len(some)
            widening = max(1 + self._unevenness(change, not self.model.log_scale) / values.var(), 0.01) ** 0.5
            values = values.mean() + widening * (values - values.mean())
            return np.insert(np.quantile(values, INTERVAL), 1, values.mean())

        return shifted

    @cached_property
    def jumping(self) -> Array:
        """The visits after the last that was observed, of patients who are not in the arm's first level."""
        term, arm = self.model.visits, self.frame[self.question.predictor]
        if not term or self.why_not or not is_fixed_within(arm, self.frame[term.written.subject]):
            return np.zeros(len(arm), bool)
        backwards = self.is_missing.reshape(-1, len(term.levels))[:, ::-1]
        return np.logical_and.accumulate(backwards, axis=1)[:, ::-1].ravel() & (arm != self.reference).to_numpy()

    @property
    def reference(self) -> object:
        return (distinct_values(self.averager.scenarios, self.question.predictor) or [None])[0]

    def jump_to_reference(self, answer: Array, rng: np.random.Generator) -> Array:
        """Draws on the linear predictor's scale, with the variance that Rubin's rules would give (Carpenter and
        others 2013). The mean of the completed table varies with the parameters; what else the answer varies by stays.
        """
        model, rows, weights = self.model, self.rows[self.jumping], self._projection[2]
        at_reference = self.averager.scenarios.set(self.frame[self.jumping], {self.question.predictor: self.reference})
        other, change = model.with_predictors(rows, at_reference), np.zeros(len(weights))
        centre = model.centre(self.draws)
        change[self.jumping] = (model.values(other, centre).eta - model.values(rows, centre).eta)[:, 0]
        jump = model.values(mean_change(rows, other, weights[self.jumping]), self.draws).eta[0]

        def completed(part: slice) -> Array:
            draws = self.draws.take(part)
            return weights @ (model.values(self.rows, draws).eta + self._residuals(draws))

        at_random = np.concatenate(in_blocks(completed, len(self.draws), len(weights)))
        rest = max(answer.var() - at_random.var() + self._unevenness(change, True), 0)
        return rng.normal(answer.mean() + at_random - at_random.mean() + jump, np.sqrt(rest))

    @cached_property
    def _typical_residuals(self) -> Array:
        return self._residuals(self.model.centre(self.draws))[:, 0]

    def _residuals(self, draws: Draws) -> Array:
        """Rows × draws. That of a missing outcome is its mean, given the patient's observed ones."""
        model, rows = self.model, self.rows[~self.is_missing]
        assert model.visits
        factor = np.moveaxis(draws[model.visits.name], -1, 0)
        left = model.response.modelled(rows)[:, None] - model.values(rows, draws).eta
        covariance = factor @ factor.swapaxes(1, 2)
        found = np.zeros((self.rows.persons.max() + 1, factor.shape[1], len(draws)))
        for visits, places in patterns(rows.persons, rows.known["visit"]):
            slopes = np.linalg.solve(covariance[:, visits][:, :, visits], covariance[:, visits])
            found[rows.persons[places[0]]] = np.moveaxis(left[places].T @ slopes, 0, -1)
        return found.reshape(-1, len(draws))


def _first_crossing(shifted: Callable[[float], Array], shifts: Array, question: Question) -> tuple[float, float] | None:
    """`shifts` lead away from 0."""
    found, band = [], np.transpose([*map(shifted, shifts)])
    for end, threshold in ((end, own) for end in (0, 2) for own in thresholds_of(question)):
        for place in np.flatnonzero(np.diff(band[end] > threshold))[:1]:
            root = brentq(
                lambda shift, end=end, at=threshold: shifted(shift)[end] - at, *shifts[place : place + 2], rtol=1e-4
            )
            found.append((float(root), threshold))
    return min(found, key=lambda own: abs(own[0]), default=None)
