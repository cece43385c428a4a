"""What is predicted for a row that has a group to itself, with that group's effects integrated out.

Only the row informs those effects, so leaving it out sends them back to their prior. Importance sampling cannot reach
that far, and would leave the row predicting itself. Without the effects, its weights are as tame as any row's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from eightstep.arrays import Array
from eightstep.model.family import SIGMA
from eightstep.model.model import Model
from eightstep.model.predictive import Predictive
from eightstep.model.rows import Draws, Rows, stable_centre

REACH = 6.5
"""Of the nodes, in sds of the effects."""
STEP = 0.3


def without_lone_groups(rows: Rows) -> Rows:
    """With each group of one row as a new one."""
    members = {name: np.where(np.bincount(own)[own] == 1, -1, own) for name, own in rows.members.items()}
    return replace(rows, members=members)


@dataclass(frozen=True)
class Mixture:
    """`base` with eta moved by each of `shifts`. These and `weights` are nodes × rows × draws."""

    base: Predictive
    shifts: Array
    weights: Array

    def _parts(self) -> Iterator[tuple[Array, Predictive]]:
        return zip(self.weights, map(self.base.moved, self.shifts), strict=True)

    def log_density(self) -> Array:
        logs = np.array([part.log_density() for _, part in self._parts()])
        peak = logs.max(axis=0)
        return np.log(np.sum(self.weights * np.exp(logs - peak), axis=0)) + peak

    def cdf_bounds(self) -> tuple[Array, Array]:
        low, high = np.sum([weight * np.array(part.cdf_bounds()) for weight, part in self._parts()], axis=0)
        return low, high

    def mean(self) -> Array:
        """Under a log link, a rare draw of a large sd would decide it. The median then stands for all draws."""
        centre, is_swayed = stable_centre(means := self.base.mean())
        return np.where(is_swayed[:, None], centre[:, None], means)


def integrated(model: Model, rows: Rows, apart: Rows, draws: Draws) -> Mixture:
    """`apart` is the same rows without their lone groups. However many those are, they add one normal term to eta."""
    base = model.predictive(apart, draws)
    if model.family.is_normal:
        widening = np.log1p(base.variance / base.at[SIGMA.name] ** 2) / 2
        wider = replace(base, at=base.at.moved(SIGMA.name, widening), variance=0.0)
        return Mixture(wider, np.zeros((1, 1, 1)), np.ones((1, 1, 1)))
    # In that term's sds, the integrand has two widths: the prior's 1, and the likelihood's, which may be far less.
    # So the nodes are even in t, where z = centre + width × sinh(t): close together at the draw's own z, which lies
    # under the likelihood, and ever wider apart out to the prior's ends. The trapezoid rule converges geometrically.
    fitted, sd = model.predictive(rows, draws), np.sqrt(base.variance)
    centre = np.divide(fitted.at.eta - base.at.eta, sd, out=np.zeros(sd.shape), where=sd > 0)
    information = fitted.derivatives()[1]
    # A draw in a heavy tail sees no curvature, and borrows the row's usual one.
    width = (1 + base.variance * np.maximum(information, information.mean(axis=1, keepdims=True))) ** -0.5
    end = np.arcsinh((REACH + np.abs(centre)) / width)
    t = np.linspace(-1, 1, 2 * int(np.ceil(end.max() / STEP)) + 1)[:, None, None] * end
    z = centre + width * np.sinh(t)
    return Mixture(base, sd * z, softmax(np.log(np.cosh(t)) - np.minimum(z**2, 1000) / 2, axis=0))
