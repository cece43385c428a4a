"""Each arm's mean at each visit, over all patients, beside what those who came show."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.answers.effects import Averager
from eightstep.answers.predictors import distinct_values
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.data.visits import is_fixed_within
from eightstep.model.rows import Draws

MOST_ARMS = 7


@dataclass(frozen=True)
class Trajectory:
    """Its arrays go by visit."""

    label: str
    patients: int
    observed: Array
    observed_means: Array
    means: Array
    interval: Array


@dataclass(frozen=True)
class Trajectories:
    arm: str | None
    arms: list[Trajectory]

    @property
    def patients(self) -> int:
        return sum(own.patients for own in self.arms)

    @property
    def observed(self) -> Array:
        return np.sum([own.observed for own in self.arms], axis=0)


def _arm(everyone: Scenarios, focus: list[str], subject: str, visits: Collection[str]) -> str | None:
    """By preference, one whose effect changes with the visit."""
    frame = everyone.frame
    options = [
        name
        for name in focus
        if name not in everyone.blueprint.mask.columns and not frame[name].hasnans
        if 0 < len(distinct_values(everyone, name) or []) <= MOST_ARMS and is_fixed_within(frame[name], frame[subject])
    ]
    return min(options, key=lambda name: everyone.shape(name).partners.isdisjoint(visits), default=None)


def trajectories(averager: Averager, focus: list[str], draws: Draws) -> Trajectories:
    """The averager's rows are those of every visit, patient after patient."""
    everyone, term = averager.scenarios, averager.model.visits
    assert term
    visit, frame, found = term.written.visit, everyone.frame, []
    arm = _arm(everyone, focus, term.written.subject, term.aliases)
    observed_groups = averager.needs_observed_groups(draws)
    for level in distinct_values(everyone, arm) or [] if arm else [None]:
        ends = [level if arm else own for own in term.levels]
        questions = [
            Question("", arm or visit, start=end, end=end, within={visit: own})
            for own, end in zip(term.levels, ends, strict=True)
        ]
        means = np.array([averager.answer(own, [draws], observed_groups)[0].means[""][0] for own in questions])
        y = averager.rows.y[(frame[arm] == level).to_numpy()] if arm else averager.rows.y
        seen = pd.DataFrame(y.reshape(-1, len(term.levels)))
        label = everyone.blueprint.mask.stand_in(arm, level) or questions[0].values[0] if arm else "all"
        summaries = np.median(means, axis=1), np.quantile(means, INTERVAL, axis=1)
        found.append(Trajectory(label, len(seen), seen.count().to_numpy(), seen.mean().to_numpy(), *summaries))
    return Trajectories(arm, found)
