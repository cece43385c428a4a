"""The forest plot of a meta-analysis."""

import math

import numpy as np
from scipy.special import ndtri

from eightstep.answers.synthesis import AVERAGE, NEW_STUDY, Synthesis
from eightstep.arrays import INTERVAL, Array
from eightstep.figures.canvas import INK, Album, Sheet
from eightstep.figures.marks import powers_of_ten, reference, row_labels
from eightstep.model.links import LOG
from eightstep.wording import joined, to_precision

MOST_NAMED = 80
MOST_LINES = 40
"""Studies without names are squeezed into the height of so many."""
ENDS = ["q50", "q2.5", "q97.5"]


def _summary_lines(found: Synthesis) -> dict[str, tuple[str, Array]]:
    names = {AVERAGE: "Average study", NEW_STUDY: "A new study"} if found.varies else {AVERAGE: "Pooled"}
    return {
        f"{name}, {at}" if at else name: (quantity, table.loc[quantity, ENDS].to_numpy(float))
        for at, table in found.leading.items()
        for quantity, name in names.items()
    }


def draw_forest(album: Album, found: Synthesis, quantity: str) -> None:
    studies, through, lines = found.studies, found.shown_through, _summary_lines(found)
    is_named = len(studies) <= MOST_NAMED and (studies["study"] != "").all()
    studies, step = (studies, 1.0) if is_named else (studies.sort_values("estimate"), max(1, len(studies) / MOST_LINES))
    labels, places = [], np.zeros(len(studies))
    for at in found.leading:
        labels += [at] * bool(at)
        inside = (studies["at"] == at).to_numpy()
        places[inside] = len(labels) + np.arange(inside.sum()) / step
        labels += list(studies["study"][inside]) if is_named else [""] * math.ceil(inside.sum() / step)
    labels += ["", *lines]
    sheet = Sheet(1, 1, 0.8 + 0.21 * len(labels), 0.3 + 0.068 * min(max(map(len, labels)), 42))
    axes, gap = sheet.panel(quantity), 0.17 / step
    axes.set_position(axes.get_position().bounds - np.array([0, 0, 0.2, 0]))
    error = np.ptp(through.inverse(found.overall.loc[AVERAGE, ENDS].to_numpy(float))) / 50
    error = min(error, 0.01) if through.name else error

    def scaled(values: Array) -> Array:
        return values / np.log(10) if through == LOG else through.inverse(values)

    def write(place: float, values: Array) -> None:
        text = "{} ({} to {})".format(*(to_precision(value, error) for value in through.inverse(values)))
        axes.text(1.02, place, text, transform=axes.get_yaxis_transform(), va="center", size=7.5)

    own = studies["estimate"].to_numpy() + np.outer(ndtri([0.5, *INTERVAL]), studies["se"])
    sizes = (6 + 34 * studies["se"].min() / studies["se"].to_numpy()) / step
    axes.hlines(places - gap, *scaled(own[1:]), color=INK, linewidth=0.8 / step**0.5)
    axes.scatter(scaled(own[0]), places - gap, sizes, INK, marker="s", zorder=3)
    for place, values in zip(places, own.T, strict=True) if is_named else ():
        write(place, values)
    if shows_true := found.varies or bool(found.moderators or found.subgroups):
        true = scaled(studies[ENDS].to_numpy().T)
        axes.hlines(places + gap, *true[1:], color=album.colour, linewidth=1.5 / step**0.5)
        axes.scatter(true[0], places + gap, 12 / step, album.colour, zorder=3)
    for line, (kind, values) in enumerate(lines.values(), len(labels) - len(lines)):
        middle, low, high = scaled(values)
        if kind == AVERAGE:
            axes.fill([low, middle, high, middle], line + np.array([0, 0.33, 0, -0.33]), color=album.colour)
        else:
            axes.hlines(line, low, high, color=album.colour, alpha=0.45, linewidth=6)
        write(line, values)
    if not through.is_probability:
        reference(axes, 0)
    if through == LOG:
        powers_of_ten(axes.xaxis)
    row_labels(axes, labels)
    for at in found.subgroups:
        axes.get_yticklabels()[labels.index(at)].set_fontweight("bold")
    caption = (
        "Each study's own estimate and 95% confidence interval (black, and larger the more precise)"
        + ", over its true value as the model has it" * shows_true
        + ". The last lines are the model's, with 95% credible intervals."
        + f" They average the effect of {joined(found.moderators)} over all studies." * bool(found.moderators)
        + " Only for drawing, a study with an empty cell has a half added to each." * bool(through.name or found.arms)
        + " Studies are in the order of their estimates." * (not is_named)
        + " To show their names, list their column in study.public." * bool((studies["study"] == "").all())
    )
    album.add("forest", sheet, caption, f"Forest plot of the {quantity}, with {len(studies)} estimates")
