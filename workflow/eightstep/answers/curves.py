"""Regression curves along one predictor, with the others at typical values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eightstep.answers.horizon import Horizon
from eightstep.answers.incidence import risks_of_rows
from eightstep.answers.predictors import distinct_values, predictors_behind
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import as_labels, is_category
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.runtime.blocks import generator

MOST_CURVES = 4
MOST_LINES = 4
MOST_LEVELS = 6


@dataclass(frozen=True)
class Band:
    """Per trial, for a binomial outcome. Each interval is 2 × points."""

    middle: Array
    mean_interval: Array
    predictive_interval: Array

    @classmethod
    def of_probabilities(cls, values: Array) -> Band:
        """Points × draws. A probability has no predictive interval of its own."""
        return cls(np.median(values, axis=1), *[np.quantile(values, INTERVAL, axis=1)] * 2)


@dataclass(frozen=True)
class Curve:
    predictor: str
    x: list[Any]
    continuous: bool
    by: str | None
    bands: dict[Any, Band]
    held: list[str]
    over_groups: bool
    of_levels: bool = False
    """Whether its bands are the probabilities of the outcome's levels."""


def grid_rows(scenarios: Scenarios, name: str, at: dict[str, Any]) -> tuple[list[Any], Rows | None]:
    """Values along the predictor, as far as the model can compute them for a typical case, and their rows."""
    model, frame = scenarios.model, scenarios.frame
    x = distinct_values(scenarios, name) or list(np.linspace(frame[name].min(), frame[name].max(), 50))
    x = list(np.unique(np.round(x))) if name == model.trials else x
    grid = frame.iloc[[0] * len(x)].reset_index(drop=True)
    sources = sorted(scenarios.lineage.sources(*model.inputs))
    for names in (sources, _held(scenarios, [name, *at])):
        grid = scenarios.set(grid, {other: _typical(scenarios, other) for other in names})
    grid = scenarios.set(grid, at | {name: x})
    if model.trials:  # They only set the width of the predictive band.
        grid[model.trials] = grid[model.trials].round().clip(lower=1)
    possible = scenarios.possible(grid, sources)
    shown = [scenarios.blueprint.mask.stand_in(name, value) if isinstance(value, str) else "" for value in x]
    x = [stand_in or value for stand_in, value, kept in zip(shown, x, possible, strict=True) if kept]
    return x, model.rows(grid.loc[possible, model.inputs]) if len(x) > 1 else None


def _held(scenarios: Scenarios, varied: list[str]) -> list[str]:
    others = predictors_behind(scenarios, scenarios.model.inputs)
    return [other for other in others if not any(scenarios.follows(other, name) for name in varied)]


def _typical(scenarios: Scenarios, name: str) -> Any:
    """A number's mean, and the commonest of anything else."""
    values = scenarios.frame[name]
    if values.dtype.kind == "f" and name != scenarios.model.trials and not distinct_values(scenarios, name):
        return float(values.mean())
    return next(iter(values.mode()), None)


def curve_predictors(scenarios: Scenarios, focus: list[str]) -> list[str]:
    names = focus or predictors_behind(scenarios, scenarios.model.fixed_columns)[:1]
    return [name for name in names if name not in scenarios.blueprint.mask.columns][:MOST_CURVES]


def regression_curves(
    scenarios: Scenarios, focus: list[str], draws: Draws, horizon: Horizon | None = None
) -> list[Curve]:
    """With a horizon, they are of the risk by its last time."""
    model, mask, curves = scenarios.model, scenarios.blueprint.mask, []
    for name in curve_predictors(scenarios, focus):
        if horizon and distinct_values(scenarios, name):  # The standardised curves show those.
            continue
        if model.levels and (len(model.levels) <= MOST_LEVELS or not model.response.is_amount):
            curves += [] if distinct_values(scenarios, name) else _of_levels(scenarios, name, draws)
            continue
        by, bands = _second_predictor(scenarios, name), {}
        grids = {
            level: grid_rows(scenarios, name, {by: level} if by else {})
            for level in (distinct_values(scenarios, by) or [] if by else [None])
        }
        x = max((x for x, _ in grids.values()), key=len)
        for level, (own_x, rows) in grids.items():
            if rows is not None and own_x == x:
                bands[by and (mask.stand_in(by, level) or level)] = (
                    _risk_band(model, rows, draws, horizon) if horizon else _band(model, rows, draws)
                )
        if bands:
            held = _held(scenarios, [name, *filter(None, [by])])
            curves.append(Curve(name, x, not distinct_values(scenarios, name), by, bands, held, bool(model.groups)))
    return curves


def _of_levels(scenarios: Scenarios, name: str, draws: Draws) -> list[Curve]:
    """Of the commonest."""
    model, (x, rows) = scenarios.model, grid_rows(scenarios, name, {})
    if rows is None:
        return []
    shown = as_labels(scenarios.frame[model.outcome]).value_counts().index[:MOST_LEVELS]
    bands = {
        level: Band.of_probabilities(shares)
        for level, shares in zip(model.levels, model.predictive(rows, draws.thinned(1000)).probabilities(), strict=True)
        if level in shown
    }
    return [Curve(name, x, True, model.outcome, bands, _held(scenarios, [name]), bool(model.groups), True)]


def _risk_band(model: Model, rows: Rows, draws: Draws, horizon: Horizon) -> Band:
    risks = risks_of_rows(model, rows, draws.thinned(400 if model.groups else 2000), horizon.grid, horizon.places[-1:])[
        0
    ]
    return Band.of_probabilities(risks)


def _band(model: Model, rows: Rows, draws: Draws) -> Band:
    means = model.predictive(rows, draws).response()
    # The same random numbers at every point keep the band smooth.
    new = [
        model.predictive(rows[point : point + 1], draws).simulate(generator(0, "band")) for point in range(len(rows))
    ]
    return Band(
        np.median(means, axis=1),
        np.quantile(means, INTERVAL, axis=1),
        np.quantile(np.vstack(new), INTERVAL, axis=1) / rows.trials,
    )


def _second_predictor(scenarios: Scenarios, name: str) -> str | None:
    """A small category to draw a line per level of, by preference one that interacts."""
    frame, columns = scenarios.frame, scenarios.model.fixed_columns
    options = [
        other
        for other in predictors_behind(scenarios, columns)
        if is_category(frame[other]) and frame[other].nunique() <= MOST_LINES
        if not scenarios.follows(other, name) and not scenarios.follows(name, other)
    ]
    return min(options, key=lambda other: other not in scenarios.shape(name).partners, default=None)
