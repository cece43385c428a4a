"""Equal rows as one, with their number. A table with `frequency`, or of a few categories, shrinks to its cells."""

from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.engine.problem import Problem


def merged(problem: Problem) -> Problem | None:
    """None where that would not halve the rows. Only Stan weighs them, so this comes after the other accelerators."""
    rows = problem.rows
    if not problem.model.family.takes_cases:
        return None
    cell = np.zeros(len(rows), int)
    for column in (
        rows.y,
        rows.trials,
        *rows.members.values(),
        *(own for each in rows.designs.values() for own in each.T),
    ):
        codes, distinct = pd.factorize(column)
        cell = pd.factorize(cell * len(distinct) + codes)[0]
        if 2 * (cell.max() + 1) > len(rows):
            return None
    _, firsts, cases = np.unique(cell, return_index=True, return_counts=True)
    return replace(problem, rows=rows[firsts], offset=problem.offset[firsts], cases=cases)
