"""A candidate that is the user's own Stan program, and the contract that it must keep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Candidate, Data
from eightstep.data.categories import to_category
from eightstep.errors import UserError, suggestion
from eightstep.model.design import Design
from eightstep.model.formula import parse_formula
from eightstep.model.outcome import event_level, outcome_values
from eightstep.model.rows import Index, Rows, evenly

HELD_OUT = "held_out"
RETURNED = ("log_lik", "y_rep")
_SUPPLIED = {"N": 0, "y": 1, "K": 0, "X": 2, HELD_OUT: 1, "outcome_mean": 0, "outcome_sd": 0}

type Signature = Mapping[str, Any]
"""What `stanc --info` says of a program."""


@dataclass(frozen=True)
class StoredDraws:
    """A program's own log-likelihoods and replicates: rows × draws."""

    log_lik: Array
    y_rep: Array

    def __len__(self) -> int:
        return int(self.log_lik.shape[1])

    def __getitem__(self, index: Index) -> "StoredDraws":
        return StoredDraws(self.log_lik[:, index], self.y_rep[:, index])

    def thinned(self, most: int) -> "StoredDraws":
        return self[evenly(len(self), most)]


@dataclass(frozen=True)
class StoredPredictive:
    y: Array
    log_lik: Array
    y_rep: Array

    def log_density(self) -> Array:
        return self.log_lik.copy()

    def cdf_bounds(self) -> tuple[Array, Array]:
        # With so many replicates, a value beyond them all is rare, not impossible.
        margin = 0.5 / self.y_rep.shape[1]
        return np.where(self.y_rep < self.y, 1 - margin, margin), np.where(self.y_rep <= self.y, 1 - margin, margin)

    def mean(self) -> Array:
        return self.y_rep

    def simulate(self, rng: np.random.Generator) -> Array:
        return self.y_rep


@dataclass(frozen=True)
class UserProgram:
    file_name: str
    source: str
    """With its includes written out."""
    signature: Signature
    outcome: str
    event: str | None
    predictors: list[str]
    data: dict[str, Any]

    @property
    def discrete(self) -> bool:
        return bool(self.signature["inputs"]["y"]["type"] == "int")

    @property
    def can_hold_out(self) -> bool:
        return HELD_OUT in self.signature["inputs"]

    @property
    def private_lengths(self) -> set[int]:
        """The lengths of what has one value per row, or per level of a large category."""
        return {
            count
            for name, count in self.data.items()
            if name == "N" or (name.startswith("N_") and np.ndim(count) == 0 and count > 12)
        }

    @property
    def columns(self) -> list[str]:
        return [self.outcome, *self.predictors]

    def rows(self, frame: pd.DataFrame) -> Rows:
        return Rows.of_outcome(outcome_values(frame[self.outcome], self.event))

    def predictive(self, rows: Rows, draws: StoredDraws) -> StoredPredictive:
        return StoredPredictive(rows.y[:, None], draws.log_lik[rows.position], draws.y_rep[rows.position])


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
    candidate: Candidate, source: str, signature: Signature, outcome: str, frame: pd.DataFrame, settings: Data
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
        if formula.log_scale or formula.groups or formula.offsets:
            raise UserError(
                "beside 'stan', the formula only names y and the columns of X: no log outcome, groups or offsets"
            )
        matrix = Design.learn(formula.fixed, frame).matrix(frame)[:, int(formula.fixed.intercept) :]
        data |= {"X": matrix, "K": matrix.shape[1]}
        predictors = list(dict.fromkeys(formula.fixed.columns + predictors))
    elif "X" in inputs or "K" in inputs:
        raise UserError("the program declares X or K, so the model needs a 'formula' that gives their columns")
    event = event_level(frame[outcome], outcome in settings.levels)
    y = _as_declared(frame[outcome], outcome_values(frame[outcome], event), inputs["y"])
    data |= {"outcome_mean": y.mean(), "outcome_sd": y.std(ddof=1)}
    predictors = [name for name in predictors if name != outcome]
    return UserProgram(str(candidate.stan), source, signature, outcome, event, predictors, data)


def _as_declared(column: pd.Series, values: Array, declared: Signature) -> Array:
    if declared["type"] != "int":
        return values
    if (fractional := values != np.round(values)).any():
        place = int(fractional.argmax())
        raise UserError(f"'{column.name}' is declared as int, but is {values[place]:g} in row {column.index[place]}")
    return values.astype(int)
