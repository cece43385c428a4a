"""What a model of an ordinal or categorical outcome predicts of each level."""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import INTERVAL, Array
from eightstep.checks import panels
from eightstep.checks.evidence import Panel, Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.prior_predictive import replicated_counts
from eightstep.model.levels import LevelFamily
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, commonest
from eightstep.runtime.blocks import in_blocks
from eightstep.validation.loo import Scores
from eightstep.wording import joined

MOST_CHECKED = 6


@dataclass(frozen=True)
class LevelFit:
    observed: Array
    replicated: Array
    """Draws × levels."""
    given_to_observed: float
    """The leave-one-out probability of each row's own level, as a geometric mean."""
    without_predictors: float
    calibration: list[Panel]

    @property
    def bands(self) -> Array:
        return np.quantile(self.replicated, INTERVAL, axis=0)


def fit_of_levels(
    model: Model, rows: Rows, draws: Draws, scores: Scores, rng: np.random.Generator
) -> tuple[LevelFit, dict[str, Array]]:
    """Also the residuals of the commonest levels, if they have no order."""
    family = model.family
    assert isinstance(family, LevelFamily)
    counts, few = family.counts(rows.y), draws.thinned(100)
    replicated = replicated_counts(model, rows, draws.thinned(int(np.clip(5e6 // len(rows), 100, 1000))), rng)
    residuals, calibration = {}, []
    if not family.is_ordered:
        fitted = np.hstack(
            in_blocks(
                lambda part: [own.mean(axis=1) for own in model.predictive(rows[part], few).probabilities()],
                len(rows),
                len(few) * len(counts),
            )
        )
        for place in (own for own in commonest(counts, MOST_CHECKED) if counts[own]):
            level, is_own = model.levels[place], 1.0 * (family.codes(rows.y) == place)
            residuals[level] = (is_own - fitted[place]) / is_own.std()
            panel = panels.means_along("fitted probability", "observed share", fitted[place].round(12), is_own)
            x = np.asarray(panel.x)
            reach = 2 * np.sqrt(x * (1 - x) * len(x) / len(rows))
            calibration.append(Panel(panel.along, panel.quantity, x, panel.observed, x, x - reach, x + reach, level))
    seen = counts[counts > 0]
    base = np.exp(seen @ np.log((seen - 0.5) / (len(rows) - 1 + len(seen) / 2)) / len(rows))
    return LevelFit(counts, replicated, float(np.exp(scores.elpd.mean())), float(base), calibration), residuals


def check_level_counts(model: Model, found: LevelFit) -> Finding:
    gaps = np.abs(found.observed - found.replicated.mean(axis=0))
    is_missed = gaps > np.maximum(3.5 * found.replicated.std(axis=0), max(3, 0.01 * found.observed.sum()))
    return verdict(
        7,
        "replicates",
        is_missed.any(),
        "Replicated data do not clearly miss the number of rows at any level.",
        f"Replicated data miss the number of rows at {joined(np.array(model.levels)[is_missed])}.",
        "Written priors can hold a model away from the data: see step 6.",
        Shown("replicates", 7),
    )
