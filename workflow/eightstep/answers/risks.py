"""Answers for a time to an event: the hazard or time ratio, and risks that are standardised over the people.

Each person counts once, with the values of their first row, and frailties are integrated out.
"""

from dataclasses import dataclass, replace

import numpy as np

from eightstep.answers.context import both_scenarios, possible_rows, rows_asked_about
from eightstep.answers.effects import Effect, Mean, mean_change, moved_parameters, summarised
from eightstep.answers.horizon import Horizon
from eightstep.answers.incidence import frailty_nodes, incidence
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.engine.fitting import Fit
from eightstep.model.family import MU
from eightstep.model.links import bounded_exp
from eightstep.model.rows import Draws, Rows, distinct_cases, evenly, weighted_subset
from eightstep.runtime.blocks import in_blocks

CELL_BUDGET = 40_000_000
"""Rows × draws × segments × scenarios that are evaluated before averages use a calibrated subset of the people."""
FEWEST_AVERAGED, MOST_AVERAGED = 150, 2000

type Key = tuple[str, float | None]
"""A scale, and its time."""


@dataclass(frozen=True)
class Course:
    """One question over time. Each band is the lower end, the median and the upper end × times."""

    question: Question
    times: Array
    risks: list[Array]
    """In each scenario."""
    ratio_times: Array | None = None
    hazard_ratio: Array | None = None
    """Where it changes with time."""


@dataclass(frozen=True)
class Standardised:
    risks: Array
    """Scenarios × the grid's later points × draws."""
    areas: Array
    shift: Array
    """In the linear predictor."""
    reshaped: Rows | None
    """Where the scenarios differ in more than that: by how much, in each design."""

    def by_scale(self, ratio: str, horizon: Horizon) -> dict[Key, Array]:
        found: dict[Key, Array] = {} if self.reshaped else {(ratio, None): bounded_exp(self.shift)}
        for time, place in zip(horizon.times, horizon.places - 1, strict=True):
            first, second = self.risks[:, place].clip(1e-100)
            found["difference", time], found["ratio", time] = second - first, second / first
            found["rmst_difference", time] = self.areas[1, place] - self.areas[0, place]
        return found


class Standardiser:
    def __init__(self, scenarios: Scenarios, rows: Rows, horizon: Horizon, questions: int, threads: int = 1) -> None:
        self.scenarios, self.model, self.rows, self.horizon = scenarios, scenarios.model, rows, horizon
        self.passes, self.threads = 2 * max(questions, 1) * len(horizon.grid) * len(self.model.causes), threads

    def answer(self, question: Question, draws: Draws, calibrated: bool = True) -> Standardised:
        """Without `calibrated`, a few of the people stand for all, which will do for a prior."""
        model, chosen = self.model, rows_asked_about(self.scenarios, question)
        if question.context.impossible_rows:
            chosen &= possible_rows(self.scenarios, question)
        index = np.flatnonzero(chosen)
        index = index[self.rows[index].firsts()] if "person" in self.rows.known else index
        index = index if calibrated else index[evenly(len(index), FEWEST_AVERAGED)]
        pair = both_scenarios(self.scenarios, question, self.scenarios.frame.iloc[index])
        people = Rows.of_outcome(np.ones(len(index)))
        people = replace(people, members=dict.fromkeys(self.rows.members, np.full(len(index), -1)))
        before, after = (model.with_predictors(people, scenario) for scenario in pair)
        change = mean_change(before, after, np.full(len(index), 1 / len(index)))
        is_reshaped = bool(moved_parameters(model, before, after) - {MU})
        risks, areas = self._averages([before, after], draws).swapaxes(0, 1)
        return Standardised(risks, areas, model.values(change, draws).eta[0], change if is_reshaped else None)

    def _averages(self, scenarios: list[Rows], draws: Draws) -> Array:
        """Scenarios × (risk, area) × points × draws. A case is one distinct person at one node of the frailties."""
        distinct, counts = distinct_cases(scenarios, np.ones(len(scenarios[0])))
        nodes, node_weights = frailty_nodes(self.model)
        weights = np.outer(counts / counts.sum(), node_weights).ravel()

        def over(cases: Array, shares: Array, rows: Rows, draws: Draws) -> tuple[Array, Array]:
            """Also each case's last risk under the first draw."""

            def block(part: slice) -> tuple[Array, Array]:
                person, node = np.divmod(cases[part], len(nodes))
                sums = []
                for risk, area in incidence(self.model, rows[distinct[person]], draws, self.horizon.grid, nodes[node]):
                    sums.append([shares[part] @ risk, shares[part] @ area])
                return np.swapaxes(sums, 0, 1), risk[:, 0].copy()

            sums, risks = zip(*in_blocks(block, len(cases), 8 * len(draws), self.threads), strict=True)
            return np.sum(sums, axis=0), np.concatenate(risks)

        every = np.arange(len(weights))
        most = int(np.clip(CELL_BUDGET / (self.passes * len(draws)), FEWEST_AVERAGED, MOST_AVERAGED))
        if len(weights) <= most:
            return np.array([over(every, weights, rows, draws)[0] for rows in scenarios])
        # Cases spread evenly over each node's fitted risks, then scaled to match all of them at a central draw.
        centre = Draws({name: np.median(own, axis=-1, keepdims=True) for name, own in draws.arrays.items()})
        exact = [over(every, weights, rows, centre) for rows in scenarios]
        risk = exact[0][1] + exact[1][1]
        cases, shares = weighted_subset(weights, risk, np.lexsort((risk, every % len(nodes))), most)
        found = []
        for rows, (whole, _) in zip(scenarios, exact, strict=True):
            some, central = (over(cases, shares, rows, own)[0] for own in (draws, centre))
            found.append(some * whole / central.clip(1e-300))
            found[-1][0] = found[-1][0].clip(max=1)
        return np.array(found)

    def course(self, question: Question, found: Standardised, draws: Draws) -> Course:
        def band(values: Array) -> Array:
            return np.quantile(values, [INTERVAL[0], 0.5, INTERVAL[1]], axis=-1)

        course = Course(question, self.horizon.grid, [np.pad(band(own), ((0, 0), (1, 0))) for own in found.risks])
        if not (found.reshaped and (baseline := self.model.baseline)):
            return course
        middles = (baseline.edges[1:] + baseline.edges[:-1]) / 2
        events = self.rows.y[self.rows.has_event]
        shown = (baseline.edges[1:] >= events.min()) & (
            baseline.edges[:-1] < min(events.max(), self.horizon.end_for(question))
        )
        log_ratio = found.shift + baseline.contribution(found.reshaped, draws)[0]
        return replace(
            course, ratio_times=middles[shown].clip(events.min()), hazard_ratio=bounded_exp(band(log_ratio[shown]))
        )


def estimate_risks(
    standardiser: Standardiser,
    questions: list[Question],
    answers: list[Standardised],
    fit: Fit,
    prior: Draws | None = None,
) -> tuple[list[Effect], dict[str, Array], list[Course]]:
    """The effects, the draws of each question's leading scale, and its course over time."""
    horizon, ratio = standardiser.horizon, standardiser.model.family.time_scale
    effects, leading, courses = list[Effect](), dict[str, Array](), []
    for question, found in zip(questions, answers, strict=True):
        from_prior = standardiser.answer(question, prior, calibrated=False).by_scale(ratio, horizon) if prior else {}
        for (scale, time), values in found.by_scale(ratio, horizon).items():
            effect = summarised(question, scale, values, fit.settings, from_prior.get((scale, time)))
            leading.setdefault(question.label, np.log(values) if effect.no_effect else values)
            if scale == "difference":
                place = horizon.places[horizon.times.index(time or 0)] - 1
                effect = replace(effect, means=tuple(map(Mean.of, found.risks[:, place])))
            effects.append(replace(effect, time=time))
        courses.append(standardiser.course(question, found, fit.draws))
    return effects, leading, courses
