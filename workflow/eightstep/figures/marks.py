"""Marks that several figures share. Each stays readable, and quick, for any number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.figures.canvas import GREY, INK, Sheet, shortened
from eightstep.wording import significant

MOST_POINTS = 3000


def histogram(axes: Axes, values: Array, colour: str, span: tuple[float, ...] | None = None) -> None:
    low, high = span or (values.min(), values.max())
    distinct = np.unique(values[:2000][(values[:2000] >= low) & (values[:2000] <= high)])
    whole = high - low < 60 and (distinct == np.round(distinct)).all()
    step = 1 if whole else np.diff(distinct).min(initial=high - low)
    # Bins that do not match the spacing of a few distinct values would show gaps.
    edges = (
        np.arange(distinct[0] - step / 2, high + step, step)
        if step > (high - low) / 60
        else np.linspace(low, high + (high == low), 31)
    )
    counts = np.histogram(values, edges)[0]
    axes.fill_between(edges, np.append(counts, 0), step="post", color=colour, alpha=0.6, linewidth=0)
    axes.set_ylim(bottom=0)
    if whole:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))


def against_observed(axes: Axes, simulated: Array, observed: float, colour: str, span: tuple[float, float]) -> None:
    histogram(axes, simulated, colour, span)
    axes.axvline(observed, color=INK)


def lines(axes: Axes, x: Any, curves: Array, colour: str, alpha: float) -> None:
    """One for each row of `curves`."""
    points = np.stack(np.broadcast_arrays(np.asarray(x, float), curves), axis=-1)
    axes.add_collection(LineCollection(list(points), colors=colour, alpha=alpha, linewidths=0.7))
    axes.autoscale_view()


def level_ticks(axes: Axes, levels: Sequence[Any]) -> None:
    room = axes.get_position().width * 100
    step = -(-len(levels) * 5 // int(room))
    places = range(0, len(levels), step)
    axes.set_xticks(places, [shortened(str(levels[place]), max(4, int(room / len(places)))) for place in places])
    axes.set_xlim(-0.6, len(levels) - 0.4)


def cloud(axes: Axes, x: Array, y: Array, colour: str = GREY) -> None:
    if len(x) <= MOST_POINTS:
        axes.plot(x, y, "o", color=colour, markersize=3 if len(x) < 1000 else 2, alpha=0.55, zorder=1)
        return
    cells = [((values - values.min()) / (np.ptp(values) or 1) * 59.999).astype(int) for values in (y, x)]
    counts = np.bincount(cells[0] * 60 + cells[1], minlength=3600).reshape(60, 60)
    shades = LinearSegmentedColormap.from_list("", [(colour, 0.2), (colour, 1.0)])
    edges = [np.linspace(values.min(), values.max(), 61) for values in (x, y)]
    axes.pcolormesh(*edges, np.ma.masked_equal(counts, 0), cmap=shades, norm=LogNorm(), zorder=0)
    axes.use_sticky_edges = False


def binned_means(axes: Axes, x: Array, y: Array, levels: bool, style: str) -> None:
    distinct, bins, sizes = np.unique(x, return_inverse=True, return_counts=True)
    if not levels and (len(distinct) > 20 or sizes.min() < min(10, sizes.max() / 3)):
        bins = np.searchsorted(np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 30, 3, 15)) + 1)[1:-1]), x)
    sizes = np.bincount(bins)
    means = [np.bincount(bins, values)[sizes > 0] / sizes[sizes > 0] for values in (x, y)]
    axes.plot(*means, style, color=INK, markersize=4, zorder=4)


def scatter(
    axes: Axes, values: pd.Series, y: Array, colour: str = GREY, binary: bool = False, trend: bool = False
) -> None:
    """A yes/no outcome is shown as shares in bins, since its points would only form two lines."""
    values, y = values.dropna(), y[values.notna().to_numpy()]
    if values.empty:
        return
    x = values.cat.codes.to_numpy(float) if is_category(values) else values.to_numpy()
    if binary or trend:
        binned_means(axes, x, y, is_category(values), "o" if binary or is_category(values) else "o-")
    if not binary:
        cloud(axes, x + np.random.default_rng(0).uniform(-0.2, 0.2, len(x)) if is_category(values) else x, y, colour)
    if is_category(values):
        level_ticks(axes, list(values.cat.categories))


def interval_sheet(labels: Sequence[str], panels: int = 1) -> Sheet:
    longest = min(max(map(len, labels)), 42)
    return Sheet(panels, 1, 0.85 + 0.24 * len(labels), 0.3 + 0.068 * longest)


def intervals(axes: Axes, middle: Any, low: Any, high: Any, colour: Any) -> None:
    places = np.arange(len(middle))
    axes.hlines(places, low, high, color=colour, linewidth=2)
    axes.scatter(middle, places, 26, colour, zorder=3)


def row_labels(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [shortened(label, 42) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def reference(axes: Axes, value: float, vertical: bool = True) -> None:
    (axes.axvline if vertical else axes.axhline)(value, color=INK, linewidth=0.7, linestyle="--", zorder=2)


def powers_of_ten(axis: Any) -> None:
    """Labels an axis that holds logarithms with the values themselves."""
    low, high = axis.get_view_interval()
    steps = [1, 3] if high - low > 2 else [1, 2, 5] if high - low > 0.7 else [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8]
    ticks = [
        place
        for power in range(int(low) - 1, int(high) + 2)
        for step in steps
        if low <= (place := power + np.log10(step)) <= high
    ]
    if high - low > 2.6:
        axis.set_major_locator(MaxNLocator(3 if axis.axes.get_position().width < 0.4 else 7, integer=True))
    else:
        axis.set_ticks(
            ticks
            if len(ticks) > 2
            else np.log10([tick for tick in MaxNLocator(3).tick_values(10**low, 10**high) if tick > 0])
        )
    axis.set_major_formatter(
        FuncFormatter(
            lambda value, _: f"1e{value:.0f}" if abs(value) > 4 and value % 1 == 0 else significant(10.0**value, 4)
        )
    )
