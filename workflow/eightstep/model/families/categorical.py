"""Unordered levels. Each has a linear predictor, and a probability in proportion to its exponential."""

from collections.abc import Iterator, Mapping
from functools import cache, reduce
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
from scipy.stats import qmc

from eightstep.arrays import Array
from eightstep.model.family import MU, Information, Parameter, Values, mean_with
from eightstep.model.levels import LevelFamily, Levels
from eightstep.model.links import LOGIT, bounded_exp

NODES = 64


@cache
def _nodes(levels: int) -> Array:
    """Evenly spread standard normal points, in opposite pairs and with exactly the right covariance."""
    half = qmc.MultivariateNormalQMC(np.zeros(levels), rng=0).random(NODES // 2)
    left, _, right = np.linalg.svd(half, full_matrices=False)
    return np.vstack([left @ right, -left @ right]) * len(half) ** 0.5


class Categorical(LevelFamily):
    """mu is the second level's predictor, and the reference's comes last. Only group effects and bends move that."""

    name = "categorical"
    parameters: tuple[Parameter, ...] = (mean_with(LOGIT),)
    maths = "unordered levels, with P(level k) in proportion to exp(ηₖ)"
    effect_scales = ("difference", "ratio")
    is_ordered = False
    most_levels = 100

    def of_levels(self, levels: Levels) -> Self:
        other, labels = super().of_levels(levels), [*levels.levels[1:], levels.levels[0]]
        other.parameters = tuple(
            Parameter(f"level {place}" if place else MU, LOGIT, "", label=label) for place, label in enumerate(labels)
        )
        return other

    @property
    def by_level(self) -> list[str]:
        return [own.name for own in (self.parameters[-1], *self.parameters[:-1])]

    def _below_peak(self, at: Values) -> Iterator[Array]:
        peak = reduce(np.maximum, at.linear.values())
        return (at.linear[name] - peak for name in self.by_level)

    def log_density(self, y: Array, at: Values) -> Array:
        codes, own, total = self.codes(y), np.zeros(at.eta.shape), np.zeros(at.eta.shape)
        for code, eta in enumerate(self._below_peak(at)):
            total += np.exp(eta)
            np.copyto(own, eta, where=codes == code)
        return own - np.log(total)

    def _given_groups(self, at: Values) -> Iterator[Array]:
        odds = [bounded_exp(eta) for eta in self._below_peak(at)]
        total = sum(odds)
        return (own / total for own in odds)

    def probabilities(self, at: Values, variance: Any = 0.0) -> Iterator[Array]:
        variances = {**at.unseen, MU: variance}
        if not any(np.any(own) for own in variances.values()):
            return self._given_groups(at)
        odds = [bounded_exp(eta) for eta in self._below_peak(at)]
        sds = np.sqrt(np.broadcast_arrays(*(variances.get(name, 0.0) for name in self.by_level)))
        sds = sds[:, :1] if (sds == sds[:, :1]).all() else sds
        stacked, found = np.array(odds), np.zeros((len(odds), *at.eta.shape))
        for node in _nodes(len(odds)):
            moved = stacked * bounded_exp(sds * node[:, None, None])
            moved /= moved.sum(axis=0)
            found += moved
        return iter(found / NODES)

    def cdf(self, y: Array, at: Values) -> Array:
        pairs = zip(self.values, self._given_groups(at), strict=True)
        return sum((share * (value <= y) for value, share in pairs), np.zeros(at.eta.shape))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        left, codes = rng.random(at.eta.shape), np.zeros(at.eta.shape, int)
        for share in self._given_groups(at):
            left -= share
            codes += left > 0
        return self.values[np.minimum(codes, len(self.values) - 1)]

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        return 0.0  # Any other centre would favour some level.

    def sides(self, y: Array, trials: Array) -> Array:
        return np.zeros(len(y))

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"observed": (self.codes(y) - 1) % len(self.values) * len(y) + np.arange(1, len(y) + 1)}

    def joint_derivatives(self, y: Array, at: Values) -> tuple[Mapping[str, Array], Information]:
        shares = dict(zip(self.by_level, self._given_groups(at), strict=True))
        slopes = {name: (y == value) - shares[name] for name, value in zip(shares, self.values, strict=True)}
        pairs = combinations_with_replacement(shares, 2)
        return slopes, (
            (first, second, shares[first] * ((first == second) - shares[second])) for first, second in pairs
        )


FAMILY = Categorical()
