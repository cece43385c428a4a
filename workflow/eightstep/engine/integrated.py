"""The finest group term of a Gaussian model is integrated out in Stan, which then samples only a few dimensions.

Given the other parameters its effects are exactly normal, and are drawn here.
"""

from collections.abc import Mapping

import numpy as np

from eightstep.arrays import Array
from eightstep.engine.stan_data import Coordinates
from eightstep.runtime.blocks import generator, in_blocks


def restore_effects(coordinates: Coordinates, output: Mapping[str, Array], seed: int) -> dict[str, Array]:
    """Stan's `b` and `log_likelihood` as they would be had it sampled those effects too."""
    data, conditionals, sampled = coordinates.data, coordinates.fitted.conditionals, coordinates.sampled_effects
    information = np.moveaxis(conditionals.information[-1], 0, -1)
    size, count = len(information), output["u"].shape[1]
    coupling = conditionals.coupling[sampled:, :sampled]
    weights = (np.exp(data["log_centre"][0]) / output["positive"][0]) ** 2
    whiten = np.linalg.inv(output["factors"][-(size**2) :].T.reshape(count, size, size))
    prior_precision = np.einsum("ski,skj->ijs", whiten, whiten)
    effects, log_likelihood = np.empty((data["B"], count)), output["log_likelihood"].copy()
    effects[:sampled] = output.get("b", 0)

    def draw(part: slice) -> None:
        pull = data["pull"][sampled:, None] - data["pull_per_u"][sampled:] @ output["u"][:, part]
        pull = weights[part] * (pull - coupling @ effects[:sampled, part]).reshape(size, -1, pull.shape[1])
        curvature = information[..., None] * weights[part]
        drawn = _normal_draws(
            curvature + prior_precision[:, :, None, part], pull, generator(seed, "effects", part.start)
        )
        effects[sampled:, part] = drawn.reshape(-1, drawn.shape[-1])
        log_likelihood[0, part] += (drawn * (pull - (curvature * drawn).sum(axis=1) / 2)).sum(axis=(0, 1))

    in_blocks(draw, count, information.size)
    return {"b": effects, "log_likelihood": log_likelihood}


def _normal_draws(precision: Array, pull: Array, rng: np.random.Generator) -> Array:
    """With mean precision⁻¹ pull. The small matrices' axes come first: NumPy would solve them one at a time."""
    values = pull.copy()
    for i in range(len(values)):
        ratios = precision[i + 1 :, i] / precision[i, i]
        precision[i + 1 :] -= ratios[:, None] * precision[i]
        values[i + 1 :] -= ratios * values[i]
    for i in reversed(range(len(values))):
        values[i] += np.sqrt(precision[i, i]) * rng.standard_normal(values[i].shape)
        values[i] = (values[i] - (precision[i, i + 1 :] * values[i + 1 :]).sum(axis=0)) / precision[i, i]
    return values
