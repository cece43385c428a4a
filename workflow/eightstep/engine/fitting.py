"""Fitting a candidate to rows, and trying again when the diagnostics are poor."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.convergence import Convergence, summarise
from eightstep.engine.nuts import Settings, joint_statistics, run_nuts
from eightstep.engine.targets import ACCELERATORS, Reading, Target, joint_reading, target_of
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows


@dataclass(frozen=True)
class Attempt:
    settings: Settings
    convergence: Convergence


@dataclass(frozen=True)
class Fit:
    draws: Draws
    parameters: dict[str, Array]
    """Chains × draws, on the user's scale."""
    statistics: dict[str, Array]
    summary: pd.DataFrame
    monitored: pd.DataFrame
    """The summary of what is diagnosed but not reported."""
    attempts: list[Attempt]
    accelerated_by: list[str]
    completions: tuple[Mapping[str, Array], ...] = ()
    """The values of each imputation, if it pools some."""

    @property
    def settings(self) -> Settings:
        return self.attempts[-1].settings

    @property
    def convergence(self) -> Convergence:
        return self.attempts[-1].convergence

    @property
    def failed(self) -> bool:
        return self.convergence.status == "fail"


@dataclass(frozen=True)
class Run:
    reading: Reading
    statistics: dict[str, Array]
    """The sampler's, as chains × draws."""

    def thinned(self, step: int) -> Run:
        own = self.reading
        parts = (
            {name: values[::step] for name, values in part.items()}
            for part in (own.reported, own.monitored, own.statistics)
        )
        statistics = {name: values[:, ::step] for name, values in self.statistics.items()}
        return Run(Reading(own.draws.take(slice(None, None, step)), *parts), statistics)


def targets_of(
    model: Model, rows: Rows, held_out: Array, seed: int, accelerators: Collection[str] = ACCELERATORS
) -> list[Target]:
    """One for each cause."""
    return [target_of(own.model, own.rows(rows), held_out, seed, accelerators) for own in model.causes]


def first_settings(targets: list[Target], sampler: Sampler) -> Settings:
    start = max((own.start for own in targets), key=lambda own: own.warmup)
    warmup, adapt_delta = sampler.warmup or start.warmup, sampler.adapt_delta or start.adapt_delta
    return Settings(sampler.chains, warmup, sampler.draws, adapt_delta, sampler.max_treedepth, sampler.seed)


def sample(model: Model, targets: list[Target], settings: Settings, threads: int) -> Run:
    program = targets[0].program.executable()
    outputs = [
        run_nuts(program, own.data, replace(settings, seed=settings.seed ^ place), threads, own.start.radius)
        for place, own in enumerate(targets)
    ]
    readings = [own.read(output) for own, output in zip(targets, outputs, strict=True)]
    return Run(joint_reading(model.causes, readings), joint_statistics(outputs))


def _by_chain(arrays: dict[str, Array], settings: Settings) -> dict[str, Array]:
    return {name: values.reshape(settings.chains, -1) for name, values in arrays.items()}


def diagnosed(run: Run, settings: Settings) -> tuple[pd.DataFrame, Convergence]:
    summary = summarise(_by_chain(run.reading.reported | run.reading.monitored, settings), settings.imputations)
    return summary, Convergence.of(summary, run.statistics, settings.max_treedepth)


def fitted(run: Run, summary: pd.DataFrame, attempts: list[Attempt], accelerated_by: list[str]) -> Fit:
    found, settings, count = run.reading, attempts[-1].settings, len(run.reading.reported)
    parameters, statistics = _by_chain(found.reported, settings), run.statistics | _by_chain(found.statistics, settings)
    return Fit(
        found.draws, parameters, statistics, summary.iloc[:count], summary.iloc[count:], attempts, accelerated_by
    )


def fit_model(
    model: Model,
    rows: Rows,
    sampler: Sampler,
    threads: int = 1,
    held_out: Array | None = None,
    retry_on: tuple[str, ...] = ("warn", "fail"),
    accelerators: Collection[str] = ACCELERATORS,
) -> Fit:
    held_out = np.zeros(len(rows), bool) if held_out is None else held_out
    targets = targets_of(model, rows, held_out, sampler.seed, accelerators)
    settings, attempts = first_settings(targets, sampler), []
    while True:
        run = sample(model, targets, settings, threads)
        summary, state = diagnosed(run, settings)
        attempts.append(Attempt(settings, state))
        if state.status not in retry_on or len(attempts) > sampler.retries:
            return fitted(run, summary, attempts, max(targets, key=lambda own: own.start.warmup).accelerated_by)
        settings = stronger(attempts[-1])


def stronger(attempt: Attempt) -> Settings:
    settings, convergence = attempt.settings, attempt.convergence
    mixed = all(status == "pass" for check, status in convergence.verdicts.items() if check != "divergences")
    return replace(
        settings,
        warmup=max(1000, settings.warmup * 3 // 2),
        draws=settings.draws if mixed else settings.draws * 2,
        adapt_delta=round(1 - (1 - settings.adapt_delta) / 5, 6) if convergence.divergent else settings.adapt_delta,
        max_treedepth=settings.max_treedepth + (convergence.at_max_depth > 0),
    )
