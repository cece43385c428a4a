"""Regression curves along one predictor, with the others at typical values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.scenarios import Followers, distinct_values, typical_row
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import is_category
from eightstep.model.formula import term_columns
from eightstep.model.regression import Regression
from eightstep.model.rows import Draws, Rows
from eightstep.runtime.blocks import generator

MOST_CURVES = 4
MOST_LINES = 4


@dataclass(frozen=True)
class Band:
    """Per trial, for a binomial outcome. Each interval is 2 × points."""

    middle: Array
    mean_interval: Array
    predictive_interval: Array


@dataclass(frozen=True)
class Curve:
    predictor: str
    x: list[Any]
    continuous: bool
    by: str | None
    bands: dict[Any, Band]
    held: list[str]
    over_groups: bool


def grid_rows(
    model: Regression, frame: pd.DataFrame, followers: Followers, name: str, at: dict[str, Any]
) -> tuple[list[Any], Rows]:
    x = distinct_values(model, frame[name]) or list(np.linspace(frame[name].min(), frame[name].max(), 50))
    x = list(np.unique(np.round(x))) if name == model.trials else x
    typical = {
        column: value for column, value in typical_row(model, frame).items() if column not in followers.expressions
    }
    base = frame[model.inputs].iloc[[0] * len(x)].reset_index(drop=True)
    return x, model.rows(followers.scenario(base, typical | at | {name: x})[0])


def regression_curves(
    model: Regression, frame: pd.DataFrame, followers: Followers, focus: list[str], draws: Draws
) -> list[Curve]:
    curves = []
    for name in focus[:MOST_CURVES]:
        by, bands = _second_predictor(model, frame, name), {}
        for level in frame[by].cat.categories if by else [None]:
            x, rows = grid_rows(model, frame, followers, name, {by: level} if by else {})
            means = model.predictive(rows, draws).response()
            # The same random numbers at every point keep the band smooth.
            new = np.vstack(
                [
                    model.predictive(rows[point : point + 1], draws).simulate(generator(0, "band"))
                    for point in range(len(x))
                ]
            )
            bands[level] = Band(
                np.median(means, axis=1),
                np.quantile(means, INTERVAL, axis=1),
                np.quantile(new, INTERVAL, axis=1) / rows.trials,
            )
        held = [column for column in model.inputs if column not in (name, by, *followers.expressions)]
        curves.append(Curve(name, x, distinct_values(model, frame[name]) is None, by, bands, held, bool(model.groups)))
    return curves


def _second_predictor(model: Regression, frame: pd.DataFrame, name: str) -> str | None:
    """A small category to draw a line per level of, by preference one that interacts."""
    partners = [
        column for term in model.formula.fixed.terms if name in term_columns(term) for column in term_columns(term)
    ]
    options = [
        column for column in partners + model.formula.fixed.columns if column != name and is_category(frame[column])
    ]
    return next((column for column in options if len(frame[column].cat.categories) <= MOST_LINES), None)
