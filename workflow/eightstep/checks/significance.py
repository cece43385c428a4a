"""Tests for a pattern in residuals. It counts only with a small p-value and a size that matters."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc, fdtrc

from eightstep.arrays import Array

FALSE_ALARM_RATE = 0.004

type Test = tuple[float, float]
"""A p-value, and the share of variance explained."""


def score_test(response: Array, basis: Array, nuisance: Array) -> Test:
    """Robust to unequal spread, which would otherwise pass for every other pattern."""
    left = basis - nuisance @ np.linalg.lstsq(nuisance, basis)[0]
    directions, sizes, _ = np.linalg.svd(left, full_matrices=False)
    directions = directions[:, sizes > 1e-8 * np.linalg.norm(basis)]
    if not directions.shape[1]:
        return 1.0, 0.0
    response = response - nuisance @ np.linalg.lstsq(nuisance, response)[0]
    score, weighted = directions.T @ response, directions * response[:, None]
    statistic = score @ np.linalg.pinv(weighted.T @ weighted) @ score
    return float(chdtrc(len(score), statistic)), float(score @ score / (response @ response))


def f_test(explained: float, total: float, used: int, left: int) -> Test:
    if min(used, left) < 1 or total < 1e-12:
        return 1.0, 0.0
    noise = max(total - explained, 1e-12 * total) / left
    return float(fdtrc(used, left, explained / used / noise)), (explained - used * noise) / total


def between_levels(response: Array, codes: Array) -> Test:
    centred, sizes = response - response.mean(), np.bincount(codes)
    levels = int(np.count_nonzero(sizes))
    explained = (np.bincount(codes, centred) ** 2 / np.maximum(sizes, 1)).sum()
    return f_test(explained, centred @ centred, levels - 1, len(codes) - levels)


def flagged[K](tests: Mapping[K, Test], smallest_share: float, rate: float = FALSE_ALARM_RATE) -> list[K]:
    """Strongest first, with the false-alarm rate shared among the tests."""
    found = [key for key, (p, share) in tests.items() if p < rate / len(tests) and share > smallest_share]
    return sorted(found, key=lambda key: tests[key][0])


def spread_between_levels(size: Array, codes: Array) -> Test:
    """Levene's test, for residuals about each level's own mean.

    Those of a level of n rows correlate by -1 / (n - 1), and their sizes by about the square of that. Two rows mirror
    each other, and so tell nothing of how sizes vary within a level.
    """
    kept = np.bincount(codes)[codes] > 2
    if not kept.any():
        return 1.0, 0.0
    size, codes = size[kept], np.unique(codes[kept], return_inverse=True)[1]
    rows = np.bincount(codes)
    means, alike = np.bincount(codes, size) / rows, (rows - 1.0) ** -2
    explained = (rows / (1 + (rows - 1) * alike)) @ (means - size.mean()) ** 2
    within = np.bincount(codes, (size - means[codes]) ** 2) @ (1 / (1 - alike))
    return f_test(explained, explained + within, len(rows) - 1, len(size) - len(rows))
