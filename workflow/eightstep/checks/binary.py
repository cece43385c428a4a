"""Calibration and discrimination of leave-one-out probabilities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from eightstep.arrays import Array
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.residuals import FALSE_ALARM_RATE


@dataclass(frozen=True)
class Classification:
    auc: float
    brier: float
    base_brier: float
    bins: pd.DataFrame
    """`rows`, `predicted` and `observed` for bins of rising risk."""

    @classmethod
    def of(cls, y: Array, probability: Array, fitted: Array, pattern: Array) -> "Classification":
        """Leaving a row out moves its probability away from its own outcome. Rows with one `pattern` of predictors
        would so be sorted backwards, and are therefore tied for the AUC; bins follow `fitted` for the same reason.
        """
        table = pd.DataFrame({"y": y, "probability": probability})
        ranks = table.groupby(pattern)["probability"].transform("mean").rank().to_numpy()
        events = y.sum()
        auc = (ranks[y == 1].sum() - events * (events + 1) / 2) / (events * (len(y) - events))
        count = int(np.clip(min(events, len(y) - events) // 10, 2, 10))
        bins = table.groupby(np.ceil(pd.Series(fitted).rank(pct=True) * count))
        summary = bins.agg(rows=("y", "size"), predicted=("probability", "mean"), observed=("y", "mean"))
        return cls(float(auc), float(np.mean((y - probability) ** 2)), float(y.var()), summary)


def check_calibration(result: Classification) -> Finding:
    bins = result.bins
    smallest_p = min(
        stats.binomtest(round(rows * observed), int(rows), predicted).pvalue
        for rows, predicted, observed in bins.to_numpy()
    )
    gap = (bins["observed"] - bins["predicted"]).abs().max()
    scores = f"AUC {result.auc:.2f}; Brier score {result.brier:.3f}, against {result.base_brier:.3f} without predictors"
    return verdict(
        7,
        "binary_calibration",
        smallest_p < FALSE_ALARM_RATE / len(bins) and gap > 0.01,
        f"Leave-one-out probabilities match the observed shares ({scores}).",
        f"Leave-one-out probabilities miss the observed shares by up to {100 * gap:.0f} percentage points ({scores}).",
        "Let a strong predictor curve, as in `cr(x, 4)`, or add an interaction.",
    )
