"""Ordinal and categorical outcomes: shares as stacked bars, and the rows at each level against replicates."""

from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from eightstep.answers.effects import Effect
from eightstep.arrays import Array
from eightstep.checks.outcome_levels import LevelFit
from eightstep.data.categories import is_category, to_category
from eightstep.figures.canvas import INK, Album, Sheet, shortened
from eightstep.figures.marks import interval_sheet, level_ticks, row_labels
from eightstep.figures.simulated import uniformity_panel
from eightstep.model.levels import Levels
from eightstep.model.rows import commonest
from eightstep.units import Units
from eightstep.validation.uniformity import Uniformity
from eightstep.wording import joined, significant

MOST_COLOURS = 12
MOST_BARS = 24


def _bands(response: Levels, shares: Array) -> tuple[Array, list[str]]:
    """Which band each level is drawn in, and their names. Many levels are merged: in runs, or the rarest into one."""
    levels = np.array(response.levels)
    if len(levels) <= MOST_COLOURS:
        return np.arange(len(levels)), list(levels)
    if not response.is_ordered:
        common = commonest(shares, MOST_COLOURS - 3)
        band = np.full(len(levels), len(common))
        band[common] = np.arange(len(common))
        return band, [*levels[common], f"{len(levels) - len(common)} others"]
    tenth = (10 * (np.cumsum(shares) - shares / 2)).astype(int).clip(max=9)
    is_heap = shares > 0.08
    band = np.cumsum([0, *((np.diff(tenth) > 0) | is_heap[1:] | is_heap[:-1])])
    runs = [levels[band == own] for own in range(band.max() + 1)]
    return band, [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]


class _Stacks:
    def __init__(self, response: Levels, shares: Array) -> None:
        self.band, self.names = _bands(response, shares)
        places = np.arange(len(self.names))
        ordered = mpl.colormaps["viridis"](np.linspace(0.05, 0.95, len(places)))
        self.colours = (
            ordered if response.is_ordered else mpl.colormaps["tab10" if len(places) <= 10 else "Set3"](places)
        )

    def draw(self, axes: Axes, places: Array, shares: Array, across: bool) -> None:
        """`shares` are bars × levels."""
        sizes = 100 * shares @ (self.band[:, None] == np.arange(len(self.names)))
        ends, corners = np.cumsum(sizes, axis=1), []
        for place, own_ends, own_sizes in zip(places, ends, sizes, strict=True):
            for end, size, colour in zip(own_ends, own_sizes, self.colours, strict=True):
                box = np.array([[end - size, end, end, end - size], place + np.array([-0.4, -0.4, 0.4, 0.4])]).T
                corners.append(box if across else box[:, ::-1])
                if across and size >= 4:
                    ink = INK if colour[:3] @ [0.3, 0.6, 0.1] > 0.5 else "white"
                    axes.text(
                        end - size / 2, place, f"{size:.0f}", ha="center", va="center_baseline", color=ink, size=7.5
                    )
        colours = np.tile(self.colours, (len(sizes), 1))
        axes.add_collection(PolyCollection(corners, facecolors=colours, edgecolors="white", linewidths=0.4))
        (axes.set_xlim if across else axes.set_ylim)(0, 100)

    def add_key(self, sheet: Sheet, outcome: str) -> None:
        names = [shortened(name, 24) for name in self.names]
        columns = min(len(names), 100 // (max(map(len, names)) + 7))
        sheet.add_room_above(0.25 + 0.18 * -(-len(names) // columns))
        patches = [Patch(color=colour) for colour in self.colours]
        sheet.figure.legend(patches, names, loc="upper center", ncols=columns, frameon=False, title=outcome, fontsize=8)

    @property
    def note(self) -> str:
        return f" The {len(self.band)} levels are merged into bands." * (len(self.names) < len(self.band))


def draw_observed_shares(album: Album, response: Levels, y: Array, predictors: pd.DataFrame, units: Units) -> None:
    codes = np.searchsorted(response.values, y)
    stacks = _Stacks(response, np.bincount(codes, minlength=len(response.levels)) / len(y))
    sheet = Sheet(predictors.shape[1], 2)
    for name, values in predictors.items():
        bins = _binned(values)
        table = pd.crosstab(bins, codes).reindex(columns=range(len(response.levels)), fill_value=0)
        axes = sheet.panel(units.label(str(name)), "% of rows")
        stacks.draw(axes, np.arange(len(table)), table.to_numpy() / table.to_numpy().sum(axis=1, keepdims=True), False)
        level_ticks(axes, list(table.index))
    stacks.add_key(sheet, units.label(response.outcome))
    caption = (
        "The outcome's levels against each predictor, with no adjustment. A number is cut into bins of about equal "
        f"size, which are named by their medians.{stacks.note}"
    )
    album.add("outcome", sheet, caption, f"Stacked bars of {response.outcome} against {joined(predictors)}")


def _binned(values: pd.Series) -> pd.Series:
    if is_category(values) or values.nunique() <= 6:
        return to_category(values)
    bins = pd.qcut(values, 5, labels=False, duplicates="drop")
    medians = values.groupby(bins).median()
    return pd.Series(pd.Categorical.from_codes(bins.fillna(-1).astype(int), range(len(medians))), values.index).map(
        dict(enumerate(map(significant, medians)))
    )


def draw_shares(album: Album, response: Levels, effects: Sequence[Effect], units: Units) -> None:
    bars: dict[str, dict[str, float]] = {}
    # One more unit of a number mostly gives two bars that look alike.
    effects = [own for own in effects if own.question.end is not None] or effects
    for effect in (own for own in effects if own.level and own.means):
        question = effect.question
        for value, mean in zip(question.values, effect.means, strict=True):
            label = f"{question.predictor}: {value}" + f" ({question.condition})" * bool(question.condition)
            bars.setdefault(label, {})[effect.level] = mean.mean
    labels = list(bars)[:MOST_BARS]
    shares = np.array([list(bars[label].values()) for label in labels])
    stacks, sheet = _Stacks(response, shares.mean(axis=0)), interval_sheet(labels)
    axes = sheet.panel("probability (%)")
    stacks.draw(axes, np.arange(len(labels)), shares, True)
    row_labels(axes, labels)
    stacks.add_key(sheet, units.label(response.outcome))
    caption = (
        f"Each level's probability, averaged over the data, had every row had that value.{stacks.note}"
        + f" These are the first {MOST_BARS} of {len(bars)} bars." * (len(bars) > MOST_BARS)
    )
    album.add("levels", sheet, caption, f"Stacked bars of the levels of {response.outcome} for {joined(labels)}")


def draw_level_counts(
    album: Album, found: LevelFit, levels: Sequence[str], outcome: str, uniformity: Uniformity | None
) -> None:
    sheet, places = Sheet(2 if uniformity else 1, 2, 2.5), np.arange(len(levels))
    axes, (low, high) = sheet.panel(outcome, "√ rows", "Rootogram"), np.sqrt(found.bands)
    axes.vlines(places, low, high, color=album.colour, alpha=0.35, linewidth=min(14, 150 / len(levels)))
    axes.plot(places, np.sqrt(found.observed), "o", color=INK, markersize=4 if len(levels) < 40 else 2)
    axes.set_ylim(bottom=0)
    level_ticks(axes, levels)
    caption = "How often each level was observed (black), and the 95% range of the replicates."
    if uniformity:
        uniformity_panel(sheet.panel("leave-one-out PIT", "ECDF − uniform", "Calibration"), uniformity, album.colour)
        caption += " Right: the randomised LOO-PIT curve, which should stay in its band."
    album.add("replicates", sheet, caption, f"Observed and replicated numbers of rows at each level of {outcome}")
