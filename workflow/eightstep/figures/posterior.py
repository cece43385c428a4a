"""Step 6: parameters, answers and groups."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from eightstep.answers.effects import Effect
from eightstep.arrays import Array
from eightstep.figures.canvas import GREY, INK, MOST_PANELS, Album, Sheet, shortened
from eightstep.figures.marks import histogram, interval_sheet, intervals, powers_of_ten, reference, row_labels
from eightstep.units import with_unit
from eightstep.wording import joined, significant

MOST_NAMED_GROUPS = 30


def draw_parameters(album: Album, draws: Mapping[str, Array], summary: pd.DataFrame, units: Mapping[str, str]) -> None:
    sheet, table = Sheet(len(draws), height=1.6), summary.set_index("parameter")
    for name, values in draws.items():
        axes = sheet.panel(units.get(name, ""), None, name)
        histogram(axes, values, album.colour, tuple(np.quantile(values, [0.0005, 0.9995])))
        axes.plot(table.loc[name, ["q2.5", "q97.5"]], [0, 0], color=INK, linewidth=3, clip_on=False)
    caption = "The posterior of each parameter shown; the summary has them all. The black bar is its 95% interval."
    album.add("parameters", sheet, caption, f"Histograms of {joined(draws)}")


def draw_effects(album: Album, name: str, effects: Mapping[str, Effect], scale: str, caption: str) -> None:
    """`effects` are on one scale, by their labels. A prior that is known is drawn behind its posterior."""
    labels = list(effects)[: 2 * MOST_PANELS]
    shown = [effects[label] for label in labels]
    is_ratio = shown[0].no_effect == 1

    def scaled(values: ArrayLike) -> Array:
        return np.log10(np.clip(values, 1e-300, 1e300)) if is_ratio else np.asarray(values)

    middle, low, high = scaled([(effect.estimate, effect.low, effect.high) for effect in shown]).T
    sheet = interval_sheet(labels)
    axes = sheet.panel(scale)
    intervals(axes, middle, low, high, album.colour)
    reference(axes, none := 0 if is_ratio else shown[0].no_effect)
    left, right = min(low.min(), none), max(high.max(), none)
    priors = [effect.prior_interval for effect in shown if effect.prior_interval]
    room = (right - left or 1) * (0.6 if priors else 0.05)
    axes.set_xlim(left - room, right + room)
    for place, ends in enumerate(priors):
        axes.plot(
            np.clip(scaled(ends), left - room, right + room),
            [place] * 2,
            color=GREY,
            alpha=0.3,
            linewidth=9,
            solid_capstyle="butt",
        )
    if is_ratio:
        powers_of_ten(axes.xaxis)
    elif shown[0].scale == "superiority":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    row_labels(axes, labels)
    values = joined(f"{label}: {significant(effects[label].estimate)}" for label in labels)
    album.add(name, sheet, caption, f"Interval plot of the {scale}. {values}")


def draw_groups(album: Album, estimates: pd.DataFrame, units: Mapping[str, str], public: Collection[str]) -> None:
    terms = list(estimates.groupby(["grouping", "term"], sort=False))[:6]
    sheet = Sheet(len(terms), 2, 2.6)
    for (grouping, term), table in terms:
        title = f"{term}: {table['shrinkage'].mean():.0%} shrinkage"
        axes = sheet.panel(f"{grouping}, by rank", with_unit("effect", units.get(f"sd({term}|{grouping})", "")), title)
        shown = table.sort_values("rank").iloc[:: len(table) // 150 + 1]
        axes.vlines(shown["rank"], shown["q2.5"], shown["q97.5"], color=album.colour, alpha=0.45, linewidth=1)
        axes.plot(shown["rank"], shown["mean"], "o", color=album.colour, markersize=3.5)
        reach = 1.5 * np.abs(shown[["q2.5", "q97.5"]].to_numpy()).max()
        alone = shown["unpooled"]
        for marker, kept in {"x": alone.abs() <= reach, "^": alone > reach, "v": alone < -reach}.items():
            places = shown["rank"][kept], alone[kept].clip(-reach, reach)
            axes.plot(*places, marker, color=INK, markersize=3.5, markeredgewidth=0.7, fillstyle="none")
        reference(axes, 0, vertical=False)
        if grouping in public and len(table) <= MOST_NAMED_GROUPS:
            axes.set_xticks(shown["rank"], [shortened(str(own), 14) for own in shown["group"]], rotation=90, size=6)
            axes.set_xlabel("")
            axes.set_position(axes.get_position().bounds + np.array([0, 0.5, 0, -0.5]) / sheet.figure.get_figheight())
    caption = (
        "Each group's departure from the typical group, with its 95% interval. "
        "Crosses show about what the group's own rows would give, and triangles that this is off the scale; "
        "the model shrinks those towards 0. Groups appear by rank, and by label only if they are public."
    )
    album.add("groups", sheet, caption, f"Ranked effects of {joined(estimates['grouping'].unique())}")
