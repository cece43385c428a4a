"""Step 5: traces, ranks and autocorrelations. Chains are shades of the model's colour."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import to_rgb

from eightstep.arrays import Array
from eightstep.figures.canvas import INK, Album, Sheet
from eightstep.figures.marks import reference
from eightstep.units import with_unit
from eightstep.wording import joined


def draw_chains(
    album: Album,
    traces: Mapping[str, Array],
    rank_counts: Mapping[str, Array],
    autocorrelations: Mapping[str, Array],
    diverging: Array,
    units: Mapping[str, str],
) -> None:
    sheet, colour = Sheet(3 * len(rank_counts), height=1.5), np.array(to_rgb(album.colour))
    shades = [
        colour * (1 + mix) if mix < 0 else colour + (1 - colour) * mix for mix in np.linspace(0.6, -0.5, len(diverging))
    ]
    for name, counts in rank_counts.items():
        trace = sheet.panel("draw", title=with_unit(name, units.get(name, "")))
        ranks, lags = sheet.panel("rank among all chains", None), sheet.panel("lag", "autocorrelation")
        for chain, shade in enumerate(shades):
            trace.plot(traces[name][chain], color=shade, linewidth=0.4, antialiased=False)
            heights = chain + np.append(counts[chain], 0) / max(counts.max(), 1.6 * counts.mean()) * 0.9
            ranks.fill_between(np.linspace(0, 1, len(heights)), chain, heights, step="post", color=shade, linewidth=0)
            lags.plot(autocorrelations[name][chain], color=shade, linewidth=1)
        if diverging.any():
            trace.plot(diverging.nonzero()[1], traces[name][diverging], "x", color=INK, markeredgewidth=1, markersize=4)
        reference(lags, 0, vertical=False)
    caption = (
        "For each parameter shown, with one shade per chain: the traces, which should overlap; "
        "each chain's ranks, which should be flat; and the autocorrelation, which should fall to 0 "
        f"soon.{' Crosses mark divergences.' * bool(diverging.any())}"
    )
    album.add("chains", sheet, caption, f"Trace, rank and autocorrelation plots of {joined(rank_counts)}")
