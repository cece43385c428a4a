"""Link functions, and means averaged over normal variation on their scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from eightstep.arrays import Array

LARGEST_LOG = 200.0


def bounded_exp(eta: Any) -> Array:
    """Wide priors reach values whose exponential, or its square, would overflow."""
    return np.exp(np.clip(eta, -LARGEST_LOG, LARGEST_LOG))


def floored_log(probability: Any) -> Array:
    return np.log(np.maximum(probability, 1e-300))


def logistic(eta: Any) -> Array:
    return 1 / (1 + bounded_exp(-eta))  # Several times faster than SciPy's expit.


def softplus(eta: Array) -> Array:
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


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
    """The identity. The others override what differs."""

    lower: float = 0.0
    """Of a parameter under a log link."""
    name = ""

    def forward(self, value: Any) -> Any:
        return value

    def inverse(self, eta: Any) -> Any:
        return eta

    def mean(self, eta: Array, variance: Any) -> Array:
        """Of the inverse at eta, over normal noise of the given variance."""
        return eta

    def typical(self, y: Array, offset: Array) -> float:
        """The eta that fits the average of y, given offsets."""
        return float(self.forward(y.mean()) - offset.mean())


@dataclass(frozen=True)
class Log(Link):
    name = "log"

    def forward(self, value: Any) -> Any:
        return np.log(value - self.lower)

    def inverse(self, eta: Any) -> Any:
        return self.lower + bounded_exp(eta) if self.lower else bounded_exp(eta)

    def mean(self, eta: Array, variance: Any) -> Array:
        return self.inverse(eta + variance / 2)

    def typical(self, y: Array, offset: Array) -> float:
        return float(np.log(y.sum() / bounded_exp(offset).sum()))


@dataclass(frozen=True)
class Logit(Link):
    name = "logit"

    def forward(self, value: Any) -> Any:
        return logit(value)

    def inverse(self, eta: Any) -> Any:
        return logistic(eta)

    def mean(self, eta: Array, variance: Any) -> Array:
        return _logistic_normal_mean(eta, variance)


IDENTITY, LOG, LOGIT = Link(), Log(), Logit()
