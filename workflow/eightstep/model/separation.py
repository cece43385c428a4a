"""Whether some predictors give a discrete or censored outcome perfectly, so that the likelihood has no maximum."""

import numpy as np
from scipy.optimize import linprog

from eightstep.arrays import Array
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly


def separating_direction(model: Model, rows: Rows) -> Array | None:
    """In the centred basis, coefficients along which the likelihood never falls."""
    if model.is_censored:
        side = 1.0 * np.isinf(rows.known["upper"]) - np.isinf(rows.known["lower"])
    else:
        side = np.where(rows.y == 0, -1.0, (rows.y == rows.trials) * model.family.counts_events)
    design, sample = rows.designs[model.coefficients[0].name], evenly(len(rows), 1000)
    direction = _separating(design[sample], side[sample])
    is_settled = direction is None and np.linalg.matrix_rank(design[sample]) == design.shape[1]
    return direction if len(rows) <= 1000 or is_settled else _separating(design, side)


def _separating(design: Array, side: Array) -> Array | None:
    """By linear programming (Konis 2007)."""
    distinct = np.unique(np.column_stack([design, side]), axis=0)
    design, side = distinct[:, :-1], distinct[:, -1]
    pushed, pinned = design[side != 0] * side[side != 0, None], design[side == 0]
    if not len(pushed) or (len(pinned) and np.linalg.matrix_rank(pinned) == design.shape[1]):
        return None
    best = linprog(-pushed.sum(axis=0), -pushed, np.zeros(len(pushed)), pinned, np.zeros(len(pinned)), bounds=(-1, 1))
    return best.x if best.success and (pushed @ best.x).max() > 1e-4 else None
