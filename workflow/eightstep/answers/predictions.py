"""Predictions for new rows, from the stored draws."""

import numpy as np
import pandas as pd

from eightstep.answers.horizon import Horizon
from eightstep.answers.incidence import risks_of_rows
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import is_category
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, stable_centre
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.wording import joined

COLUMNS = ["mean", "mean_q2.5", "mean_q97.5", "pred_q2.5", "pred_q97.5"]


def columns_of(model: Model, horizon: Horizon | None) -> list[str]:
    each = [f"{time:.12g}" for time in horizon.times] if horizon else model.levels
    overall = COLUMNS if model.response.is_amount and not horizon else []
    return [*overall, *(f"{name}[{own}]" for own in each for name in COLUMNS[:3])]


def new_rows(model: Model, new: pd.DataFrame) -> tuple[Array, Rows | None]:
    """Which of the given rows have all that the model needs, and those as arrays."""
    complete = new[model.inputs].notna().all(axis=1).to_numpy()
    return complete, model.rows(new[complete]) if complete.any() else None


def predict(
    model: Model,
    new: pd.DataFrame,
    training: pd.DataFrame,
    draws: Draws,
    seed: int,
    threads: int = 1,
    horizon: Horizon | None = None,
) -> pd.DataFrame:
    complete, rows = new_rows(model, new)
    table = pd.DataFrame(np.nan, new.index, columns_of(model, horizon))
    notes = pd.Series("", new.index)
    if rows is not None:
        summaries = np.vstack(
            in_blocks(
                lambda part: (
                    _risks(model, rows[part], draws, horizon)
                    if horizon
                    else _summaries(model, rows[part], draws, generator(seed, "predict"))
                ),
                len(rows),
                len(draws) * model.predictor_count,
                threads,
            )
        )
        table[complete] = summaries[:, :-1]
        notes.iloc[np.flatnonzero(complete)[summaries[:, -1] > 0]] += "too skewed for a mean, so this is its median; "
        for label, name in {group.label: group.name for group in model.groups}.items():
            notes.iloc[np.flatnonzero(complete)[rows.members[name] < 0]] += f"new {label}; "
    beyond = pd.Series(False, new.index)
    for name in model.inputs:
        notes[new[name].isna()] += f"{name} is missing; "
        if name in model.predictors and not is_category(training[name]):
            outside = (new[name] < training[name].min()) | (new[name] > training[name].max())
            notes[outside] += f"extrapolation in {name}; "
            beyond |= outside
    if horizon:
        notes += f"for those who reach {horizon.start:.12g}; " * bool(horizon.start)
        notes += f"with {joined(horizon.changing)} unchanged; " * bool(horizon.changing)
        if horizon.times[-1] > horizon.end:
            notes, beyond = notes + "a time is beyond the follow-up; ", beyond | True
    elif model.response.se:
        notes += "the pred columns are for the true value, without sampling error; "
    elif not model.has_mean:
        notes += "the mean columns hold the median; "
    return table.assign(extrapolated=beyond, note=notes.str.removesuffix("; "))


def _risks(model: Model, rows: Rows, draws: Draws, horizon: Horizon) -> Array:
    risks = risks_of_rows(model, rows, draws, horizon.grid, horizon.places)
    summaries = np.array([risks.mean(axis=-1), *np.quantile(risks, INTERVAL, axis=-1)])
    return np.column_stack([summaries.T.reshape(len(rows), -1), np.zeros(len(rows))])


def _summaries(model: Model, rows: Rows, draws: Draws, rng: np.random.Generator) -> Array:
    by_level = [
        np.vstack([shares.mean(axis=1), np.quantile(shares, INTERVAL, axis=1)]).T
        for shares in (model.predictive(rows, draws).probabilities() if model.levels else ())
    ]
    if not model.response.is_amount:
        return np.column_stack([*by_level, np.zeros(len(rows))])
    start, simulated = rng.bit_generator.state, np.empty((len(rows), len(draws)))
    for row in range(len(rows)):  # The same random numbers for each, so that its place in the file does not matter.
        rng.bit_generator.state = start
        simulated[row] = model.predictive(rows[row : row + 1], draws).simulate(rng)
    simulated.sort(axis=1)
    means = np.sort(model.predictive(rows, draws).mean(), axis=1)
    centre, is_median = stable_centre(means, is_sorted=True)
    ends = [round(share * (len(draws) - 1)) for share in INTERVAL]
    return np.column_stack([centre, means[:, ends], simulated[:, ends], *by_level, is_median])
