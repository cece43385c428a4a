"""The complete cases, whose answer is given beside that of all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.answers.effects import Effect
from eightstep.arrays import Array
from eightstep.imputation.gaps import Gaps
from eightstep.model.model import Model


@dataclass(frozen=True)
class CompleteCases:
    rows: Array
    count: int
    """Of rows or, with `repeated`, of patients."""
    can_be_fitted: bool


def complete_cases(model: Model, frame: pd.DataFrame, gaps: Gaps | None) -> CompleteCases | None:
    """None where there are no others, or where they are all that the model uses."""
    if not (gaps or model.visits):
        return None
    rows = model.rows(frame)
    complete, visits = ~gaps.incomplete if gaps else np.ones(len(rows), bool), 1
    if model.visits:
        visits = len(model.visits.levels)
        complete = np.bincount(rows.persons, complete)[rows.persons] == visits
    if complete.all():
        return None
    count, designs = int(complete.sum()) // visits, [rows.designs[term.name] for term in model.coefficients]
    are_enough = count > max(visits, designs[0].shape[1] // visits) + 2 and np.ptp(rows.y[complete]) > 0
    # Otherwise the priors alone would answer for some level.
    is_full = are_enough and all(np.linalg.matrix_rank(own[complete]) == np.linalg.matrix_rank(own) for own in designs)
    has_events = not model.is_time or rows.has_event[complete].any()
    return CompleteCases(complete, count, bool(is_full and has_events))


@dataclass(frozen=True)
class CompleteAnswers:
    cases: int
    effects: list[Effect]
    fault: str = ""
    """Why there are none."""
