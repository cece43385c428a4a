"""One short fit of each completed table, and their draws as one posterior.

The pooled draws are two chains, each of which runs through all the imputations in turn.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.convergence import within_imputations
from eightstep.engine.fitting import Attempt, Fit, Run, diagnosed, first_settings, fitted, sample, stronger, targets_of
from eightstep.engine.targets import Reading
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.runtime.blocks import generator
from eightstep.runtime.progress import each

CHAINS = 2
FEWEST_DRAWS = 20
"""Of one chain on one table."""


@dataclass(frozen=True)
class Batch:
    runs: list[Run]
    attempts: list[Attempt]
    accelerated_by: list[str]


def interleaved(parts: Sequence[Array]) -> Array:
    """From each imputation's draws, which come last and chain after chain."""
    by_chain = np.stack([own.reshape(*own.shape[:-1], CHAINS, -1) for own in parts], axis=-2)
    return by_chain.reshape(*parts[0].shape[:-1], -1)


def draws_of(draws: Draws, number: int, imputations: int) -> Draws:
    """Those of one imputation."""
    return draws.take(np.arange(len(draws)).reshape(CHAINS, imputations, -1)[:, number].ravel())


def _joined(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: interleaved([own[name] for own in parts]) for name in parts[0]}


def _pooled(runs: Sequence[Run]) -> Run:
    readings = [run.reading for run in runs]
    reading = Reading(
        Draws(_joined([own.draws.arrays for own in readings])),
        _joined([own.reported for own in readings]),
        _joined([own.monitored for own in readings]),
        _joined([own.statistics for own in readings]),
    )
    statistics = {name: np.hstack([run.statistics[name] for run in runs]) for name in runs[0].statistics}
    # Each table has a level of its own, which says nothing of the sampler or of the parameters.
    statistics["energy"] = within_imputations(statistics["energy"], len(runs))
    likelihood = reading.statistics["log_likelihood"].reshape(CHAINS, -1)
    reading.statistics["log_likelihood"] = within_imputations(likelihood, len(runs)).ravel()
    return Run(
        reading,
        statistics
        | {"imputation": np.indices((CHAINS, len(runs), len(readings[0].draws) // CHAINS))[1].reshape(CHAINS, -1)},
    )


def fit_batch(
    model: Model, tables: Iterable[Rows], first: int, imputations: int, sampler: Sampler, threads: int = 1
) -> Batch:
    """Some of the imputations, from the one numbered `first`. All are run again if they fall short of their share."""
    seeds, targets = [], []
    for number, rows in enumerate(tables, first):
        seeds.append(int(generator(sampler.seed, "imputation", number).integers(2**31)))
        targets.append(targets_of(model, rows, np.zeros(len(rows), bool), seeds[-1]))
    kept = max(FEWEST_DRAWS, -(-sampler.chains * sampler.draws // (CHAINS * imputations)))
    settings = replace(
        first_settings([own for each_cause in targets for own in each_cause], sampler), chains=CHAINS, draws=kept
    )
    attempts: list[Attempt] = []
    while True:
        runs = [
            sample(model, own, replace(settings, seed=seed), threads).thinned(settings.draws // kept)
            for seed, own in each(list(zip(seeds, targets, strict=True)), "imputation")
        ]
        state = diagnosed(_pooled(runs), replace(settings, imputations=len(runs)))[1]
        attempts.append(Attempt(settings, state.scaled(imputations / len(runs))))
        if attempts[-1].convergence.status == "pass" or len(attempts) > sampler.retries:
            return Batch(runs, attempts, targets[0][0].accelerated_by)
        settings = stronger(attempts[-1])


def pooled_fit(batches: Sequence[Batch], completions: Sequence[Mapping[str, Array]]) -> Fit:
    """Its settings are those of the batch that was tried most often."""
    run = _pooled([run for batch in batches for run in batch.runs])
    hardest = max(batches, key=lambda own: len(own.attempts))
    settings = replace(
        hardest.attempts[-1].settings, draws=len(run.reading.draws) // CHAINS, imputations=len(completions)
    )
    summary, state = diagnosed(run, settings)
    fit = fitted(run, summary, [*hardest.attempts[:-1], Attempt(settings, state)], hardest.accelerated_by)
    return replace(fit, completions=tuple(completions))
