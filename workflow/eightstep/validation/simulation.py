"""Tables simulated from a model's frozen priors, and fits to them."""

from dataclasses import dataclass, replace

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit, fit_model
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.validation.replication import replicated_rows

MOST_ROWS = 5000


@dataclass(frozen=True)
class PriorSample:
    draws: Draws
    parameters: dict[str, Array]


@dataclass(frozen=True)
class Simulated:
    rows: Rows
    truth: dict[str, float]
    log_likelihood: float


def sample_prior(
    model: Model, rows: Rows, sampler: Sampler, rng: np.random.Generator, count: int, narrowing: float = 1.0
) -> PriorSample | None:
    """None for a user's program that cannot leave out all rows, or whose prior cannot be sampled."""
    if draws := model.draw_prior(count, rng, narrowing):
        return PriorSample(draws, model.reported(draws))
    if not model.can_hold_out:
        return None
    settings = sampler.model_copy(update={"seed": int(rng.integers(2**31)), "retries": 0})
    fit = fit_model(model, rows, settings, held_out=np.ones(len(rows), bool))
    chosen = evenly(len(fit.draws), count)
    return (
        None
        if fit.failed
        else PriorSample(
            fit.draws.take(chosen), {name: values.ravel()[chosen] for name, values in fit.parameters.items()}
        )
    )


def simulate_tables(model: Model, rows: Rows, prior: PriorSample, rng: np.random.Generator) -> list[Simulated]:
    """One per draw, less those too extreme to fit. Choosing by the data alone leaves every posterior right."""
    tables = []
    for draw in range(len(prior.draws)):
        single = prior.draws.take(slice(draw, draw + 1))
        kept, response = next(replicated_rows(model, rows, single, rng))
        simulated = replace(rows[kept], y=response.y, known=response.known)
        if _can_be_fitted(model, simulated.y, rows.y) and (not model.is_censored or _has_enough(model, simulated)):
            truth = {name: float(values[draw]) for name, values in prior.parameters.items()}
            known = np.nan if model.family.is_simulated else model.predictive(simulated, single).log_density().sum()
            tables.append(Simulated(simulated, truth, float(known)))
    return tables


def _has_enough(model: Model, rows: Rows) -> bool:
    """Each cause needs a few rows that are bounded on either side, and times that floating point tells from entries."""
    counts = [np.isfinite(own.rows(rows).known[side]).sum() for own in model.causes for side in ("lower", "upper")]
    return bool(min(counts) >= 3 and (rows.y * (1 - 1e-9) > rows.known.get("entry", -np.inf)).all())


def _can_be_fitted(model: Model, y: Array, observed: Array) -> bool:
    largest = min(2e9, max(1e5, 100 * observed.max())) if model.discrete and not model.levels else 1e100
    if not np.isfinite(y).all() or np.ptp(y) == 0 or np.abs(y).max() > largest:
        return False
    if model.log_scale:
        return bool((y + model.log_scale.shift > max(1e-100, 1e-8 * model.log_scale.shift)).all())
    return model.family.latent.keeps_digits(y)


def fit_simulated(
    model: Model, table: Simulated, sampler: Sampler, rng: np.random.Generator, draws: int, threads: int = 1
) -> Fit:
    settings = sampler.model_copy(update={"chains": 2, "draws": draws, "seed": int(rng.integers(2**31)), "retries": 1})
    return fit_model(model, table.rows, settings, threads, retry_on=("fail",))
