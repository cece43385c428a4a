"""Residuals reduced to the points that show a pattern, each with the range that chance would give it."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from scipy import stats

from eightstep.arrays import Array
from eightstep.checks.evidence import Panel, Plot
from eightstep.model.rows import evenly

MOST_LEVELS = 12
MOST_POINTS = 150
CHANCE = "Chance alone leaves about 19 points in 20 in the grey."


def _means(values: Array, codes: Array) -> tuple[Array, Array, Array]:
    """The codes that occur, with the mean of each and its standard error."""
    sizes = np.bincount(codes)
    present = np.flatnonzero(sizes)
    means = np.bincount(codes, values) / np.maximum(sizes, 1)
    noise = np.sqrt(np.sum((values - means[codes]) ** 2) / max(1, len(values) - len(present))) or values.std()
    return present, means[present], noise / np.sqrt(sizes[present])


def means_along(along: str, quantity: str, x: Array, values: Array) -> Panel:
    """In bins of about equal size."""
    distinct, bins = np.unique(x, return_inverse=True)
    if len(distinct) > (count := int(np.clip(len(x) // 20, 5, 12))):
        sizes = np.bincount(bins)
        # A value that many rows hold has a bin to itself, and the others must still show a shape.
        heaps = distinct[sizes > len(x) / count]
        shares = np.linspace(0, 1, count - len(heaps) + 1)[1:-1]
        edges = np.quantile(x[~np.isin(x, heaps)], shares)
        bins = np.searchsorted(edges, x) + np.searchsorted(heaps, x) + np.searchsorted(heaps, x, "right")
    (_, means, errors), centre = _means(values, bins), float(values.mean())
    return Panel(along, quantity, _means(x, bins)[1], means, centre, centre - 2 * errors, centre + 2 * errors)


def means_by_level(along: str, quantity: str, levels: list[Any], codes: Array, values: Array) -> Panel:
    present, means, errors = _means(values, codes)
    return by_level(along, quantity, [levels[code] for code in present], means, errors, float(values.mean()))


def numbered(codes: Array) -> list[int]:
    """In place of groups' labels, so that none can show."""
    return list(range(1, codes.max() + 2))


def cells_within(along: str, cells: Array, groups: Array, within: Array) -> Panel:
    """The mean of each cell that is only part of its group. `within` has had each group's mean taken off."""
    _, means, errors = _means(within, cells)
    share = np.bincount(cells, 1 / np.bincount(groups)[groups])
    part = share < 1 - 1e-9
    names, errors = numbered(np.arange(part.sum())), errors[part] * np.sqrt(1 - share[part])
    return by_level(along, "mean residual (sds)", names, means[part], errors, 0.0)


def by_level(along: str, quantity: str, levels: list[Any], found: Array, errors: Array, expected: float) -> Panel:
    """Many levels go by rank and in standard errors, against what chance gives each rank."""
    if len(levels) <= MOST_LEVELS:
        return Panel(along, quantity, levels, found, expected, expected - 2 * errors, expected + 2 * errors)
    ranks = np.arange(1, len(levels) + 1)[evenly(len(levels), MOST_POINTS)]
    scores, (low, middle, high) = np.sort((found - expected) / errors)[ranks - 1], _order_statistics(ranks, len(levels))
    title = f"{np.sqrt(np.mean(((found - expected) / errors) ** 2)):.1f} times the spread of chance"
    quantity = f"{quantity.removesuffix(' (sds)')}, in SEs"
    return Panel(f"{along}, by rank", quantity, ranks, scores, middle, low, high, title)


def _order_statistics(ranks: Array, count: int) -> Array:
    """The 2.5%, 50% and 97.5% points of these ranks among so many standard normal values."""
    return stats.norm.ppf(stats.beta.ppf([[0.025], [0.5], [0.975]], ranks, count + 1 - ranks))


def slopes_by_level(x: Array, values: Array, codes: Array) -> tuple[Array, Array, Array, float]:
    """The codes in which x varies, the slope in each and its standard error, and the slope that all would share."""
    sizes = np.maximum(np.bincount(codes), 1)
    x, values = (own - (np.bincount(codes, own) / sizes)[codes] for own in (x, values))
    squares, products = np.bincount(codes, x**2), np.bincount(codes, x * values)
    present = np.flatnonzero(squares > 1e-10)
    slopes = products[present] / squares[present]
    left = max(1, len(x) - len(np.unique(codes)) - len(present))
    noise = max(values @ values - slopes @ products[present], 1e-12) / left
    return present, slopes, np.sqrt(noise / squares[present]), float(products.sum() / squares.sum())


def quantiles(z: Array) -> Panel:
    """Against a normal's. Of many, the most extreme are all kept."""
    count, every = len(z), np.arange(1, len(z) + 1)
    ranks = np.unique(np.concatenate([every[:20], every[evenly(count, MOST_POINTS)], every[-20:]]))
    low, middle, high = _order_statistics(ranks, count)
    return Panel("expected residual (sds)", "residual (sds)", middle, np.sort(z)[ranks - 1], middle, low, high)


def plot(name: str, caption: str, found: Iterable[Panel]) -> Plot:
    return Plot(name, f"{caption} {CHANCE}", list(islice(found, 6)))


def slopes(name: str, x: Array, residuals: Array, by: str, levels: list[Any], codes: Array) -> Panel:
    present, found, errors, common = slopes_by_level(x, residuals, codes)
    return by_level(by, f"residual slope of {name}", [levels[code] for code in present], found, errors, common)
