"""The answer as missing outcomes are shifted."""

from eightstep.answers.departures import Tipping
from eightstep.figures.canvas import INK, Album, Sheet
from eightstep.figures.marks import reference


def draw_tipping(
    album: Album, arms: list[Tipping], name: str, shift: str, scale: str, thresholds: list[float], factor: float
) -> None:
    """`name` is the arm's column, and `factor` turns the answer into the units of `scale`."""
    sheet = Sheet(len(arms), 2, 2.8)
    for own in arms:
        axes, (low, middle, high) = sheet.panel(shift, scale, f"Shifting {name} = {own.arm}"), factor * own.band
        axes.fill_between(own.shifts, low, high, color=album.colour, alpha=0.3, linewidth=0)
        axes.plot(own.shifts, middle, color=album.colour)
        axes.axvline(0, color=INK, linewidth=0.5)
        for threshold in thresholds:
            reference(axes, factor * threshold, vertical=False)
        for at, threshold in filter(None, own.points):
            axes.plot(at, factor * threshold, "o", color=INK, markersize=5)
    caption = (
        "The answer and its 95% interval, as one arm's missing outcomes are shifted from what the model expects and "
        "the other's are not. Black points are the tipping points."
    )
    album.add("tipping", sheet, caption, f"The {scale} against the {shift}")
