"""Integrating the finest group term out, so that Stan samples a few dimensions in place of thousands.

With normal errors and one sigma, the log-likelihood is exactly a parabola in that term's effects b:

    its value at b = 0  +  (pull'b - b'Hb / 2) * weight,   with   H = Z'Z / s²,   pull = Z'(residuals at b = 0) / s²,

where s is sigma at the centre and weight = (s / sigma)². Times their normal prior, that has an integral in closed form,
which stan/shared/functions.stan adds. The effects are then exactly normal given each draw, and are drawn here.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.engine.accelerators import compression
from eightstep.engine.accelerators.group_blocks import diagonal_blocks
from eightstep.engine.coordinates import Coordinates
from eightstep.engine.problem import Problem
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.runtime.blocks import generator, in_blocks


def applies(model: Model) -> bool:
    return bool(model.groups) and compression.applies(model)


def integrate(problem: Problem, coordinates: Coordinates) -> Coordinates:
    """With the exact parabola in place of whatever they had for that term."""
    own, design, matrix = problem.effect_spans[-1], problem.designs[MU], problem.effect_matrices[MU]
    earlier = slice(own.start)
    weighted = matrix[:, own].T * np.exp(-2 * coordinates.log_centre[0])
    products = (weighted @ matrix).tocsr()
    per_earlier = products[:, earlier]
    per_earlier.resize(products.shape)
    return replace(
        coordinates,
        information=[*coordinates.information[:-1], diagonal_blocks(products[:, own], problem.model.groups[-1].size)],
        pull=np.append(coordinates.pull[earlier], weighted @ (problem.rows.y - design @ coordinates.centre)),
        pull_per_u=np.vstack([coordinates.pull_per_u[earlier], weighted @ design @ coordinates.root]),
        pull_per_b=sparse.vstack([coordinates.pull_per_b[earlier], per_earlier], format="csr"),
        log_weight_per_log=-2.0 * (np.arange(len(coordinates.log_centre)) == 0),  # sigma is the only constant.
        integrated=own.stop - own.start,
    )


def draw_effects(
    coordinates: Coordinates, u: Array, sampled: Array, sigma: Array, factor: Array, seed: int
) -> tuple[Array, Array]:
    """All effects × draws, and what the integrated ones add to each draw's log-likelihood.

    `factor` is their covariance's Cholesky factor. Here and below, the draws are the last axis.
    """
    own, count = slice(coordinates.sampled, None), len(sigma)
    information = np.moveaxis(coordinates.information[-1], 0, -1)
    per_sampled = coordinates.pull_per_b[own, : coordinates.sampled]
    weights = (np.exp(coordinates.log_centre[0]) / sigma) ** 2
    whiten = np.linalg.inv(np.moveaxis(factor, -1, 0))
    prior_precision = np.einsum("ski,skj->ijs", whiten, whiten)
    effects, gain = np.empty((len(coordinates.pull), count)), np.empty(count)
    effects[: coordinates.sampled] = sampled

    def draw(part: slice) -> None:
        pull = coordinates.pull[own, None] - coordinates.pull_per_u[own] @ u[:, part] - per_sampled @ sampled[:, part]
        pull = weights[part] * pull.reshape(len(information), -1, pull.shape[1])
        curvature = information[..., None] * weights[part]
        rng = generator(seed, "effects", part.start)
        drawn = _normal_draws(curvature + prior_precision[:, :, None, part], pull, rng)
        effects[own, part] = drawn.reshape(-1, drawn.shape[-1])
        gain[part] = (drawn * (pull - (curvature * drawn).sum(axis=1) / 2)).sum(axis=(0, 1))

    in_blocks(draw, count, information.size)
    return effects, gain


def _normal_draws(precision: Array, pull: Array, rng: np.random.Generator) -> Array:
    """With mean precision⁻¹ pull. The small matrices' axes come first: NumPy would solve them one at a time."""
    values = pull.copy()
    # Gaussian elimination leaves in row i the precision and pull of effect i, with the earlier ones integrated out.
    for i in range(len(values)):
        ratios = precision[i + 1 :, i] / precision[i, i]
        precision[i + 1 :] -= ratios[:, None] * precision[i]
        values[i + 1 :] -= ratios * values[i]
    # So each is drawn given the later ones, from the last to the first.
    for i in reversed(range(len(values))):
        values[i] += np.sqrt(precision[i, i]) * rng.standard_normal(values[i].shape)
        values[i] = (values[i] - (precision[i, i + 1 :] * values[i + 1 :]).sum(axis=0)) / precision[i, i]
    return values
