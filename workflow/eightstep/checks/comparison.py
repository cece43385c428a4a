"""Ranking models by pointwise elpd, with the conventions of R's loo."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtr

from eightstep.arrays import Array
from eightstep.checks.findings import Finding

COLUMNS = [
    "model",
    "criterion",
    "elpd",
    "se_elpd",
    "p",
    "se_p",
    "ic",
    "se_ic",
    "elpd_diff",
    "se_diff",
    "p_worse",
    "weight",
    "n",
]
CRITERIA = {"loo": "LOO", "waic": "WAIC", "kfold": "K-fold"}
SMALLEST_DIFFERENCE = 4


def _total(values: Array) -> tuple[float, float]:
    return float(values.sum()), float(np.sqrt(len(values) * values.var(ddof=1)))


def compare(criterion: str, elpd: Mapping[str, Array], penalty: Mapping[str, Array]) -> pd.DataFrame:
    """Best first. A model that is missing from `penalty` gets no effective number of parameters."""
    ranked = sorted(elpd, key=lambda name: -elpd[name].sum())
    table = []
    for name, weight in zip(ranked, stacking_weights([elpd[name] for name in ranked]), strict=True):
        total, error = _total(elpd[name])
        difference, se_diff = _total(elpd[name] - elpd[ranked[0]])
        p_worse = ndtr(-difference / se_diff) if se_diff > 0 else np.nan
        p = _total(penalty[name]) if name in penalty else (np.nan, np.nan)
        table.append(
            [
                name,
                criterion,
                total,
                error,
                *p,
                -2 * total,
                2 * error,
                difference,
                se_diff,
                p_worse,
                weight,
                len(elpd[name]),
            ]
        )
    return pd.DataFrame(table, columns=COLUMNS)


def stacking_weights(elpd: list[Array]) -> Array:
    """ArviZ's version underflows on one very poor prediction; here each row is scaled by its best density."""
    if len(elpd) < 2:
        return np.ones(len(elpd))
    densities = np.exp(np.array(elpd) - np.max(elpd, axis=0)) + 1e-300

    def loss(weights: Array) -> tuple[float, Array]:
        # Adding the weights' sum makes the optimum add up to 1, so that bounds are the only constraint.
        mixture = weights @ densities
        return len(mixture) * weights.sum() - np.log(mixture).sum(), len(mixture) - densities @ (1 / mixture)

    start = np.full(len(elpd), 1 / len(elpd))
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(1e-12, 2)] * len(elpd), options={"ftol": 1e-15, "gtol": 1e-8}
    )
    return best.x / best.x.sum()


def about_as_good(table: pd.DataFrame) -> list[str]:
    """The best model, and those that it does not clearly beat."""
    gap = -table["elpd_diff"]
    return table.loc[(gap < SMALLEST_DIFFERENCE) | (gap < 2 * table["se_diff"]), "model"].tolist()


@dataclass(frozen=True)
class Accuracy:
    """Of predictions for rows that the fit has not seen."""

    rmse: float
    r_squared: float

    @classmethod
    def of(cls, y: Array, predicted: Array) -> "Accuracy":
        squared = float(np.mean((y - predicted) ** 2))
        return cls(squared**0.5, 1 - squared / y.var())


@dataclass(frozen=True)
class Comparison:
    table: pd.DataFrame
    criterion: str
    """The one that ranks: kfold where it was needed, else loo."""
    leaders: list[str]
    folds: int
    accuracy: dict[str, Accuracy]
    """Under that criterion."""
    pareto_k: dict[str, Array]
    k_limit: float
    findings: dict[str, list[Finding]]

    @property
    def ranking(self) -> pd.DataFrame:
        return self.table[self.table["criterion"] == self.criterion]
