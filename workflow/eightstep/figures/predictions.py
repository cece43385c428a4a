"""Step 7: replicates, calibration and residuals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from eightstep.arrays import INTERVAL, Array
from eightstep.checks.binary import Classification
from eightstep.checks.replicates import Replicates
from eightstep.figures.canvas import INK, Album, Sheet
from eightstep.figures.marks import against_observed, lines, reference, scatter
from eightstep.figures.simulated import uniformity_panel
from eightstep.model.family import Family
from eightstep.model.model import Model
from eightstep.model.survival import Survival
from eightstep.validation.uniformity import Uniformity
from eightstep.wording import joined


def draw_replicates(album: Album, replicates: Replicates, uniformity: Uniformity, outcome: str, family: Family) -> None:
    discrete = family.discrete
    sheet, grid = Sheet(2, 2, 2.5), replicates.grid
    if discrete:
        axes = sheet.panel(outcome, "√ rows", "Rootogram")
        low, middle, high = np.sqrt(np.quantile(replicates.replicated, [INTERVAL[0], 0.5, INTERVAL[1]], axis=0))
        axes.fill_between(grid, low, high, step="mid", color=album.colour, alpha=0.3, linewidth=0)
        axes.step(grid, middle, where="mid", color=album.colour)
        axes.plot(grid, np.sqrt(replicates.observed), "o", color=INK, markersize=3.5)
        shown = "how often each count was observed (black), and the 95% range of the replicates"
    else:
        axes = sheet.panel(outcome, None, "Density")
        lines(axes, grid, replicates.replicated, album.colour, 0.15)
        axes.plot(grid, replicates.observed, color=INK, linewidth=1.6)
        shown = f"the density of the data (black) over those of {len(replicates.replicated)} replicates"
        shown += ", without the zeros" * family.has_atoms
    axes.set_ylim(bottom=0)
    uniformity_panel(sheet.panel("leave-one-out PIT", "ECDF − uniform", "Calibration"), uniformity, album.colour)
    caption = (
        f"Left: {shown}. Right: the {'randomised ' * family.has_atoms}LOO-PIT curve, "
        "which should stay in its band. Other checks can find faults that leave it there."
    )
    album.add(
        "replicates", sheet, caption, f"Observed and replicated distributions of {outcome}, and the LOO-PIT curve"
    )


def draw_statistics(album: Album, replicates: Replicates, outcome: str) -> None:
    sheet = Sheet(len(replicates.statistics), 4, 1.6)
    for name, statistic in replicates.statistics.items():
        low, high = np.quantile(statistic.simulated, [0.002, 0.998])
        span = min(low, statistic.observed), max(high, statistic.observed)
        axes = sheet.panel("" if name.startswith("share") else outcome, None, name)
        against_observed(axes, statistic.simulated, statistic.observed, album.colour, span)
    caption = "Statistics of the replicates. The black line, the observed value, should lie among them."
    album.add(
        "statistics", sheet, caption, f"Histograms of the replicated {joined(replicates.statistics)} of {outcome}"
    )


def draw_calibration(album: Album, result: Classification, uniformity: Uniformity, outcome: str) -> None:
    sheet, bins = Sheet(2, 2, 2.7), result.bins
    axes = sheet.panel(
        "leave-one-out probability", f"observed {outcome}", f"AUC {result.discrimination}, Brier {result.brier:.3f}"
    )
    error = 2 * np.sqrt(bins["predicted"] * (1 - bins["predicted"]) / bins["rows"])
    axes.errorbar(bins["predicted"], bins["observed"], error, fmt="o", color=album.colour, markersize=5)
    ends = bins["predicted"].agg(["min", "max"])
    axes.plot(ends, ends, "--", color=INK, linewidth=0.7)
    uniformity_panel(
        sheet.panel("randomised leave-one-out PIT", "ECDF − uniform", "Calibration"), uniformity, album.colour
    )
    caption = (
        "Left: observed shares, ± 2 standard errors, in bins of rising risk; they should follow the diagonal. "
        "Right: the LOO-PIT curve, which should stay in its band."
    )
    album.add("calibration", sheet, caption, f"Observed against predicted {outcome}, and the LOO-PIT curve")


def draw_uniformity(album: Album, uniformity: Uniformity) -> None:
    sheet = Sheet(2, 2, 2.3)
    uniformity_panel(sheet.panel("leave-one-out PIT", "ECDF − uniform", "Calibration"), uniformity, album.colour)
    caption = "The LOO-PIT curve, which should stay in its band. A censored row is placed at random within its bounds."
    album.add("calibration", sheet, caption, "The LOO-PIT curve")


def draw_residuals(
    album: Album, z: Array, against: Mapping[str, pd.Series], model: Model, has_replicates: bool
) -> None:
    sheet = Sheet(len(against))
    for label, values in against.items():
        axes = sheet.panel(label, "residual (sds)")
        scatter(axes, values, z, album.colour, trend=True)
        reference(axes, 0, vertical=False)
    caption = (
        "Leave-one-out residuals, as normal scores. Their means (black) should stay near 0, "
        "and their spread should be even."
    )
    if isinstance(model.response, Survival):
        caption = (
            "Leave-one-out residuals, above 0 for a row that lasted longer than predicted. A censored row has the mean "
            "of the values that it could have. Their means (black) should stay near 0."
        )
    elif model.is_censored:
        caption += " A censored row is placed at random within its bounds."
    elif not has_replicates:
        caption = "Each row's events less those expected of it. Their means (black) should stay near 0."
    album.add("residuals", sheet, caption, f"Residuals against {joined(against)}")
