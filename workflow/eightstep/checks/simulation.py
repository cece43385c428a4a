"""Tables simulated from a model's frozen priors, and fits to them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit, fit_model
from eightstep.model.candidate import Model
from eightstep.model.regression import Regression
from eightstep.model.rows import Rows, evenly

MOST_ROWS = 5000
FEWEST_GROUPS = 100


@dataclass(frozen=True)
class PriorSample:
    draws: Any
    parameters: dict[str, Array]


@dataclass(frozen=True)
class Simulated:
    rows: Rows
    truth: dict[str, float]
    log_likelihood: float


def part_to_simulate(model: Model, rows: Rows) -> tuple[Model, Rows]:
    """Of a big table, some whole groups and then some rows. Groups thinned to a row each would tell nothing."""
    if not isinstance(model, Regression) or len(rows) <= MOST_ROWS:
        return model, rows
    if model.groups:
        finest = np.arange(len(model.groups[-1].levels))
        kept = max(FEWEST_GROUPS, len(finest) * MOST_ROWS // len(rows))
        rows = rows[np.isin(rows.group_index[-1], finest[evenly(len(finest), kept)])]
    rows = rows[evenly(len(rows), MOST_ROWS)]
    left = [np.unique(index, return_inverse=True) for index in rows.group_index]
    groups = [replace(group, levels=group.levels[used]) for group, (used, _) in zip(model.groups, left, strict=True)]
    return replace(model, groups=groups), replace(rows, group_index=[index for _, index in left])


def sample_prior(
    model: Model, rows: Rows, sampler: Sampler, rng: np.random.Generator, count: int, narrowing: float = 1.0
) -> PriorSample | None:
    """None for a user's program that cannot leave out all rows, or whose prior cannot be sampled."""
    if isinstance(model, Regression):
        draws = model.draw_prior(count, rng, narrowing)
        return PriorSample(draws, model.reported(draws))
    if not model.can_hold_out:
        return None
    settings = sampler.model_copy(update={"seed": int(rng.integers(2**31)), "retries": 0})
    fit = fit_model(model, rows, settings, held_out=np.ones(len(rows), bool))
    chosen = evenly(len(fit.draws), count)
    return (
        None
        if fit.failed
        else PriorSample(fit.draws[chosen], {name: values.ravel()[chosen] for name, values in fit.parameters.items()})
    )


def simulate_tables(model: Model, rows: Rows, prior: PriorSample, rng: np.random.Generator) -> list[Simulated]:
    """One per draw, less those too extreme to fit. Choosing by the data alone leaves every posterior right."""
    tables = []
    for draw in range(len(prior.draws)):
        single = prior.draws[slice(draw, draw + 1)]
        simulated = replace(rows, y=model.predictive(rows, single).simulate(rng)[:, 0])
        if _can_be_fitted(model, simulated.y, rows.y):
            truth = {name: float(values[draw]) for name, values in prior.parameters.items()}
            known = model.predictive(simulated, single).log_density().sum() if isinstance(model, Regression) else np.nan
            tables.append(Simulated(simulated, truth, float(known)))
    return tables


def _can_be_fitted(model: Model, y: Array, observed: Array) -> bool:
    largest = min(2e9, max(1e5, 100 * observed.max())) if model.discrete else 1e100
    if not np.isfinite(y).all() or np.ptp(y) == 0 or np.abs(y).max() > largest:
        return False
    if isinstance(model, Regression) and model.log_scale:
        return bool((y + model.log_scale.shift > max(1e-100, 1e-8 * model.log_scale.shift)).all())
    return model.discrete or bool((np.abs(y) > 1e-100).all())


def fit_simulated(model: Model, table: Simulated, sampler: Sampler, rng: np.random.Generator, threads: int = 1) -> Fit:
    settings = sampler.model_copy(update={"chains": 2, "draws": 500, "seed": int(rng.integers(2**31)), "retries": 1})
    return fit_model(model, table.rows, settings, threads, retry_on=("fail",))
