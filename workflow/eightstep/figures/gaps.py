"""Step 1: the pattern of gaps, and imputed beside observed values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from eightstep.data.categories import as_labels
from eightstep.data.mask import Mask
from eightstep.figures.canvas import GREY, INK, MOST_PANELS, Album, Sheet, shortened
from eightstep.figures.marks import level_ticks, lines
from eightstep.imputation.gaps import Completion, Variable
from eightstep.model.rows import evenly
from eightstep.units import Units
from eightstep.wording import joined

MOST_PATTERNS = 12
MOST_COLUMNS = 16
MOST_DRAWN = 20


def draw_pattern(album: Album, patterns: pd.Series, cases: str) -> None:
    """`patterns` counts the cases by which columns they lack, the commonest first."""
    lacks = patterns.index.to_frame(index=False)
    totals = (lacks.T @ patterns.to_numpy())[:MOST_COLUMNS]
    shown = lacks[totals.index].head(MOST_PATTERNS)
    above = 0.25 + 0.05 * min(max(map(len, shown)), 20)
    sheet = Sheet(height=0.65 + 0.2 * len(shown) + above, left=0.9)
    axes = sheet.panel(f"{cases} that lack each", cases)
    left, bottom, width, height = axes.get_position().bounds
    axes.set_position(
        (left, bottom, width * min(0.93, 0.12 * shown.shape[1]), height - above / sheet.figure.get_figheight())
    )
    axes.pcolormesh(shown.to_numpy(float), cmap=ListedColormap(["#dcdcdc", INK]), vmin=0, vmax=1, edgecolors="white")
    axes.set_yticks(np.arange(len(shown)) + 0.5, [f"{count:,}" for count in patterns[: len(shown)]])
    axes.set_xticks(np.arange(len(totals)) + 0.5, [f"{count:,}" for count in totals])
    for place, name in enumerate(shown):
        axes.text(place + 0.4, -0.15, shortened(str(name), 20), rotation=40, rotation_mode="anchor", size=8)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    rarer = f" Rarer patterns hold {patterns[len(shown) :].sum():,} more." * (len(patterns) > len(shown))
    caption = f"The patterns of gaps in the primary model's columns, with the {cases} in each. Dark is missing.{rarer}"
    album.add("pattern", sheet, caption, f"Patterns of missing values in {joined(map(str, shown))}")


def draw_imputed(
    album: Album, variables: list[Variable], completions: Sequence[Completion], mask: Mask, units: Units
) -> None:
    variables = [own for own in variables if own.name not in mask.columns][:MOST_PANELS]
    if not variables:
        return
    sheet = Sheet(len(variables), 2 if len(variables) < 5 else 3, 2.3)
    for own in variables:
        title, size = f"{own.missing.size:,} of {len(own.codes):,} imputed", len(own.support)
        axes = sheet.panel(units.label(own.label), "share" if own.has_levels else "share at or below", title)
        observed = np.bincount(own.codes[own.codes >= 0], minlength=size) / np.sum(own.codes >= 0)
        imputed = np.array([np.bincount(one[own.name], minlength=size) for one in completions]) / own.missing.size
        if own.has_levels:
            axes.bar(np.arange(size) - 0.2, observed, 0.38, color=GREY, alpha=0.6)
            axes.bar(np.arange(size) + 0.2, imputed.mean(axis=0), 0.38, color=album.colour, alpha=0.8)
            level_ticks(axes, [mask.stand_in(own.name, label) or label for label in as_labels(own.support.to_series())])
            continue
        held = np.flatnonzero(observed + imputed.sum(axis=0))
        kept = held[evenly(len(held), 200)]
        x, steps = (
            np.repeat(own.support[kept], 2)[1:],
            np.vstack([observed, imputed.mean(axis=0), imputed[:MOST_DRAWN]]),
        )
        steps = np.repeat(steps.cumsum(axis=1)[:, kept], 2, axis=1)[:, :-1]
        lines(axes, x, steps[2:], album.colour, 0.2)
        axes.plot(x, steps[1], color=album.colour, linewidth=2)
        axes.plot(x, steps[0], color=INK)
    caption = (
        "Imputed values, in colour, beside observed ones. Thin lines are single imputations. The two should differ "
        "wherever the rows with a gap differ in their outcome or other predictors, but in ways that you can explain."
    )
    album.add("imputed", sheet, caption, f"Imputed and observed values of {joined(own.label for own in variables)}")
