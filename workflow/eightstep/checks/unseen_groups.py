"""The joint density of held-out rows, integrated over the effects of groups that the fit never saw.

Drawing those effects from their prior fails for a group with many rows, since few draws land near its data.
So for each posterior draw they are importance-sampled around their conditional mode.
"""

from dataclasses import replace

import numpy as np

from eightstep.arrays import Array
from eightstep.model.regression import Regression
from eightstep.model.rows import Draws, Rows

MOST_STEPS = 30


def integrated_log_density(model: Regression, rows: Rows, known: Rows, draws: Draws, rng: np.random.Generator) -> Array:
    """One value per draw used. `known` is `rows` with the unseen groups' indices at -1."""
    effects = sum(
        len(np.unique(index[seen < 0])) * group.size
        for index, seen, group in zip(rows.group_index, known.group_index, model.groups, strict=True)
    )
    draws = draws.thinned(int(np.clip(4e6 / (len(rows) * effects), 100, 1000)))
    loadings = _loadings(rows, known, draws)
    base, family = model.predictive(known, draws), model.family

    def eta_at(z: Array) -> Array:
        return base.eta + (loadings @ z[:, :, None])[:, :, 0].T

    def log_joint(z: Array) -> Array:
        return replace(base, eta=eta_at(z)).log_density().sum(axis=0) - (z**2).sum(axis=1) / 2

    mode = np.zeros((len(draws), effects))
    for _ in range(MOST_STEPS):
        eta = eta_at(mode)
        weights = np.broadcast_to(family.information(eta, base.given), eta.shape).T
        precision = loadings.swapaxes(1, 2) @ (weights[:, :, None] * loadings) + np.eye(effects)
        gradient = (family.score(base.modelled, eta, base.given).T[:, None, :] @ loadings)[:, 0] - mode
        step = np.linalg.solve(precision, gradient[:, :, None])[:, :, 0]
        # A full step can overshoot by far under a log link.
        mode += step if family.least_squares else step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if family.least_squares or (gradient * step).sum(axis=1).max() < 0.05:
            break
    if family.least_squares:  # The integrand is exactly normal.
        return log_joint(mode) - np.linalg.slogdet(precision)[1] / 2

    root = np.linalg.cholesky(precision)
    log_height = np.log(np.einsum("sii->si", root)).sum(axis=1)
    offsets = np.linalg.solve(root.swapaxes(1, 2), rng.standard_normal((len(draws), effects, 2))).transpose(2, 0, 1)
    # One point in five comes from the prior, which bounds the weights where the tails are heavier than normal.
    points = [*(mode + offsets), *(mode - offsets), rng.standard_normal(mode.shape)]
    log_weights = []
    for z in points:
        near_mode = log_height - (((z - mode)[:, None, :] @ root)[:, 0] ** 2).sum(axis=1) / 2
        log_weights.append(log_joint(z) - np.logaddexp(np.log(0.8) + near_mode, np.log(0.2) - (z**2).sum(axis=1) / 2))
    return np.logaddexp.reduce(log_weights) - np.log(len(points))


def _loadings(rows: Rows, known: Rows, draws: Draws) -> Array:
    """Draws × rows × effects: how each row's eta responds to each standardised unseen effect."""
    blocks = []
    for index, seen, design, factor in zip(
        rows.group_index, known.group_index, rows.group_design, draws.group_factors, strict=True
    ):
        response = design @ np.moveaxis(factor, -1, 0)
        blocks += [response * (index == group)[:, None] for group in np.unique(index[seen < 0])]
    return np.concatenate(blocks, axis=2)
