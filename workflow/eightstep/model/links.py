"""Link functions, and means averaged over normal variation on their scale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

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


def log_between(above_low: Array, above_high: Array, below_low: Array, below_high: Array) -> Array:
    """The log probability between two ends, from the logs of their smaller tails, since the others round to 1."""
    beyond, tail = np.where(above_low < below_high, above_high, below_low), np.minimum(above_low, below_high)
    return tail + floored_log(-np.expm1(np.minimum(beyond - tail, 0)))


class NormalNoise:
    """Averages over normal noise in rows × draws, by the trapezoid rule.

    That converges geometrically once its step resolves the curve, so each row has its own step.
    """

    def __init__(self, variance: Any, shape: tuple[int, ...], steepness: float = 1.0) -> None:
        self.parts: list[tuple[Array, Array, Array]] = []
        if np.any(variance):
            sd = np.broadcast_to(np.sqrt(variance), shape)
            counts = np.clip(2 * np.ceil(2.5 * steepness * np.quantile(sd, 0.99, axis=-1)) + 1, 11, 81).astype(int)
            self.parts = [(counts == own, sd[counts == own], np.linspace(-4.8, 4.8, own)) for own in np.unique(counts)]

    def mean(self, function: Callable[[Array], Array], eta: Array) -> Array:
        if not self.parts:
            return function(eta)
        total = np.zeros(eta.shape)
        for rows, sd, nodes in self.parts:
            weights, centre = np.exp(-(nodes**2) / 2), eta[rows]
            pairs = zip(nodes, weights / weights.sum(), strict=True)
            total[rows] = sum(weight * function(centre + node * sd) for node, weight in pairs)
        return total


@dataclass(frozen=True)
class Link:
    """The identity. The others override what differs."""

    lower: float = 0.0
    """Of a parameter under a log link."""
    name = ""
    is_probability = False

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
    """The inverse of a probability's link is a CDF. Its other links override what differs."""

    name = "logit"
    is_probability = True
    stan_code = 1
    steepness = 1.0
    """Beside the logistic curve's."""

    def forward(self, value: Any) -> Any:
        return special.logit(value)

    def inverse(self, eta: Any) -> Any:
        return logistic(eta)

    def complement(self, eta: Any) -> Any:
        return self.inverse(-eta)

    def log_cdf(self, eta: Array) -> Array:
        return -softplus(-eta)

    def log_sf(self, eta: Array) -> Array:
        return self.log_cdf(-eta)

    def log_pdf(self, eta: Array) -> Array:
        return self.log_cdf(eta) + self.log_sf(eta)

    def log_pdf_slope(self, eta: Array) -> Array:
        return 1 - 2 * logistic(eta)

    def log_between(self, low: Array, high: Array) -> Array:
        """Either end may be infinite."""
        return self.log_cdf(high) + self.log_sf(low) + floored_log(-np.expm1(low - high))

    def mean(self, eta: Array, variance: Any) -> Array:
        return NormalNoise(variance, eta.shape, self.steepness).mean(self.inverse, eta)


@dataclass(frozen=True)
class Probit(Logit):
    name = "probit"
    stan_code = 2
    steepness = 1.8

    def forward(self, value: Any) -> Any:
        return special.ndtri(value)

    def inverse(self, eta: Any) -> Any:
        return special.ndtr(eta)

    def log_cdf(self, eta: Array) -> Array:
        return special.log_ndtr(eta)

    def log_pdf(self, eta: Array) -> Array:
        return -(eta**2 + np.log(2 * np.pi)) / 2

    def log_pdf_slope(self, eta: Array) -> Array:
        return -eta

    def log_between(self, low: Array, high: Array) -> Array:
        return log_between(self.log_sf(low), self.log_sf(high), self.log_cdf(low), self.log_cdf(high))


@dataclass(frozen=True)
class Cloglog(Probit):
    name = "cloglog"
    stan_code = 3
    steepness = 2.5

    def forward(self, value: Any) -> Any:
        return np.log(-np.log1p(-value))

    def inverse(self, eta: Any) -> Any:
        return -np.expm1(-bounded_exp(eta))

    def complement(self, eta: Any) -> Any:
        return np.exp(-bounded_exp(eta))

    def log_cdf(self, eta: Array) -> Array:
        return np.where(eta < -30, eta, np.log(self.inverse(eta)))

    def log_sf(self, eta: Array) -> Array:
        return -bounded_exp(eta)

    def log_pdf(self, eta: Array) -> Array:
        return eta - bounded_exp(eta)

    def log_pdf_slope(self, eta: Array) -> Array:
        return 1 - bounded_exp(eta)


IDENTITY, LOG, LOGIT = Link(), Log(), Logit()
PROBABILITY_LINKS = {link.name: link for link in (LOGIT, Probit(), Cloglog())}
