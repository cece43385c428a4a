"""Refitting without some rows, and scoring them. A unit is what is predicted jointly: a row, or a whole group."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.convergence import Convergence
from eightstep.engine.fitting import fit_model
from eightstep.model.model import Model
from eightstep.model.rows import Rows, members_of, stable_centre
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.runtime.progress import each
from eightstep.validation.blind import MOST_DRAWS, Blind, honest, row_log_densities
from eightstep.validation.unseen_groups import integrated_log_density

FOLDS = 10
FOLD_CHAINS = 2
"""Scores need fewer draws than intervals do, and their Monte Carlo error is part of their standard error."""


@dataclass(frozen=True)
class HeldOut:
    """`elpd` has a value per unit, the others one per row, unit after unit."""

    elpd: Array
    pit_low: Array
    pit_high: Array
    mean: Array


@dataclass(frozen=True)
class CrossValidated:
    elpd: Array
    mean: Array
    folds: int


def hold_out(
    model: Model, rows: Rows, units: list[Array], sampler: Sampler, threads: int = 1, blind: Blind | None = None
) -> HeldOut | Convergence:
    """Or the diagnostics of a refit that fails.

    Design and priors stay frozen, so a level that loses its rows keeps its prior.
    """
    positions = np.concatenate(units)
    held_out = np.isin(rows.position, positions)
    fit = fit_model(model, rows, sampler, threads, held_out, retry_on=("fail",))
    if fit.failed:
        return fit.convergence
    draws, known = fit.draws, rows.as_seen_in(~held_out)
    draws, versions = (draws.thinned(MOST_DRAWS // 2), blind.versions) if blind else (draws, 1)
    fewer = draws.thinned(max(100 if blind else 250, 1_000_000 // len(positions) // versions))

    def expectations(part: slice) -> Array:
        predictive = model.predictive(rows[positions[part]], fewer).given_earlier()
        mean = honest(model, known[positions[part]], fewer, blind).mean()
        return np.array([*(values.mean(axis=1) for values in predictive.cdf_bounds()), stable_centre(mean)[0]])

    def log_density(unit: Array) -> Array:
        if not known[unit].are_in_seen_groups:
            rng = generator(sampler.seed, "unseen", int(unit[0]))
            by_cause = [
                integrated_log_density(
                    own.model, own.rows(rows[unit]), own.rows(known[unit]), own.draws(draws), rng, blind
                )
                for own in model.causes
            ]
            return np.sum(by_cause, axis=0)
        tied = blind.sharing[unit] if blind else rows.persons[unit]
        sets = members_of(np.unique(tied, return_inverse=True)[1])

        def of_sets(part: slice) -> Array:
            own = np.concatenate(sets[part])
            return honest(model, rows[unit[own]], draws, blind, tied[own]).log_density().sum(axis=0)

        return np.sum(in_blocks(of_sets, len(sets), versions * len(draws) * len(unit) // len(sets)), axis=0)

    def score_units(part: slice) -> Array:
        block = np.concatenate(units[part])
        if len(block) == len(units[part]) and known[block].are_in_seen_groups:
            return _log_mean_exp(row_log_densities(model, rows[block], draws, blind))
        return np.array([_log_mean_exp(log_density(unit)) for unit in units[part]])

    low, high, mean = np.hstack(in_blocks(expectations, len(positions), versions * len(fewer), threads))
    return HeldOut(np.concatenate(in_blocks(score_units, len(units), len(draws), threads)), low, high, mean)


def _log_mean_exp(values: Array) -> Array:
    peak = values.max(axis=-1, keepdims=True)
    return np.log(np.exp(values - peak).mean(axis=-1)) + peak[..., 0]


def fold_of_units(count: int, seed: int) -> Array:
    return generator(seed, "folds").permutation(count) % min(FOLDS, count)


def cross_validate(
    model: Model,
    rows: Rows,
    unit_of_row: Array,
    folds: Array,
    sampler: Sampler,
    threads: int = 1,
    blind: Blind | None = None,
) -> CrossValidated | Convergence:
    units = members_of(unit_of_row)
    elpd, mean = np.empty(len(units)), np.empty(len(rows))
    lighter = sampler.model_copy(update={"chains": FOLD_CHAINS})

    def score(fold: int) -> Convergence | None:
        chosen = [units[unit] for unit in np.flatnonzero(folds == fold)]
        scored = hold_out(model, rows, chosen, lighter, min(threads, FOLD_CHAINS), blind)
        if isinstance(scored, Convergence):
            return scored
        elpd[folds == fold], mean[np.concatenate(chosen)] = scored.elpd, scored.mean
        return None

    with ThreadPoolExecutor(max(1, threads // FOLD_CHAINS)) as pool:
        for fold in each([pool.submit(score, fold) for fold in range(folds.max() + 1)], "fold"):
            if failure := fold.result():
                pool.shutdown(cancel_futures=True)
                return failure
    return CrossValidated(elpd, mean, int(folds.max() + 1))
