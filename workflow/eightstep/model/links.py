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
    sd = np.sqrt(variance)
    # The trapezoid rule converges geometrically once its step resolves the logistic curve.
    nodes = np.linspace(-4.8, 4.8, int(np.clip(5 * np.quantile(sd, 0.99), 11, 81)))
    weights = np.exp(-(nodes**2) / 2)
    total = np.zeros(np.broadcast(eta, sd).shape)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        total += weight * logistic(eta + node * sd)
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
    lambda y, offset, trials: float(logit((y.sum() + 0.5) / (trials.sum() + 1)) - offset.mean()),
    ("odds_ratio", "difference", "ratio"),
)
