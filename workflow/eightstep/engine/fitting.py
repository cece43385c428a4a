"""Fitting a candidate to rows, and trying again when the diagnostics are poor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Sampler
from eightstep.engine.convergence import Convergence, summarise
from eightstep.engine.integrated import restore_effects
from eightstep.engine.laplace import approximate
from eightstep.engine.nuts import Output, Settings, run_nuts
from eightstep.engine.problem import Problem
from eightstep.engine.programs import executable
from eightstep.engine.stan_data import Coordinates
from eightstep.errors import UserError
from eightstep.model.candidate import Model
from eightstep.model.regression import CENTRED_INTERCEPT, Regression
from eightstep.model.rows import Rows, evenly
from eightstep.model.user_program import HELD_OUT, RETURNED, StoredDraws, UserProgram

MONITORED_EFFECTS = 40
"""Per group term. Their diagnostics count as the parameters' do."""
START_RADIUS = 3.0
"""Chains start up to this many approximate sds from the mode, so that R-hat has something to see."""


@dataclass(frozen=True)
class Attempt:
    settings: Settings
    convergence: Convergence


@dataclass(frozen=True)
class Fit:
    draws: Any
    """Draws of a Regression, or StoredDraws of a UserProgram."""
    parameters: dict[str, Array]
    """Chains × draws, on the user's scale."""
    statistics: dict[str, Array]
    summary: pd.DataFrame
    attempts: list[Attempt]

    @property
    def settings(self) -> Settings:
        return self.attempts[-1].settings

    @property
    def convergence(self) -> Convergence:
        return self.attempts[-1].convergence

    @property
    def failed(self) -> bool:
        return self.convergence.status == "fail"


type _Reading = tuple[Any, dict[str, Array], dict[str, Array]]
"""The draws, the reported parameters, and further quantities to diagnose."""


def fit_model(
    model: Model,
    rows: Rows,
    sampler: Sampler,
    threads: int = 1,
    held_out: Array | None = None,
    retry_on: tuple[str, ...] = ("warn", "fail"),
) -> Fit:
    data, read, settings, radius = (
        _user_job(model, rows, sampler, held_out)
        if isinstance(model, UserProgram)
        else _regression_job(model, rows, sampler, held_out)
    )
    program, attempts = executable(model), []
    while True:
        output = run_nuts(program, data, settings, threads, radius)
        draws, reported, monitored = read(output)
        by_chain = {name: values.reshape(settings.chains, -1) for name, values in (reported | monitored).items()}
        summary = summarise(by_chain)
        attempts.append(Attempt(settings, Convergence.of(summary, output.statistics, settings.max_treedepth)))
        if attempts[-1].convergence.status not in retry_on or len(attempts) > sampler.retries:
            parameters = {name: by_chain[name] for name in reported}
            statistics = output.statistics | {
                "log_likelihood": _total_log_likelihood(model, rows, output).reshape(settings.chains, -1)
            }
            if "log_prior" in output.variables:
                statistics["log_prior"] = output.variables["log_prior"].sum(axis=0).reshape(settings.chains, -1)
            return Fit(draws, parameters, statistics, summary.head(len(reported)), attempts)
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


def _settings(sampler: Sampler, warmup: int, adapt_delta: float) -> Settings:
    return Settings(
        sampler.chains,
        sampler.warmup or warmup,
        sampler.draws,
        sampler.adapt_delta or adapt_delta,
        sampler.max_treedepth,
        sampler.seed,
    )


def _total_log_likelihood(model: Model, rows: Rows, output: Output) -> Array:
    if isinstance(model, UserProgram):
        return output.variables["log_lik"].sum(axis=0)
    return output.variables["log_likelihood"][0] + (
        model.log_scale.log_jacobian(rows.y).sum() if model.log_scale else 0
    )


type _Job = tuple[dict[str, Any], Callable[[Output], _Reading], Settings, float]


def _regression_job(model: Regression, rows: Rows, sampler: Sampler, held_out: Array | None) -> _Job:
    coordinates = Coordinates(approximate(Problem.of(model, rows if held_out is None else rows[~held_out])))

    def read(output: Output) -> _Reading:
        if coordinates.is_integrated:
            output.variables.update(restore_effects(coordinates, output.variables, sampler.seed))
        draws = coordinates.draws(output.variables)
        reported = model.reported(draws)
        if "Intercept" in reported and model.formula.fixed.terms:
            reported[CENTRED_INTERCEPT] = model.fixed.prior_targets[0] @ draws.coefficients
        monitored = {
            f"an effect of {group.term.label} ({term + 1}.{place + 1})": values
            for term, (group, effects) in enumerate(zip(model.groups, draws.group_effects, strict=True))
            for flat in [effects.reshape(-1, len(draws))]
            for place, values in enumerate(flat[evenly(len(flat), MONITORED_EFFECTS)])
        }
        return draws, reported, monitored

    settings = _settings(sampler, 300, 0.9) if model.groups else _settings(sampler, 200, 0.8)
    return coordinates.data, read, settings, START_RADIUS


def _user_job(model: UserProgram, rows: Rows, sampler: Sampler, held_out: Array | None) -> _Job:
    left_out = np.zeros(len(rows), int) if held_out is None else held_out.astype(int)
    data = model.data | {"y": rows.y.astype(int) if model.discrete else rows.y, HELD_OUT: left_out}

    def read(output: Output) -> _Reading:
        for name in RETURNED:
            values = output.variables.get(name, np.empty(0))
            if len(values) != len(rows) or np.isnan(values).any():
                raise UserError(f"{model.file_name}: '{name}' must hold a number for each of the N = {len(rows)} rows")
        found: tuple[dict[str, Array], dict[str, Array]] = {}, {}
        for name, values in output.variables.items():
            # What has a value for each row or group could identify people, so it is diagnosed but not reported.
            if name not in (*RETURNED, "log_prior") and np.isfinite(values).all():
                if len(values) not in model.private_lengths:
                    found[0].update(zip(output.columns[name], values, strict=True))
                elif name in model.signature["parameters"]:
                    found[1].update(
                        {
                            f"{name} ({place + 1})": row
                            for place, row in enumerate(values[evenly(len(values), MONITORED_EFFECTS)])
                        }
                    )
        return StoredDraws(*(np.array(output.variables[name]) for name in RETURNED)), *found

    return data, read, _settings(sampler, 1000, 0.8), 2.0
