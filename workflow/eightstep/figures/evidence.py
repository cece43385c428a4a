"""The figure behind a warning: observed points, over what the model expects."""

from collections.abc import Iterable

import numpy as np

from eightstep.checks.evidence import Panel, Plot
from eightstep.checks.findings import Finding
from eightstep.data.mask import Mask
from eightstep.figures.canvas import GREY, INK, Album, Sheet
from eightstep.figures.marks import level_ticks
from eightstep.units import Units
from eightstep.wording import joined, significant


def draw_evidence(album: Album, findings: Iterable[Finding], units: Units, mask: Mask) -> None:
    plots = {own.evidence.name: own.evidence for own in findings if isinstance(own.evidence, Plot)}
    for plot in plots.values():
        draw_plot(album, plot, units, mask)


def draw_plot(album: Album, plot: Plot, units: Units, mask: Mask) -> None:
    sheet = Sheet(max(2, len(plot.panels)), height=2.1)
    for panel in plot.panels:
        _draw_panel(sheet, panel, album.colour, units, mask)
    alt = joined(f"{panel.quantity} against {panel.along}" for panel in plot.panels)
    album.add(plot.name, sheet, plot.caption, f"Observed and expected {alt}")


def _draw_panel(sheet: Sheet, panel: Panel, colour: str, units: Units, mask: Mask) -> None:
    has_levels = isinstance(panel.x, list)
    nested = panel.along.split(":") if has_levels else []
    is_private = not mask.columns.isdisjoint([panel.along, *nested])
    axes = sheet.panel(
        f"{panel.along}, by rank" if is_private else units.label(panel.along), panel.quantity, panel.title
    )
    order = np.argsort(panel.observed) if is_private and has_levels else np.arange(len(panel.observed))
    x = np.arange(len(order)) if is_private or has_levels else np.asarray(panel.x)
    low, high = panel.low[order], panel.high[order]
    if has_levels:
        axes.bar(x, high - low, 0.5, low, color=GREY, alpha=0.3)
        axes.use_sticky_edges = False
        axes.axhline(float(np.mean(panel.expected)), color=INK, linewidth=0.7, linestyle="--")
    else:
        axes.fill_between(x, low, high, color=GREY, alpha=0.3, linewidth=0)
        axes.plot(x, np.broadcast_to(panel.expected, x.shape), "--", color=INK, linewidth=0.7)
    axes.plot(x, panel.observed[order], "o", color=colour, markersize=5.5 if len(x) < 30 else 3)
    if is_private:
        level_ticks(axes, list(x + 1))
    elif has_levels:
        names = (own if isinstance(own, str) else significant(own, 6) for own in panel.x)
        level_ticks(axes, [mask.stand_in(panel.along, own) or name for own, name in zip(panel.x, names, strict=True)])
