"""Ranking models by pointwise elpd, with the conventions of R's loo."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import ndtr, stdtr, stdtrit

from eightstep.arrays import Array
from eightstep.model.formula import LogScale
from eightstep.model.links import bounded_exp
from eightstep.model.model import Model
from eightstep.model.rows import Rows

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
    "kind",
]
KINDS = {"mass": "discrete", "density": "continuous", "mixture": "partly zero, partly continuous"}
CRITERIA = {"loo": "LOO", "waic": "WAIC", "kfold": "K-fold"}
SMALLEST_DIFFERENCE = 4

type Standing = Literal["level", "unclear", "worse"]


def _total(values: Array) -> tuple[float, float]:
    return float(values.sum()), float(np.sqrt(len(values) * values.var(ddof=1)))


def compare(
    criterion: str, elpd: Mapping[str, Array], penalty: Mapping[str, Array], kind: str = "density"
) -> pd.DataFrame:
    """Models of one kind, the best first. One that is missing from `penalty` gets no effective number of parameters."""
    ranked = sorted(elpd, key=lambda name: -elpd[name].sum())
    table = []
    for name, weight in zip(ranked, stacking_weights([elpd[name] for name in ranked]), strict=True):
        total, error = _total(elpd[name])
        difference, se_diff = _total(elpd[name] - elpd[ranked[0]])
        z = -difference / se_diff if se_diff > 0 else np.nan
        p_worse = stdtr(len(elpd[name]) - 1, z) if criterion == "kfold" else ndtr(z)  # Groups may be few.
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
                kind,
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


def error_multiple(units: int) -> float:
    """Two standard errors, widened as Student's t is where the error comes from only a few rows or groups."""
    return float(stdtrit(units - 1, ndtr(2)))


def standings(table: pd.DataFrame) -> dict[str, Standing]:
    """How each model stands to the best of its kind, which is level with itself."""
    found: dict[str, Standing] = {}
    for name, difference, error, units in table[["model", "elpd_diff", "se_diff", "n"]].itertuples(index=False):
        if -difference >= max(SMALLEST_DIFFERENCE, error_multiple(units) * error):
            found[name] = "worse"
        else:
            found[name] = "level" if max(-difference, error) < SMALLEST_DIFFERENCE else "unclear"
    return found


@dataclass(frozen=True)
class Accuracy:
    """Of predictions for rows that the fit has not seen."""

    rmse: float
    r_squared: float
    """Against the mean, scaled by any trials or offset: the predictors get no credit for those."""

    @classmethod
    def of(cls, model: Model, rows: Rows, predicted: Array) -> Accuracy:
        squared, left = (float(np.mean((rows.y - own) ** 2)) for own in (predicted, _without_predictors(model, rows)))
        return cls(squared**0.5, 1 - squared / left)


def _without_predictors(model: Model, rows: Rows) -> Array:
    offset, sizes = model.offset(rows), rows.trials
    if not model.is_curved:
        return offset + np.mean(rows.y - offset)
    if not model.family.link.is_probability:
        sizes = bounded_exp(offset * (model.log_scale or LogScale()).log_of_base)
    return sizes * rows.y.sum() / sizes.sum()


@dataclass(frozen=True)
class Comparison:
    table: pd.DataFrame
    criterion: str
    """The one that ranks: kfold where it was needed, else loo."""
    standings: dict[str, Standing]
    folds: int
    accuracy: dict[str, Accuracy]
    """Under that criterion."""
    pareto_k: dict[str, Array]
    k_limit: float

    @property
    def failed_waic(self) -> list[str]:
        """WAIC approximates LOO. These are the models for which it misses by enough to name a wrong winner."""
        loo, waic = (self.table[self.table["criterion"] == own].set_index("model")["elpd"] for own in ("loo", "waic"))
        return [name for name in loo.index if abs(waic[name] - loo[name]) >= SMALLEST_DIFFERENCE]

    @property
    def ranking(self) -> pd.DataFrame:
        return self.table[self.table["criterion"] == self.criterion]

    @property
    def rankings(self) -> dict[str, pd.DataFrame]:
        """By kind."""
        return {str(kind): own for kind, own in self.ranking.groupby("kind", sort=False)}
