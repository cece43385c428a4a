"""A candidate that is the user's own Stan program, and the contract that it must keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Candidate
from eightstep.data.categories import to_category
from eightstep.errors import UserError, suggestion
from eightstep.model.blueprint import Blueprint
from eightstep.model.design import Design
from eightstep.model.family import Family, Values, mean_with
from eightstep.model.formula import parse_formula
from eightstep.model.links import IDENTITY
from eightstep.model.model import Model
from eightstep.model.response import Response, event_level, outcome_values
from eightstep.model.rows import Draws, Rows

HELD_OUT = "held_out"
RETURNED, LOG_PRIOR = ("log_lik", "y_rep"), "log_prior"
_SUPPLIED = {"N": 0, "y": 1, "K": 0, "X": 2, HELD_OUT: 1, "outcome_mean": 0, "outcome_sd": 0}

type Signature = Mapping[str, Any]
"""What `stanc --info` says of a program."""


class OwnLikelihood(Family):
    """All that is known of a user's likelihood: each row's `log_lik` and `y_rep` under each draw."""

    name, maths, parameters = "own", "", (mean_with(IDENTITY),)
    is_simulated = True

    def __init__(self, discrete: bool) -> None:
        self.discrete = discrete

    def log_density(self, y: Array, at: Values) -> Array:
        return at["log_lik"].copy()

    def cdf(self, y: Array, at: Values) -> Array:
        return self._share(at["y_rep"] <= y)

    def cdf_bounds(self, y: Array, at: Values) -> tuple[Array, Array]:
        return self._share(at["y_rep"] < y), self.cdf(y, at)

    @staticmethod
    def _share(is_below: Array) -> Array:
        margin = 0.5 / is_below.shape[1]  # With so many replicates, a value beyond them all is rare, not impossible.
        return np.where(is_below, 1 - margin, margin)

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        return at["y_rep"]

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return at["y_rep"]


@dataclass(frozen=True)
class UserProgram(Model):
    """Its draws are what it returns. Its data hold all its rows, so it knows no others and cannot do with fewer."""

    file_name: str
    text: str
    """With its includes written out."""
    signature: Signature
    declared_columns: list[str]
    data: dict[str, Any]

    @property
    def description(self) -> str:
        return f"Stan program {Path(self.file_name).name}"

    @property
    def source(self) -> str:
        return self.text

    @property
    def can_hold_out(self) -> bool:
        return HELD_OUT in self.signature["inputs"]

    @property
    def predictors(self) -> list[str]:
        return self.declared_columns

    @property
    def private_lengths(self) -> set[int]:
        """The lengths of what has one value per row, or per level of a large category."""
        return {
            count
            for name, count in self.data.items()
            if name == "N" or (name.startswith("N_") and np.ndim(count) == 0 and count > 12)
        }

    def values(self, rows: Rows, draws: Draws) -> Values:
        return Values({}, {}, {name: draws[name][rows.position] for name in RETURNED})

    def prior_log_densities(self, draws: Draws) -> Array:
        return draws[LOG_PRIOR].sum(axis=0, keepdims=True) if LOG_PRIOR in draws.arrays else np.empty((0, len(draws)))

    def draw_prior(self, count: int, rng: np.random.Generator, narrowing: float = 1.0) -> None:
        return None

    def part(self, rows: Rows, most: int) -> tuple[Self, Rows]:
        return self, rows

    def is_binary(self, rows: Rows, draws: Draws) -> bool:
        return self.discrete and all(np.isin(values, [0, 1]).all() for values in (rows.y, draws["y_rep"]))


def program_columns(signature: Signature, available: list[str]) -> list[str]:
    """Check the contract, and name the table's columns that the program declares."""
    inputs = signature["inputs"]
    returned = signature["generated quantities"] | signature["transformed parameters"]
    for name in ("N", "y"):
        if name not in inputs:
            raise UserError(f"the data block must declare '{name}': N is the number of rows, and y the outcome")
    for name in RETURNED:
        if returned.get(name, {}).get("dimensions") != 1:
            raise UserError(f"the generated quantities must include '{name}', with one value for each of the N rows")
    columns = []
    for name, declared in inputs.items():
        counts_levels = name.startswith("N_") and name[2:] in inputs and name not in available
        if name not in _SUPPLIED and name not in available and not counts_levels:
            raise UserError(
                f"the data block declares '{name}', which is not a column. {suggestion(name, [*_SUPPLIED, *available])}"
            )
        if declared["dimensions"] != _SUPPLIED.get(name, int(not counts_levels)):
            raise UserError(
                f"'{name}' must be declared with {_SUPPLIED.get(name, int(not counts_levels))} dimension(s)"
            )
        if name not in _SUPPLIED and not counts_levels:
            columns.append(name)
    return columns


def build_user_program(
    candidate: Candidate, source: str, signature: Signature, outcome: str, frame: pd.DataFrame, blueprint: Blueprint
) -> UserProgram:
    inputs, data = signature["inputs"], dict[str, Any](N=len(frame))
    predictors = program_columns(signature, list(frame))
    for name in predictors:
        values = frame[name]
        if f"N_{name}" in inputs or values.dtype.kind != "f":
            codes = to_category(values).cat
            data |= {name: codes.codes.to_numpy(int) + 1, f"N_{name}": len(codes.categories)}
        else:
            data[name] = _as_declared(values, values.to_numpy(), inputs[name])
    if candidate.formula:
        formula = parse_formula(candidate.formula)
        if formula.log_scale or formula.groups or formula.offsets or formula.strata or formula.time_varying:
            raise UserError(
                "beside 'stan', the formula only names y and the columns of X: no log outcome, groups or offsets, "
                "and no strata() or tve()"
            )
        matrix = Design.learn(formula.fixed, frame).matrix(frame)[:, int(formula.fixed.intercept) :]
        data |= {"X": matrix, "K": matrix.shape[1]}
        predictors = list(dict.fromkeys(formula.fixed.columns + predictors))
    elif "X" in inputs or "K" in inputs:
        raise UserError("the program declares X or K, so the model needs a 'formula' that gives their columns")
    event = event_level(frame[outcome], outcome in blueprint.declared)
    y = _as_declared(frame[outcome], outcome_values(frame[outcome], event), inputs["y"])
    data |= {"outcome_mean": y.mean(), "outcome_sd": y.std(ddof=1)}
    predictors = [name for name in predictors if name != outcome]
    response, family = Response(outcome, event), OwnLikelihood(discrete=inputs["y"]["type"] == "int")
    return UserProgram(response, family, (), None, [], str(candidate.stan), source, signature, predictors, data)


def _as_declared(column: pd.Series, values: Array, declared: Signature) -> Array:
    if declared["type"] != "int":
        return values
    if (fractional := values != np.round(values)).any():
        place = int(fractional.argmax())
        raise UserError(f"'{column.name}' is declared as int, but is {values[place]:g} in row {column.index[place]}")
    return values.astype(int)
