"""Each group's effect, and how far it is pulled from what its own rows would give."""

import numpy as np
import pandas as pd

from eightstep.arrays import INTERVAL
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows


def group_estimates(model: Model, rows: Rows, draws: Draws) -> pd.DataFrame:
    """`unpooled` is one scoring step from the estimate; `shrinkage` is the share of the prior variance that is left."""
    score, weights = model.predictive(rows, model.centre(draws)).derivatives()
    tables = []
    for group in model.groups:
        index, design = rows.members[group.name], rows.designs[group.name]
        gradient, hessian = (
            np.zeros((len(group.levels), group.size)),
            np.zeros((len(group.levels), group.size, group.size)),
        )
        np.add.at(gradient, index, design * score)
        np.add.at(hessian, index, (design * weights)[:, :, None] * design[:, None, :])
        steps = (np.linalg.pinv(hessian) @ gradient[:, :, None])[:, :, 0] @ group.to_reported.T
        steps[np.linalg.matrix_rank(hessian) < group.size] = np.nan
        variances = (np.tensordot(group.to_reported, draws[group.factor_name], 1) ** 2).sum(axis=1).mean(axis=-1)
        for column, name in enumerate(group.design.names):
            effects = group.to_reported[column] @ draws[group.name]
            low, high = np.quantile(effects, INTERVAL, axis=1)
            mean, sd = effects.mean(axis=1), effects.std(axis=1, ddof=1)
            values = {"mean": mean, "sd": sd, "q2.5": low, "q97.5": high, "unpooled": mean + steps[:, column]}
            table = pd.DataFrame(
                {"grouping": group.label, "term": name, "group": group.levels, "rows": np.bincount(index)} | values
            )
            tables.append(
                table.assign(
                    shrinkage=np.minimum(sd**2 / variances[column], 1),
                    rank=table["mean"].rank(method="first").astype(int),
                )
            )
    return pd.concat(tables, ignore_index=True)
