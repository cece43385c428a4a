"""The arms over the visits."""

import numpy as np

from eightstep.answers.trajectories import Trajectories
from eightstep.figures.canvas import INK, Album, Sheet, model_colour, shortened
from eightstep.model.terms.visits import Visits
from eightstep.units import Units

_LINE = 0.17
"""Of the table under the plot, in inches."""


def draw_trajectories(album: Album, found: Trajectories, term: Visits, outcome: str, units: Units) -> None:
    below = _LINE * (len(found.arms) + 1.5)
    sheet = Sheet(height=3.2 + below, left=1.35)
    axes = sheet.panel("", f"mean {outcome}")
    axes.set_position(axes.get_position().bounds + np.array([0, below, 0, -below]) / sheet.figure.get_figheight())
    x = np.arange(len(term.levels)) if isinstance(term.levels[0], str) else np.array(term.levels)
    gap, shown = np.diff(x).min(), _far_enough_apart(x)
    axes.set_xticks(x[shown], [shortened(term.labels[place], max(5, 70 // len(shown))) for place in shown])
    axes.set_xlabel(units.label(term.written.visit))
    axes.xaxis.set_label_coords(0.5, -0.11)
    axes.set_xlim(x[0] - np.ptp(x) / 14, x[-1] + np.ptp(x) / 14)

    def write(text: str, across: float | None, line: int, colour: str) -> None:
        """Without a place across, it is the line's label."""
        axes.annotate(
            text,
            (across or 0, 0),
            (-4 * (across is None), -72 * (0.55 + _LINE * line)),
            ("axes fraction" if across is None else "data", "axes fraction"),
            "offset points",
            ha="right" if across is None else "center",
            color=colour,
            size=8,
        )

    write("Observed", None, 0, INK)
    for place, arm in enumerate(found.arms):
        colour, own = model_colour(place), x + gap * 0.06 * (place - (len(found.arms) - 1) / 2)
        axes.vlines(own, *arm.interval, color=colour, linewidth=1.6)
        axes.plot(own, arm.means, "o-", color=colour, markersize=5, label=arm.label)
        axes.plot(own, arm.observed_means, "x", color=colour, markersize=5, markeredgewidth=1)
        write(f"{shortened(arm.label, 12)} (of {arm.patients:,})", None, place + 1, colour)
        for visit in shown:
            write(f"{arm.observed[visit]:,}", float(x[visit]), place + 1, colour)
    if found.arm:
        axes.legend(title=found.arm, frameon=False)
    caption = (
        f"The adjusted mean at each visit with its 95% interval, over all {found.patients:,} patients"
        f"{f', were they given that {found.arm}' * bool(found.arm)}. "
        "Crosses are the plain means of those who were observed, and below are their numbers."
    )
    album.add("visits", sheet, caption, f"Mean {outcome} by {term.written.visit}")


def _far_enough_apart(x: np.ndarray) -> list[int]:
    shown = [len(x) - 1]
    for place in reversed(range(len(x))):
        shown += [place] * bool(x[shown[-1]] - x[place] > np.ptp(x) / 18)
    return shown[::-1]
