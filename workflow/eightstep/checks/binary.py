"""Calibration and discrimination of leave-one-out probabilities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from eightstep.arrays import Array
from eightstep.checks.evidence import Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.engine.fitting import Fit
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly
from eightstep.validation.blind import Blind, row_log_densities

MOST_PAIRED = 700
"""Events, and non-events."""


@dataclass(frozen=True)
class Classification:
    auc: float
    """No less than chance. A useless predictor scores far under it, only because left-out rows tilt its slope."""
    brier: float
    base_brier: float
    bins: pd.DataFrame
    """`rows`, `predicted` and `observed` for bins of rising risk."""

    @property
    def discrimination(self) -> str:
        return f"{self.auc:.2f}" if self.auc >= 0.505 else "no better than chance"

    @classmethod
    def of(cls, y: Array, probability: Array, fitted: Array, auc: float) -> Classification:
        """Leaving a row out moves its probability away from its own outcome, so the bins follow `fitted`."""
        table, events = pd.DataFrame({"y": y, "probability": probability}), y.sum()
        count = int(np.clip(min(events, len(y) - events) // 10, 2, 10))
        bins = table.groupby(np.ceil(pd.Series(fitted).rank(pct=True) * count))
        summary = bins.agg(rows=("y", "size"), predicted=("probability", "mean"), observed=("y", "mean"))
        return cls(auc, float(np.mean((y - probability) ** 2)), float(y.var()), summary)


def paired_auc(model: Model, rows: Rows, fit: Fit, fitted: Array, blind: Blind | None = None) -> float:
    """The share of pairs of an event and a non-event that a fit without both ranks rightly.

    Pooled leave-one-out probabilities would come from different fits, each tilted against its own row. In a big
    table, some pairs show how far the AUC of the `fitted` values overstates it.
    """
    chosen = [index[evenly(len(index), MOST_PAIRED)] for index in (np.flatnonzero(rows.y == y) for y in (1, 0))]
    draws, weights, risks = fit.draws.thinned(500 if blind else 2000), [], []
    for index in chosen:
        likelihood = np.exp(row_log_densities(model, rows[index], draws, blind)).clip(1e-12)
        inverse = 1 / likelihood
        weights.append(np.minimum(inverse, inverse.mean(axis=1, keepdims=True) * len(draws) ** 0.5))
        risks.append(np.where(rows.y[index, None] == 1, likelihood, 1 - likelihood))
    event, other = (weights[0] * risks[0]) @ weights[1].T, weights[0] @ (weights[1] * risks[1]).T
    held_out = np.where(np.isclose(event, other, rtol=1e-9, atol=0), 0.5, event > other).mean()
    some = np.concatenate(chosen)
    return max(0.5, float(held_out + _auc(rows.y, fitted) - _auc(rows.y[some], fitted[some])))


def _auc(y: Array, score: Array) -> float:
    events = y.sum()
    return float((stats.rankdata(score)[y == 1].sum() - events * (events + 1) / 2) / (events * (len(y) - events)))


def check_calibration(result: Classification) -> Finding:
    bins = result.bins
    smallest_p = min(
        stats.binomtest(round(rows * observed), int(rows), predicted).pvalue
        for rows, predicted, observed in bins.to_numpy()
    )
    gap = (bins["observed"] - bins["predicted"]).abs().max()
    scores = (
        f"AUC {result.discrimination}; Brier score {result.brier:.3f}, "
        f"against {result.base_brier:.3f} without predictors"
    )
    return verdict(
        7,
        "binary_calibration",
        smallest_p < FALSE_ALARM_RATE / len(bins) and gap > 0.01,
        f"Leave-one-out probabilities do not clearly miss the observed shares ({scores}).",
        f"Leave-one-out probabilities miss the observed shares by up to {100 * gap:.0f} percentage points ({scores}).",
        "Let a strong predictor curve, as in `s(x)`, add an interaction, or try another `link`.",
        Shown("calibration", 7),
    )
