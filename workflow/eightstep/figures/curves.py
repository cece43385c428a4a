"""Steps 6 and 7: regression curves with their bands, over the data."""

import numpy as np
import pandas as pd

from eightstep.answers.curves import Curve
from eightstep.arrays import Array
from eightstep.data.categories import as_labels
from eightstep.figures.canvas import Album, Sheet
from eightstep.figures.marks import level_ticks, scatter
from eightstep.units import Units
from eightstep.wording import joined


def draw_curves(
    album: Album,
    curves: list[Curve],
    frame: pd.DataFrame,
    y: Array | None,
    outcome: str,
    binary: bool,
    units: Units,
    predictive: bool,
) -> None:
    """A censored outcome has no `y`: its rows are not points."""
    outcome = "probability" if curves[0].of_levels else outcome
    count = sum(len(curve.bands) for curve in curves)
    sheet = Sheet(count, 2 if count < 5 else 3, 3.0 if count == 1 else 2.4)
    for curve in curves:
        x = np.array(curve.x)
        if isinstance(curve.x[0], str):
            x = frame[curve.predictor].cat.categories.get_indexer(pd.Index(curve.x))
        for level, band in curve.bands.items():
            axes = sheet.panel(units.label(curve.predictor), outcome, f"{curve.by} = {level}" if curve.by else "")
            if curve.of_levels:
                y, binary = (as_labels(frame[curve.by]) == level).to_numpy(float), True
            chosen = (frame[curve.by] == level).to_numpy() if curve.by and not curve.of_levels else slice(None)
            if y is not None:
                scatter(axes, frame[curve.predictor][chosen], y[chosen], binary=binary)
            elif isinstance(curve.x[0], str):
                level_ticks(axes, list(frame[curve.predictor].cat.categories))
            low, high = band.predictive_interval if predictive else band.mean_interval
            if curve.continuous:
                axes.fill_between(
                    x, low, high, color=album.colour, alpha=0.2 if predictive else 0.35, linewidth=0, zorder=2
                )
            else:
                axes.bar(x, high - low, 0.5, low, color=album.colour, alpha=0.35, zorder=2)
                axes.use_sticky_edges = False
            axes.plot(
                x,
                band.middle,
                "-" if curve.continuous else "_",
                color=album.colour,
                markersize=18,
                markeredgewidth=2,
                zorder=3,
            )
    limits = np.array([axes.get_ylim() for axes in sheet.figure.axes])
    for axes in sheet.figure.axes:
        axes.set_ylim(limits.min(), limits.max())
    band_name = "the 95% predictive band, which should hold about 95% of new cases" if predictive else "its 95% band"
    unadjusted = ", but the data are not adjusted" * (y is not None)
    held = f" Other predictors are at their means or commonest levels{unadjusted}." * any(
        curve.held for curve in curves
    )
    held += " The curve is averaged over groups." * any(curve.over_groups for curve in curves)
    caption = f"The regression with {band_name}.{' Black points are observed shares.' * binary}{held}"
    alt = f"{outcome} against {joined(curve.predictor for curve in curves)}, with the fitted curve and {band_name}"
    album.add("predictive_band" if predictive else "regression", sheet, caption, alt)
