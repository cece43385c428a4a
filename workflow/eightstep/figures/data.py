"""Step 1: the variables, and the outcome against each predictor."""

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.figures.canvas import GREY, Album, Sheet
from eightstep.figures.marks import MOST_POINTS, histogram, level_ticks, scatter
from eightstep.units import Units
from eightstep.wording import joined


def draw_variables(album: Album, frame: pd.DataFrame, units: Units) -> None:
    sheet = Sheet(frame.shape[1], height=1.8)
    for name, values in frame.items():
        axes = sheet.panel(units.label(str(name)), "rows")
        if is_category(values):
            counts = values.value_counts(sort=False)
            axes.bar(np.arange(len(counts)), counts, color=GREY, alpha=0.6)
            level_ticks(axes, list(counts.index))
        else:
            histogram(axes, values.dropna().to_numpy(), GREY)
    album.add(
        "variables",
        sheet,
        f"The variables, in the primary model's {len(frame):,} rows.",
        f"Histograms of {joined(frame)}",
    )


def draw_outcome(album: Album, predictors: pd.DataFrame, y: Array, outcome: str, binary: bool, units: Units) -> None:
    sheet = Sheet(predictors.shape[1], height=2.6 if predictors.shape[1] < 3 else 2.0)
    for name, values in predictors.items():
        scatter(sheet.panel(units.label(str(name)), outcome), values, y, binary=binary, trend=True)
    rows = "" if binary else " Grey points are rows." if len(y) <= MOST_POINTS else " Darker cells hold more rows."
    caption = f"The outcome against each predictor, with no adjustment.{rows} Black points are means of bins or levels."
    album.add("outcome", sheet, caption, f"Plots of {outcome} against {joined(predictors)}")
