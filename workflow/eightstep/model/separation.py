"""Whether some predictors give a discrete or censored outcome perfectly, so that the likelihood has no maximum."""

import numpy as np
from scipy.optimize import linprog

from eightstep.arrays import Array
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly
from eightstep.model.terms.fixed import Fixed

MOST_BANDS = 12


def sides(model: Model, rows: Rows) -> Array:
    """1 or -1 for a row at an end of the outcome's range, or censored there. Alone, such rows have no best fit."""
    if model.is_censored:
        return 1.0 * np.isinf(rows.known["upper"]) - np.isinf(rows.known["lower"])
    return model.family.sides(rows.y, rows.trials)


def separating_direction(model: Model, rows: Rows) -> Array | None:
    """In the centred basis, coefficients of mu along which the likelihood never falls."""
    design, side = rows.designs[model.coefficients[0].name], sides(model, rows)
    if model.thresholds:
        direction = _direction(*_against_cuts(design[:, 1:], rows.y))
        return None if direction is None else np.append(0, direction[: design.shape[1] - 1])
    return _direction(design[~np.isnan(side)], side[~np.isnan(side)]) if np.nansum(np.abs(side)) else None


def separated_events(model: Model, rows: Rows) -> dict[str, tuple[Fixed, Array]]:
    """The same for each level of a categorical outcome against the rest, and for a zero against any other value."""
    fixed, events = model.coefficients[-1], {}
    if model.family.zero_part:
        events = {"a zero": rows.y == 0}
    elif model.levels and not model.thresholds:
        events = {f"the level {level}": rows.y == place for place, level in enumerate(model.levels, 1)}
    found = {name: _direction(rows.designs[fixed.name], 2.0 * own - 1) for name, own in events.items() if own.any()}
    return {name: (fixed, direction) for name, direction in found.items() if direction is not None}


def _against_cuts(design: Array, y: Array) -> tuple[Array, Array]:
    """Each row lies above one threshold and below the next. Many levels are merged, but for those at the ends."""
    edges = np.unique(y)[:-1]
    if len(edges) > MOST_BANDS:
        edges = np.unique([edges[0], *np.quantile(y[y <= edges[-1]], np.linspace(0, 1, MOST_BANDS), method="lower")])
    bands, cuts = np.searchsorted(edges, y), np.eye(len(edges))
    above, below = bands > 0, bands < len(edges)
    pairs = [design[above], -cuts[bands[above] - 1]], [design[below], -cuts[bands[below]]]
    return np.block([*pairs]), np.repeat([1.0, -1.0], [above.sum(), below.sum()])


def _direction(design: Array, side: Array) -> Array | None:
    sample = evenly(len(side), 1000)
    direction = _separating(design[sample], side[sample])
    is_settled = direction is None and np.linalg.matrix_rank(design[sample]) == design.shape[1]
    return direction if len(side) <= 1000 or is_settled else _separating(design, side)


def _separating(design: Array, side: Array) -> Array | None:
    """By linear programming (Konis 2007)."""
    distinct = np.unique(np.column_stack([design, side]), axis=0)
    design, side = distinct[:, :-1], distinct[:, -1]
    pushed, pinned = design[side != 0] * side[side != 0, None], design[side == 0]
    if not len(pushed) or (len(pinned) and np.linalg.matrix_rank(pinned) == design.shape[1]):
        return None
    best = linprog(-pushed.sum(axis=0), -pushed, np.zeros(len(pushed)), pinned, np.zeros(len(pinned)), bounds=(-1, 1))
    return best.x if best.success and (pushed @ best.x).max() > 1e-4 else None
