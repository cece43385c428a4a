"""Step 3: prior simulations, recovery and calibration."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from eightstep.arrays import Array
from eightstep.checks.prior_predictive import Statistic
from eightstep.figures.canvas import GREY, INK, MOST_PANELS, Album, Sheet
from eightstep.figures.marks import (
    against_observed,
    interval_sheet,
    intervals,
    level_ticks,
    lines,
    powers_of_ten,
    reference,
    row_labels,
)
from eightstep.validation.uniformity import GRID, Uniformity
from eightstep.wording import joined


def _spans_magnitudes(values: Array) -> bool:
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99])
    return bool(low >= 0 and high > 50 * max(middle, 0.1))


def draw_prior_statistics(
    album: Album, by_priors: Mapping[str, Mapping[str, Statistic]], outcome: str, discrete: bool
) -> None:
    sheet, logged = Sheet(sum(map(len, by_priors.values())), height=1.7), False
    for label, statistics in by_priors.items():
        for name, statistic in statistics.items():
            pooled = np.concatenate([other[name].simulated for other in by_priors.values()])
            simulated, observed = statistic.simulated, statistic.observed
            if wide := _spans_magnitudes(pooled):
                floor = 0.1 if discrete else observed / 1e6 if observed > 0 else 1e-6
                pooled, simulated, observed = (
                    np.log10(np.maximum(values, floor)) for values in (pooled, simulated, observed)
                )
            low, high = np.quantile(pooled, [0.005, 0.995])
            axes = sheet.panel(
                "" if name.startswith("share") else outcome, None, f"{name}; {label}" if len(by_priors) > 1 else name
            )
            against_observed(axes, simulated, observed, album.colour, (min(low, observed), max(high, observed)))
            if wide:
                logged = True
                powers_of_ten(axes.xaxis)
    scale = f" Wide ranges are on a log scale{', with 0 drawn at 0.1' * discrete}." * logged
    caption = (
        f"The {joined(statistics)} of tables simulated from the priors. The black line is the observed value.{scale}"
    )
    album.add(
        "statistics", sheet, caption, f"Histograms of simulated statistics of {outcome} under {joined(by_priors)}"
    )


def draw_prior_curves(
    album: Album, by_priors: Mapping[str, Array], x: list[Any], predictor: str, outcome: str, y: Array
) -> None:
    sheet, pooled = Sheet(len(by_priors), 2, 2.4), np.hstack(list(by_priors.values()))
    wide = bool(_spans_magnitudes(pooled) and y.max() > 0)

    def scaled(values: Array) -> Array:
        return np.log10(np.maximum(values, y.max() / 1e8)) if wide else values

    low, high = np.quantile(scaled(pooled), [0.01, 0.99])
    observed = scaled(np.array([y[y > 0].min() if wide else y.min(), y.max()]))
    for label, curves in by_priors.items():
        axes = sheet.panel(predictor, outcome, label)
        axes.axhspan(*observed, color=GREY, alpha=0.2, linewidth=0)
        lines(axes, np.arange(len(x)) if isinstance(x[0], str) else x, scaled(curves.T), album.colour, 0.5)
        axes.set_ylim(min(low, observed[0]), max(high, observed[1]))
        if isinstance(x[0], str):
            level_ticks(axes, x)
        if wide:
            powers_of_ten(axes.yaxis)
    caption = (
        "Regression curves drawn from the priors, with other predictors at typical values. "
        "The grey band is the observed range."
    )
    album.add("curves", sheet, caption, f"Prior curves of {outcome} against {predictor} under {joined(by_priors)}")


def draw_recovery(album: Album, table: pd.DataFrame) -> None:
    shown = table.loc[((table["mean"] - table["truth"]).abs() / table["sd"]).nlargest(MOST_PANELS).index].sort_index()
    labels = list(shown["parameter"])
    sheet = interval_sheet(labels)
    axes = sheet.panel("estimate − known value (posterior sds)")
    middle, low, high = ((shown[column] - shown["truth"]) / shown["sd"] for column in ("mean", "q2.5", "q97.5"))
    intervals(axes, middle, low, high, album.colour)
    reference(axes, 0)
    row_labels(axes, labels)
    caption = (
        "A fit to data simulated from known parameters. About 19 in 20 of these 95% intervals should cross the line."
    ) + f" They are the {MOST_PANELS} farthest of {len(table):,}, and so more may miss it." * (len(table) > MOST_PANELS)
    album.add("recovery", sheet, caption, f"Intervals of {joined(labels)} around their known values")


def uniformity_panel(axes: Axes, curve: Uniformity, colour: str) -> None:
    axes.fill_between(GRID, -curve.band, curve.band, color=GREY, alpha=0.25, linewidth=0)
    axes.axhline(0, color=INK, linewidth=0.5)
    axes.plot(GRID, curve.difference, color=colour)


def draw_ranks(album: Album, model: str, curves: Mapping[str, Uniformity]) -> None:
    names = sorted(curves, key=lambda name: not curves[name].outside)[:MOST_PANELS]
    sheet = Sheet(len(names))
    for name in names:
        uniformity_panel(sheet.panel("rank of the known value", "ECDF − uniform", name), curves[name], album.colour)
    caption = (
        f"{model}: the ranks of known values among posterior draws. A calibrated fit keeps every curve inside its band."
    )
    album.add(model, sheet, caption, f"ECDF differences with simultaneous bands for {joined(names)}")
