"""Pareto-smoothed leave-one-out and WAIC terms for a block of rows (Vehtari and others 2024).

ArviZ smooths one row at a time, which would be most of the wait for a big table. Tests hold this to R's loo.
"""

import math
from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array


@dataclass(frozen=True)
class Smoothed:
    elpd: Array
    lppd: Array
    p_waic: Array
    pareto_k: Array
    log_weight_cap: Array
    """The largest smoothed log weight, on the scale of minus the log-likelihood."""


def k_limit(draws: int) -> float:
    return min(1 - 1 / math.log10(draws), 0.7)


def smooth(log_lik: Array) -> Smoothed:
    """`log_lik` is rows × draws, and is overwritten."""
    draws = log_lik.shape[1]
    length = math.ceil(min(0.2 * draws, 3 * math.sqrt(draws)))
    log_lik.partition(length, axis=1)
    # The smallest likelihoods have the largest weights: these are the cut-off, then the tail in rising order.
    lowest = np.sort(log_lik[:, : length + 1], axis=1)[:, ::-1]
    floor, peak = lowest[:, -1:].copy(), log_lik.max(axis=1, keepdims=True)
    raw = np.exp(floor - lowest)
    tail, k = _smoothed_tail(raw[:, 1:], raw[:, :1])

    log_lik -= peak
    p_waic = (np.einsum("ij,ij->i", log_lik, log_lik) - log_lik.sum(axis=1) ** 2 / draws) / (draws - 1)
    scratch = np.exp(log_lik)
    lppd = np.log(scratch.mean(axis=1)) + peak[:, 0]
    if (peak - floor).max() < 600:  # Nothing has underflowed, and dividing is quicker than a second exponential.
        weights = np.divide(np.exp(floor - peak), scratch, out=scratch)
    else:
        weights = np.exp(floor - peak - log_lik)
    body = weights[:, length:].sum(axis=1)
    # Outside the tail, each weight times its likelihood is the same constant.
    with np.errstate(divide="ignore"):
        in_tail = np.log(tail) + lowest[:, 1:] - floor
    top = np.maximum(in_tail.max(axis=1), 0)
    total = np.log((draws - length) * np.exp(-top) + np.exp(in_tail - top[:, None]).sum(axis=1)) + top
    elpd = floor[:, 0] + total - np.log(body + tail.sum(axis=1))
    return Smoothed(elpd, lppd, p_waic, k, np.log(tail[:, -1]) - floor[:, 0])


def _smoothed_tail(tail: Array, cutoff: Array) -> tuple[Array, Array]:
    """Fit a generalised Pareto distribution (Zhang and Stephens 2009), and return its order statistics and shape."""
    length = tail.shape[1]
    excess = tail - cutoff
    points = 30 + math.isqrt(length)
    with np.errstate(all="ignore"):
        quartile = excess[:, [int(length / 4 + 0.5) - 1]]
        theta = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
        shapes = _sum_of_log1p(-theta, excess) / length
        profile = length * (np.log(-theta / shapes) - shapes - 1)
        weights = np.exp(profile - profile.max(axis=1, keepdims=True))
        best = (theta * weights).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        shape = np.log1p(-best * excess).mean(axis=1, keepdims=True)
        k = (shape * length + 5) / (length + 10)
        smoothed = cutoff - shape / best * np.expm1(-k * np.log1p(-(np.arange(length) + 0.5) / length)) / k
    fitted = np.isfinite(smoothed).all(axis=1) & (length >= 5)
    flat = excess[:, -1] < 1e-8  # Equal weights need no smoothing, and are as reliable as can be.
    return np.where((fitted & ~flat)[:, None], np.minimum(smoothed, 1), tail), np.where(
        flat, 0, np.where(fitted, k[:, 0], np.inf)
    )


def _sum_of_log1p(slopes: Array, values: Array) -> Array:
    """Over a row's values, for each of its slopes. One logarithm serves eight factors, as logarithms are dear."""
    padded = np.zeros((len(values), -(-values.shape[1] // 8) * 8, 2))
    padded[:, :, 0], padded[:, : values.shape[1], 1] = 1, values
    factors = padded @ np.stack([np.ones_like(slopes), slopes], axis=1)
    return np.log(factors.reshape(len(values), 8, -1, slopes.shape[1]).prod(axis=1)).sum(axis=1)
