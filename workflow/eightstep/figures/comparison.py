"""Step 8: differences in elpd, and Pareto k."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.figures.canvas import GREY, MOST_PANELS, Album, Sheet
from eightstep.figures.marks import cloud, interval_sheet, intervals, reference, row_labels
from eightstep.validation.comparison import SMALLEST_DIFFERENCE, error_multiple
from eightstep.wording import joined


def draw_differences(
    album: Album, ranking: pd.DataFrame, colours: Mapping[str, str], criterion: str, name: str
) -> None:
    multiple = error_multiple(ranking["n"].iloc[0])
    names, difference, reach = list(ranking["model"]), ranking["elpd_diff"], multiple * ranking["se_diff"]
    sheet = interval_sheet(names)
    axes = sheet.panel(f"elpd less the best model's ({criterion})")
    axes.axvspan(-SMALLEST_DIFFERENCE, 0, color=GREY, alpha=0.2, linewidth=0)
    intervals(axes, difference, difference - reach, difference + reach, [colours[own] for own in names])
    reference(axes, 0)
    row_labels(axes, names)
    caption = (
        f"Each model against the best, ± {multiple:.2g} standard errors. One whose point is in the grey band, or "
        "whose bar crosses the line, is not clearly worse."
    )
    album.add(name, sheet, caption, f"Differences in elpd, from best to worst: {joined(names)}")


def draw_pareto_k(album: Album, by_model: Mapping[str, Array], limit: float, colours: Mapping[str, str]) -> None:
    names = list(by_model)[:MOST_PANELS]
    sheet = Sheet(len(names), height=1.9)
    for name in names:
        axes, k = sheet.panel("rows, by rank", "Pareto k", name), np.sort(np.minimum(by_model[name], 3))
        cloud(axes, np.arange(1, len(k) + 1), k, colours[name])
        axes.plot(np.flatnonzero(k > limit) + 1, k[k > limit], "^", color=colours[name], markersize=4)
        reference(axes, limit, vertical=False)
    caption = (
        f"Each row's Pareto k. Above {limit:.2g}, a row is too influential for importance sampling, and needs a refit."
    )
    album.add("pareto_k", sheet, caption, f"Pareto k by rank for {joined(names)}")
