"""Fitting a candidate to rows, and trying again when the diagnostics are poor."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.convergence import Convergence, summarise
from eightstep.engine.nuts import Settings, joint_statistics, run_nuts
from eightstep.engine.targets import ACCELERATORS, joint_reading, target_of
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

    @property
    def settings(self) -> Settings:
        return self.attempts[-1].settings

    @property
    def convergence(self) -> Convergence:
        return self.attempts[-1].convergence

    @property
    def failed(self) -> bool:
        return self.convergence.status == "fail"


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
    targets = [target_of(own.model, own.rows(rows), held_out, sampler.seed, accelerators) for own in model.causes]
    target = max(targets, key=lambda own: own.start.warmup)
    warmup, adapt_delta = sampler.warmup or target.start.warmup, sampler.adapt_delta or target.start.adapt_delta
    settings = Settings(sampler.chains, warmup, sampler.draws, adapt_delta, sampler.max_treedepth, sampler.seed)
    program, attempts = target.program.executable(), []

    def by_chain(arrays: dict[str, Array]) -> dict[str, Array]:
        return {name: values.reshape(sampler.chains, -1) for name, values in arrays.items()}

    while True:
        outputs = [
            run_nuts(program, own.data, replace(settings, seed=settings.seed ^ place), threads, own.start.radius)
            for place, own in enumerate(targets)
        ]
        found = joint_reading(model.causes, [own.read(output) for own, output in zip(targets, outputs, strict=True)])
        sampled = joint_statistics(outputs)
        summary = summarise(by_chain(found.reported | found.monitored))
        attempts.append(Attempt(settings, Convergence.of(summary, sampled, settings.max_treedepth)))
        if attempts[-1].convergence.status not in retry_on or len(attempts) > sampler.retries:
            statistics, count = sampled | by_chain(found.statistics), len(found.reported)
            shown, monitored = summary.iloc[:count], summary.iloc[count:]
            return Fit(
                found.draws, by_chain(found.reported), statistics, shown, monitored, attempts, target.accelerated_by
            )
        settings = _stronger(attempts[-1])


def _stronger(attempt: Attempt) -> Settings:
    settings, convergence = attempt.settings, attempt.convergence
    mixed = all(status == "pass" for check, status in convergence.verdicts.items() if check != "divergences")
    return replace(
        settings,
        warmup=max(1000, settings.warmup * 3 // 2),
        draws=settings.draws if mixed else settings.draws * 2,
        adapt_delta=round(1 - (1 - settings.adapt_delta) / 5, 6) if convergence.divergent else settings.adapt_delta,
        max_treedepth=settings.max_treedepth + (convergence.at_max_depth > 0),
    )
