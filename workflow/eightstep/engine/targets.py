"""What NUTS is run on: a program with its data, and a way to read its output."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from eightstep.arrays import Array
from eightstep.engine.accelerators import compression, integration, laplace, merging
from eightstep.engine.accelerators.whitening import whitened
from eightstep.engine.coordinates import Coordinates
from eightstep.engine.nuts import Output
from eightstep.engine.problem import Problem
from eightstep.engine.programs import Program, program_of
from eightstep.engine.stan_data import stan_data
from eightstep.engine.visits import Guess, by_pattern, decorrelated
from eightstep.errors import UserError
from eightstep.model.model import Cause, Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.model.user_program import HELD_OUT, LOG_PRIOR, RETURNED, UserProgram

ACCELERATORS = ("compression", "laplace", "integration", "merging")
MONITORED_EFFECTS = 40
"""Per group term. Their diagnostics count as the parameters' do."""


@dataclass(frozen=True)
class Start:
    """The sampler's settings, unless the user chooses."""

    warmup: int = 1000
    adapt_delta: float = 0.8
    radius: float = 2.0


@dataclass(frozen=True)
class Reading:
    """All have the draws last."""

    draws: Draws
    reported: dict[str, Array]
    monitored: dict[str, Array]
    """Diagnosed, but not reported: what belongs to a row or a group could identify people."""
    statistics: dict[str, Array] = field(default_factory=dict)


class Target(Protocol):
    program: Program
    data: dict[str, Any]
    start: Start
    accelerated_by: list[str]

    def read(self, output: Output) -> Reading: ...


def target_of(model: Model, rows: Rows, held_out: Array, seed: int, accelerators: Collection[str]) -> Target:
    if isinstance(model, UserProgram):
        return _OwnTarget(model, rows, held_out)
    return _FormulaTarget(model, rows[~held_out] if held_out.any() else rows, seed, accelerators)


def joint_reading(causes: list[Cause], readings: list[Reading]) -> Reading:
    """The posteriors of the causes are independent, so their draws may be paired in any way."""

    def joined(parts: list[Mapping[str, Array]]) -> dict[str, Array]:
        return {name: own for cause, part in zip(causes, parts, strict=True) for name, own in cause.named(part).items()}

    return Reading(
        Draws(joined([own.draws.arrays for own in readings])),
        joined([own.reported for own in readings]),
        joined([own.monitored for own in readings]),
        {name: np.sum([own.statistics[name] for own in readings], axis=0) for name in readings[0].statistics},
    )


def _monitored(name: str, values: Array) -> dict[str, Array]:
    """`name` has {} for each one's number."""
    chosen = values[evenly(len(values), MONITORED_EFFECTS)]
    return {name.replace("{}", str(place)): row for place, row in enumerate(chosen, 1)}


def _short_start(model: Model) -> Start:
    """Chains start up to three approximate sds from the mode, so that R-hat has something to see."""
    if model.smooths:  # Sparse tails leave bends far from normal.
        return Start(300, 0.97, 3.0)
    if model.groups or model.visits or model.family.zero_part or len(model.levels) > 12:
        return Start(300, 0.9, 3.0)
    return Start(200, 0.8, 3.0)


class _FormulaTarget:
    def __init__(self, model: Model, rows: Rows, seed: int, accelerators: Collection[str]) -> None:
        self.model, self.seed, self.program = model, seed, program_of(model)
        self.log_jacobian = model.log_scale.log_jacobian(rows.y[rows.is_exact]).sum() if model.log_scale else 0.0
        problem, self.accelerated_by = Problem.of(model, rows), []
        if "compression" in accelerators and compression.applies(model):
            problem = compression.compress(problem)
            self.accelerated_by.append("compression")
        guess = Guess.of(problem) if model.visits else None
        independent = decorrelated(problem, guess.factor) if guess else problem
        coordinates = Coordinates.plain(independent)
        if "laplace" in accelerators and (fitted := laplace.approximate(independent)):
            coordinates = whitened(fitted)
            self.accelerated_by.append("laplace")
        if "integration" in accelerators and integration.applies(model):
            coordinates = integration.integrate(problem, coordinates)
            self.accelerated_by.append("integration")
        if "merging" in accelerators and (fewer := merging.merged(problem)):
            problem = fewer
            self.accelerated_by.append("merging")
        of_visits: dict[str, Any] = {}
        if guess:
            compresses = "compression" in accelerators and not model.pooled
            (problem, of_visits), coordinates = by_pattern(problem, guess, compresses), guess.coordinates(coordinates)
            self.accelerated_by += ["compression"] * compresses
        self.problem, self.coordinates, self.data = problem, coordinates, stan_data(problem, coordinates) | of_visits
        short = _short_start(model)
        self.start = short if coordinates.is_near_normal else Start(adapt_delta=short.adapt_delta)

    def read(self, output: Output) -> Reading:
        model, (draws, log_likelihood) = self.model, self._draws(output.variables)
        reported, monitored = model.reported(draws), dict[str, Array]()
        for fixed in model.coefficients:
            reported |= fixed.centred_intercepts(draws) if fixed.written.terms or model.thresholds else {}
        for term in model.pooled:
            monitored |= _monitored(term.effect_name, draws[term.name].reshape(-1, len(draws)))
        return Reading(draws, reported, monitored, {"log_likelihood": log_likelihood + self.log_jacobian})

    def _draws(self, output: dict[str, Array]) -> tuple[Draws, Array]:
        model, problem, coordinates = self.model, self.problem, self.coordinates
        u, log_likelihood, count = output["u"], output["log_likelihood"][0], output["u"].shape[1]
        coefficients = (problem.origin + coordinates.centre)[:, None] + coordinates.root @ u
        arrays = problem.coefficient_draws(coefficients)
        arrays |= {term.name: output["positive"][place].copy() for place, term in enumerate(model.constants)}
        if visits := model.visits:
            arrays[visits.name] = output["factor"].reshape(len(visits.levels), -1, count).swapaxes(0, 1).copy()
        if not model.pooled:
            return Draws(arrays), log_likelihood
        # CmdStan lists an array of matrices with its first index changing fastest.
        correlations = output["L"].reshape(self.data["Q_max"], self.data["Q_max"], len(model.pooled), count).T
        for place, (group, span) in enumerate(zip(model.pooled, problem.sd_spans, strict=True)):
            own = np.moveaxis(correlations[:, place, : group.size, : group.size], 0, -1)
            arrays[group.factor_name] = output["positive"][span, None] * own
        effects = output.get("b", np.empty((0, count)))
        if coordinates.integrated:
            sigma, factor = arrays[model.constants[0].name], arrays[model.groups[-1].factor_name]
            effects, gain = integration.draw_effects(coordinates, u, effects, sigma, factor, self.seed)
            log_likelihood = log_likelihood + gain
        return Draws(arrays | problem.effect_draws(effects)), log_likelihood


class _OwnTarget:
    def __init__(self, model: UserProgram, rows: Rows, held_out: Array) -> None:
        self.model, self.program, self.start, self.accelerated_by = model, program_of(model), Start(), list[str]()
        self.data = model.data | {"y": rows.y.astype(int) if model.discrete else rows.y, HELD_OUT: held_out.astype(int)}

    def read(self, output: Output) -> Reading:
        model, variables, count = self.model, output.variables, self.data["N"]
        for name in RETURNED:
            if len(values := variables.get(name, np.empty(0))) != count or np.isnan(values).any():
                raise UserError(f"{model.file_name}: '{name}' must hold a number for each of the N = {count} rows")
        draws = Draws({name: np.array(variables[name]) for name in (*RETURNED, LOG_PRIOR) if name in variables})
        reading = Reading(draws, {}, {}, {"log_likelihood": variables["log_lik"].sum(axis=0)})
        if LOG_PRIOR in variables:
            reading.statistics[LOG_PRIOR] = variables[LOG_PRIOR].sum(axis=0)
        for name, values in variables.items():
            if name not in draws.arrays and np.isfinite(values).all():
                if len(values) not in model.private_lengths:
                    reading.reported.update(zip(output.columns[name], values, strict=True))
                elif name in model.signature["parameters"]:
                    reading.monitored.update(_monitored(f"{name} ({{}})", values))
        return reading
