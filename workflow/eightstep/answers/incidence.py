"""Risks by a time, and the mean time free of any event, from the causes' cumulative hazards."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from eightstep.arrays import Array
from eightstep.model.censored_family import Censored
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows

NODES = {1: 15, 2: 9}
"""For each cause's frailty, by the number of causes."""


def frailty_nodes(model: Model) -> tuple[Array, Array]:
    """Nodes × causes of standard normal values, and their weights, with which to average over unseen groups."""
    count = len(model.causes)
    nodes, each = np.polynomial.hermite_e.hermegauss(NODES[count] if model.groups else 1)
    weights = np.prod(np.array(list(product(each / each.sum(), repeat=count))), axis=1)
    kept = weights > 1e-6
    return np.array(list(product(nodes, repeat=count)))[kept], weights[kept] / weights[kept].sum()


def incidence(model: Model, rows: Rows, draws: Draws, grid: Array, scores: Array) -> Iterator[tuple[Array, Array]]:
    """At each later point of the grid, rows × draws of the risk of the event and of the mean event-free time so far.

    `scores` are rows × causes: where each row's unseen groups lie, in their sds. Between two points the hazards are
    taken as constant. That is exact for the risk where there is one cause. Each step writes over the last one's arrays.
    """
    hazards = []
    for place, cause in enumerate(model.causes):
        own = cause.model.predictive(rows, cause.draws(draws))
        assert isinstance(own.family, Censored)
        at = own.at.moved(MU, np.sqrt(own.variance) * scores[:, [place]]) if model.groups else own.at
        hazards.append(pairwise(own.family.cumulative_hazards(grid, at)))
    risk, area, free = (
        np.zeros((len(rows), len(draws))),
        np.zeros((len(rows), len(draws))),
        np.ones((len(rows), len(draws))),
    )
    for length, *ends in zip(np.diff(grid), *hazards, strict=True):
        first, *others = (np.maximum(after - before, 1e-200) for before, after in ends)
        total = sum(others, first)
        leaving = np.expm1(-total)
        leaving *= free
        free += leaving
        leaving /= total  # Less the share of the segment that is spent free of any event.
        risk -= leaving * first
        area -= leaving * length
        yield risk, area


def risks_of_rows(model: Model, rows: Rows, draws: Draws, grid: Array, places: Array) -> Array:
    """Places × rows × draws, each averaged over the groups that the fit has not seen."""
    nodes, weights = frailty_nodes(model)
    if rows.are_in_seen_groups:
        nodes, weights = 0 * nodes[:1], np.ones(1)
    if len(model.causes) == 1:
        grid, places = grid[[0, *places]], np.arange(1, len(places) + 1)
    found = np.zeros((len(places), len(rows), len(draws)))
    for node, weight in zip(nodes, weights, strict=True):
        for place, (risk, _) in enumerate(incidence(model, rows, draws, grid, np.tile(node, (len(rows), 1))), 1):
            if place in places:
                found[places == place] += weight * risk
    return found
