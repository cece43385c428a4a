"""Curves of a censored outcome, in steps 1, 3, 6 and 7."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eightstep.answers.risks import Course
from eightstep.arrays import Array
from eightstep.checks.overlays import Overlay
from eightstep.figures.canvas import GREY, INK, Album, Sheet, model_colour, shortened
from eightstep.figures.marks import lines, powers_of_ten, reference
from eightstep.model.response import Response
from eightstep.model.rows import evenly
from eightstep.model.survival import Survival
from eightstep.units import Units, with_unit
from eightstep.validation.observed import Steps
from eightstep.wording import joined, significant

MOST_COURSES = 6
_DASHES = ["-", "--", "-.", ":"]


@dataclass(frozen=True)
class Scale:
    """How shares that have had the event are drawn: as survival, unless an event competes or it is not a time."""

    along: str
    quantity: str
    estimator: str
    falls: bool
    start: float | None

    @classmethod
    def of(cls, response: Response, units: Units, start: float) -> Scale:
        along, given = units.label(response.outcome), f", given {significant(start, 6)}" * bool(start)
        if not response.is_time:
            return cls(along, "share at or below", "Turnbull's estimate", False, None)
        if isinstance(response, Survival) and response.competing:
            return cls(along, f"cumulative incidence{given}", "the Aalen–Johansen estimate", False, start)
        if isinstance(response, Survival):
            return cls(along, f"share event-free{given}", "the Kaplan–Meier estimate", True, start)
        return cls(
            with_unit("time", units.of(response.outcome)), "share event-free", "Turnbull's estimate", True, start
        )

    def height(self, shares: Array) -> Array:
        return 1 - shares if self.falls else shares

    def panel(self, sheet: Sheet, title: str = "") -> Axes:
        axes = sheet.panel(self.along, self.quantity, title)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        return axes

    def steps(self, axes: Axes, curve: Steps, colour: str, style: str = "-", label: str = "") -> None:
        thinned = curve.places[evenly(len(curve.places), 1000)]
        places = np.array(
            [*([] if self.start is None else [self.start]), *thinned, max(curve.end, self.start or -np.inf)]
        )
        axes.step(places, self.height(curve(places)), style, where="post", color=colour, label=label)


def _share_limits(sheet: Sheet, scale: Scale) -> None:
    low, high = (end(axes.get_ylim()[place] for axes in sheet.figure.axes) for place, end in enumerate((min, max)))
    for axes in sheet.figure.axes:
        axes.set_ylim(max(low, -0.02) if scale.falls else -0.02 * high, min(high, 1.02))


def _by_level(axes: Axes, scale: Scale, curves: Mapping[str, Steps], size: float) -> None:
    for place, (level, curve) in enumerate(curves.items()):
        scale.steps(
            axes, curve, model_colour(place) if len(curves) > 1 else INK, _DASHES[place % 4], shortened(level, 22)
        )
    if len(curves) > 1:
        axes.legend(frameon=False, fontsize=size, loc="best")


def draw_observed(
    album: Album, scale: Scale, arm: str, curves: Mapping[str, Steps], times: Array, at_risk: Mapping[str, Array]
) -> None:
    """`at_risk` has each level's numbers at `times`, where those are known."""
    below = 0.17 * (len(at_risk) + 1.3) if at_risk else 0
    sheet = Sheet(1, 1, 3.1 + below, 1.5 if at_risk else 0.68)
    axes = scale.panel(sheet, f"by {arm}" * bool(arm))
    _by_level(axes, scale, curves, 8.5)
    _share_limits(sheet, scale)
    if at_risk:
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, bottom + below / sheet.height, width, height - below / sheet.height))
        inches = height * sheet.height - below
        axes.xaxis.set_label_coords(0.5, -0.27 / inches)
        axes.set_xticks(times)
        axes.text(-0.06, -0.5 / inches, "At risk", transform=axes.transAxes, ha="right", weight="bold", size=8)
        for place, (level, counts) in enumerate(at_risk.items()):
            y, colour = -(0.67 + 0.17 * place) / inches, model_colour(place) if len(curves) > 1 else INK
            axes.text(-0.06, y, shortened(level, 18), transform=axes.transAxes, ha="right", color=colour, size=8)
            for time, count in zip(times, counts, strict=True):
                axes.text(time, y, f"{count:,}", transform=axes.get_xaxis_transform(), ha="center", size=8)
    caption = f"The outcome{f' by {arm}' * bool(arm)}: {scale.estimator}, with no adjustment."
    album.add(
        "survival", sheet, caption, f"Step curves of the {scale.quantity} along {scale.along}, for {joined(curves)}"
    )


def draw_observed_by(album: Album, scale: Scale, by_predictor: Mapping[str, Mapping[str, Steps]]) -> None:
    sheet = Sheet(max(2, len(by_predictor)), 2 if len(by_predictor) in (1, 2, 4) else 3, 2.3)
    for name, curves in by_predictor.items():
        _by_level(scale.panel(sheet, f"by {name}"), scale, curves, 7)
    _share_limits(sheet, scale)
    caption = (
        f"The outcome by each further predictor, with numbers cut into thirds: {scale.estimator}, with no adjustment."
    )
    album.add("outcome", sheet, caption, f"Step curves of the {scale.quantity} by {joined(by_predictor)}")


def draw_prior_survival(
    album: Album, scale: Scale, by_priors: Mapping[str, Array], times: list[float], observed: Steps
) -> None:
    sheet = Sheet(len(by_priors), 2, 2.4)
    for label, curves in by_priors.items():
        axes = scale.panel(sheet, label)
        lines(axes, times, scale.height(curves.T), album.colour, 0.5)
        scale.steps(axes, observed, INK)
    caption = f"Curves drawn from the priors, each averaged over the people. The black one is {scale.estimator}."
    album.add("curves", sheet, caption, f"Prior curves of the {scale.quantity} under {joined(by_priors)}")


def draw_courses(album: Album, scale: Scale, courses: list[Course], units: Units) -> None:
    courses = sorted(courses, key=lambda own: bool(own.question.step or own.question.doubles))[:MOST_COURSES]
    sheet = Sheet(len(courses), 2, 3.0 if len(courses) == 1 else 2.4)
    for course in courses:
        axes = scale.panel(sheet, units.question(course.question))
        looks = zip(course.risks, course.question.values, (GREY, album.colour), ("--", "-"), strict=True)
        for band, value, colour, style in looks:
            low, middle, high = scale.height(band)
            axes.fill_between(course.times, low, high, color=colour, alpha=0.25, linewidth=0)
            axes.plot(course.times, middle, style, color=colour, label=shortened(value, 24))
        axes.legend(frameon=False, fontsize=7.5, loc="lower left" if scale.falls else "lower right")
    _share_limits(sheet, scale)
    caption = "Standardised curves with their 95% bands: the model's average over the people, had all had each value."
    album.add(
        "survival",
        sheet,
        caption,
        f"The {scale.quantity} for {joined(units.question(own.question) for own in courses)}",
    )


def draw_hazard_ratios(album: Album, along: str, courses: list[Course], units: Units) -> None:
    courses = courses[:MOST_COURSES]
    sheet = Sheet(len(courses), 2, 2.6)
    for course in courses:
        assert course.hazard_ratio is not None and course.ratio_times is not None
        axes, (low, middle, high) = (
            sheet.panel(along, "hazard ratio", units.question(course.question)),
            np.log10(course.hazard_ratio),
        )
        axes.fill_between(course.ratio_times, low, high, color=album.colour, alpha=0.25, linewidth=0)
        axes.plot(course.ratio_times, middle, color=album.colour)
        reference(axes, 0, vertical=False)
        powers_of_ten(axes.yaxis)
    caption = "Hazard ratios that change with time, with their 95% bands, from the first event to the last."
    album.add(
        "hazard_ratios",
        sheet,
        caption,
        f"The hazard ratio over time of {joined(units.question(own.question) for own in courses)}",
    )


def draw_overlays(album: Album, scale: Scale, overlays: list[Overlay]) -> None:
    sheet = Sheet(len(overlays), height=2.1)
    for overlay in overlays:
        axes, (low, middle, high) = scale.panel(sheet, overlay.title), scale.height(overlay.band)
        axes.fill_between(overlay.places, low, high, color=album.colour, alpha=0.3, linewidth=0)
        axes.plot(overlay.places, middle, color=album.colour, linewidth=1)
        scale.steps(axes, overlay.observed, INK)
    _share_limits(sheet, scale)
    caption = (
        f"In black, {scale.estimator}. It should mostly stay in the band, which holds 95% of the same estimates from "
        "replicates that were censored as the data were."
    )
    album.add("survival", sheet, caption, f"Observed and replicated curves for {joined(own.title for own in overlays)}")
