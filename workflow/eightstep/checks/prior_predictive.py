"""What the priors say about the outcome before any fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.checks.advice import for_missed_data
from eightstep.checks.evidence import Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.model.levels import LevelFamily
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, commonest
from eightstep.runtime.blocks import in_blocks
from eightstep.validation.replication import replicated_rows
from eightstep.wording import joined, significant

SIMULATIONS = 1000
_STATISTICS: dict[str, Any] = {"minimum": np.min, "mean": np.mean, "maximum": np.max}


@dataclass(frozen=True)
class Statistic:
    observed: float
    simulated: Array


def prior_statistics(model: Model, rows: Rows, draws: Draws, rng: np.random.Generator) -> dict[str, Statistic]:
    if model.is_censored:
        return known_shares(rows, (own for _, own in replicated_rows(model, rows, draws, rng)), model.is_time)

    if isinstance(family := model.family, LevelFamily):
        return _shares_of_levels(model, family, rows.y, replicated_counts(model, rows, draws, rng))

    def summarised(part: slice) -> Array:
        simulated = model.predictive(rows, draws.take(part)).simulate(rng)
        return np.array([function(simulated, axis=0) for function in _STATISTICS.values()])

    values = np.hstack(in_blocks(summarised, len(draws), len(rows)))
    found = {
        name: Statistic(float(function(rows.y)), row)
        for (name, function), row in zip(_STATISTICS.items(), values, strict=True)
    }
    return {"mean": found["mean"]} if model.discrete and values[2].max() <= 1 else found


def replicated_counts(model: Model, rows: Rows, draws: Draws, rng: np.random.Generator) -> Array:
    """Draws × the outcome's levels."""
    family = model.family
    assert isinstance(family, LevelFamily)

    def counted(part: slice) -> list[Array]:
        return [family.counts(table) for table in model.predictive(rows, draws.take(part)).simulate(rng).T]

    return np.vstack(in_blocks(counted, len(draws), len(rows) * model.predictor_count))


def _shares_of_levels(model: Model, family: LevelFamily, y: Array, replicated: Array) -> dict[str, Statistic]:
    """Of the commonest or, if they are ordered, up to each quartile."""
    shares, name = np.vstack([family.counts(y), replicated]) / len(y), "share of {}"
    shown = commonest(shares[0], 6)
    if family.is_ordered:
        shares, name = shares.cumsum(axis=1), "share up to {}"
        shown = np.unique(np.searchsorted(shares[0], [0.25, 0.5, 0.75]).clip(max=len(model.levels) - 2))
    return {name.format(model.levels[place]): Statistic(shares[0, place], shares[1:, place]) for place in shown}


def known_shares(rows: Rows, replicates: Iterable[Rows], is_time: bool) -> dict[str, Statistic]:
    """What censored rows show for certain: how many had the event, or lie at or below a few of the bounds."""
    upper, people = rows.known["upper"], len(rows.firsts())
    cuts = np.unique(np.quantile(upper[upper < np.inf], [0.2, 0.5, 0.8], method="lower"))
    names = [f"share known to {'end by' if is_time else 'be at most'} {significant(cut)}" for cut in cuts]
    if "entry" in rows.known:
        cuts, names = np.array([np.finfo(float).max]), ["share with the event"]
    shares = np.array([(own.known["upper"][:, None] <= cuts).sum(axis=0) for own in chain([rows], replicates)]) / people
    return {name: Statistic(float(own[0]), own[1:]) for name, own in zip(names, shares.T, strict=True)}


def check_prior_predictive(model: Model, statistics: dict[str, Statistic]) -> Finding:
    """Priors may reach well beyond the data. They are at fault only where the data lie beyond them."""
    missed, overshoot = [], True
    for name, statistic in statistics.items():
        low, high = np.quantile(statistic.simulated, [0.002, 0.998])
        if (statistic.observed < low and name != "maximum") or (statistic.observed > high and name != "minimum"):
            overshoot &= bool(statistic.observed < low)
            missed.append(
                f"{name} ({significant(statistic.observed)}, against {significant(low)} to {significant(high)})"
            )
    return verdict(
        3,
        "prior_predictive",
        bool(missed),
        f"Data simulated from the priors reach the observed {joined(statistics)}.",
        f"Data simulated from the priors almost never reach the observed {joined(missed)}.",
        for_missed_data(model, overshoot),
        Shown("statistics", 3),
    )
