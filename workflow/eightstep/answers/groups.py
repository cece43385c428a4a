"""Each group's effect, and how far it is pulled from what its own rows would give."""

import numpy as np
import pandas as pd

from eightstep.arrays import INTERVAL
from eightstep.model.regression import Regression
from eightstep.model.rows import Draws, Rows


def group_estimates(model: Regression, rows: Rows, draws: Draws) -> pd.DataFrame:
    """`unpooled` is one scoring step from the estimate; `shrinkage` is the share of the prior variance that is left."""
    centre = Draws(
        draws.coefficients.mean(axis=-1, keepdims=True),
        draws.spread.mean(axis=-1, keepdims=True),
        {name: np.median(values, keepdims=True) for name, values in draws.auxiliary.items()},
        [factor[..., :1] for factor in draws.group_factors],
        [effects.mean(axis=-1, keepdims=True) for effects in draws.group_effects],
    )
    fitted = model.predictive(rows, centre)
    score = model.family.score(fitted.modelled, fitted.eta, fitted.given)
    weights = np.broadcast_to(model.family.information(fitted.eta, fitted.given), score.shape)
    tables = []
    for term, group in enumerate(model.groups):
        index, design = rows.group_index[term], rows.group_design[term]
        gradient, hessian = (
            np.zeros((len(group.levels), group.size)),
            np.zeros((len(group.levels), group.size, group.size)),
        )
        np.add.at(gradient, index, design * score)
        np.add.at(hessian, index, (design * weights)[:, :, None] * design[:, None, :])
        steps = (np.linalg.pinv(hessian) @ gradient[:, :, None])[:, :, 0] @ group.to_reported.T
        steps[np.linalg.matrix_rank(hessian) < group.size] = np.nan
        variances = (np.tensordot(group.to_reported, draws.group_factors[term], 1) ** 2).sum(axis=1).mean(axis=-1)
        for column, name in enumerate(group.design.names):
            effects = group.to_reported[column] @ draws.group_effects[term]
            low, high = np.quantile(effects, INTERVAL, axis=1)
            mean, sd = effects.mean(axis=1), effects.std(axis=1, ddof=1)
            values = {"mean": mean, "sd": sd, "q2.5": low, "q97.5": high, "unpooled": mean + steps[:, column]}
            table = pd.DataFrame(
                {"grouping": group.term.label, "term": name, "group": group.levels, "rows": np.bincount(index)} | values
            )
            tables.append(
                table.assign(
                    shrinkage=np.minimum(sd**2 / variances[column], 1),
                    rank=table["mean"].rank(method="first").astype(int),
                )
            )
    return pd.concat(tables, ignore_index=True)
