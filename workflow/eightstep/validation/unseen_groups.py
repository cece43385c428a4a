"""The joint density of held-out rows, integrated over the effects of groups that the fit never saw.

Drawing those effects from their prior fails for a group with many rows, since few draws land near its data.
So for each posterior draw they are importance-sampled around their conditional mode.
"""

from dataclasses import replace

import numpy as np

from eightstep.arrays import Array
from eightstep.model.correlated import innovations_at
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.model.predictive import Predictive
from eightstep.model.rows import Draws, Rows
from eightstep.validation.blind import Blind

MOST_STEPS = 30


def integrated_log_density(
    model: Model, rows: Rows, known: Rows, draws: Draws, rng: np.random.Generator, blind: Blind | None = None
) -> Array:
    """One value per draw used. `known` is `rows` with the unseen groups' indices at -1."""
    unseen = {name: np.unique(members[known.members[name] < 0]) for name, members in rows.members.items()}
    effects = sum(len(unseen[group.name]) * group.size for group in model.groups)
    draws = draws.thinned(int(np.clip(4e6 / (len(rows) * effects), 100, 1000)))
    blind = blind if blind and blind.has_gaps(rows).any() else None
    draws = draws.thinned(int(np.clip(2e6 / (len(rows) * blind.versions), 50, 200))) if blind else draws
    loadings = _loadings(model, rows, unseen, draws)
    base = model.predictive(known, draws)
    if blind:  # The filled table then only guides the search. Where a slope's own column has gaps, they move it too.
        over_gaps = blind.predictive(model, known, draws, blind.sharing[rows.position])
        over_loadings = _loadings(model, blind.copies(rows), unseen, draws)
    if model.visits:  # An effect moves a visit's prediction only by what the earlier visits do not already show.
        filtered = [np.multiply(*innovations_at(own.T, base.at)).T for own in np.moveaxis(loadings[MU], -1, 0)]
        base, loadings = base.given_earlier(), {MU: np.stack(filtered, axis=-1)}
    family = base.family

    def given(z: Array, start: Predictive = base, by: dict[str, Array] = loadings) -> Predictive:
        for name, own in by.items():
            start = start.moved((own @ z[:, :, None])[:, :, 0].T, name)
        return start

    def log_joint(z: Array) -> Array:
        own = replace(over_gaps, copies=given(z, over_gaps.copies, over_loadings)) if blind else given(z)
        return own.log_density().sum(axis=0) - (z**2).sum(axis=1) / 2

    mode = np.zeros((len(draws), effects))
    for _ in range(MOST_STEPS):
        slopes, information = family.joint_derivatives(base.modelled, given(mode).at)
        gradient = sum((slopes[name].T[:, None, :] @ own)[:, 0] for name, own in loadings.items()) - mode
        precision = np.tile(np.eye(effects), (len(draws), 1, 1))
        for first, second, weights in (own for own in information if set(own[:2]) <= set(loadings)):
            weights = np.broadcast_to(weights, slopes[first].shape).T
            block = loadings[first].swapaxes(1, 2) @ (weights[:, :, None] * loadings[second])
            precision += block if first == second else block + block.swapaxes(1, 2)
        step = np.linalg.solve(precision, gradient[:, :, None])[:, :, 0]
        # A full step can overshoot by far under a log link.
        mode += step if family.is_normal else step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if family.is_normal or (gradient * step).sum(axis=1).max() < 0.05:
            break
    if family.is_normal and not blind:  # The integrand is exactly normal.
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


def _loadings(model: Model, rows: Rows, unseen: dict[str, Array], draws: Draws) -> dict[str, Array]:
    """Draws × rows × effects: how each linear predictor responds to each standardised unseen effect."""
    blocks = []
    for group in model.groups:
        response = rows.designs[group.name] @ np.moveaxis(draws[group.factor_name], -1, 0)
        members = rows.members[group.name]
        blocks += [(group.parameter.name, response * (members == own)[:, None]) for own in unseen[group.name]]
    return {name: np.concatenate([block * (owner == name) for owner, block in blocks], axis=2) for name in dict(blocks)}
