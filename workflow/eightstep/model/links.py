"""Link functions, and means averaged over normal variation on their scale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from eightstep.arrays import Array

LARGEST_LOG = 200.0


def bounded_exp(eta: Any) -> Array:
    """Wide priors reach values whose exponential, or its square, would overflow."""
    return np.exp(np.clip(eta, -LARGEST_LOG, LARGEST_LOG))


def logistic(eta: Any) -> Array:
    return 1 / (1 + bounded_exp(-eta))  # Several times faster than SciPy's expit.


def _logistic_normal_mean(eta: Array, variance: Any) -> Array:
    if not np.any(variance):
        return logistic(eta)
    eta, sd = np.broadcast_arrays(eta, np.sqrt(variance))
    # The trapezoid rule converges geometrically once its step resolves the logistic curve. Each row has its own step.
    counts = np.clip(2 * np.ceil(2.5 * np.quantile(sd, 0.99, axis=-1)) + 1, 11, 81).astype(int)
    total = np.zeros(eta.shape)
    for count in np.unique(counts):
        rows, nodes = counts == count, np.linspace(-4.8, 4.8, count)
        weights, centre, spread = np.exp(-(nodes**2) / 2), eta[rows], sd[rows]
        total[rows] = sum(
            w * logistic(centre + node * spread) for node, w in zip(nodes, weights / weights.sum(), strict=True)
        )
    return total


@dataclass(frozen=True)
class Link:
    name: str
    mean: Callable[[Array, Any], Array]
    """The mean response at eta, averaged over normal noise of the given variance."""
    typical: Callable[[Array, Array, Array], float]
    """The eta that fits the average of y, given offsets and trials."""
    scales: tuple[str, ...]


IDENTITY = Link("", lambda eta, variance: eta, lambda y, offset, trials: float(np.mean(y - offset)), ("difference",))
LOG = Link(
    "log",
    lambda eta, variance: bounded_exp(eta + variance / 2),
    lambda y, offset, trials: float(np.log(y.sum() / bounded_exp(offset).sum())),
    ("ratio", "difference"),
)
LOGIT = Link(
    "logit",
    _logistic_normal_mean,
    lambda y, offset, trials: float(logit((y.sum() + 0.5) / (trials.sum() + 1)) - np.average(offset, weights=trials)),
    ("odds_ratio", "difference", "ratio"),
)
