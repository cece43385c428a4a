"""A censored outcome's observed curves, over those of replicates that are censored as the data were."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import INTERVAL, Array
from eightstep.checks.advice import other_family
from eightstep.checks.evidence import Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.prior_predictive import Statistic, known_shares
from eightstep.checks.replicates import described, is_missed
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.validation.observed import Steps, observed_curve
from eightstep.validation.replication import replicated_rows
from eightstep.wording import joined

MOST_REPLICATES = 400
MOST_ROWS = 50_000
POINTS = 60


@dataclass(frozen=True)
class Overlay:
    title: str
    observed: Steps
    places: Array
    band: Array
    """The replicates' lower end, median and upper end × places."""


@dataclass(frozen=True)
class Overlays:
    panels: list[Overlay]
    start: float
    statistics: dict[str, Statistic]


def overlay(
    model: Model, rows: Rows, draws: Draws, arms: pd.Series | None, eta: Array, start: float, rng: np.random.Generator
) -> Overlays:
    """By arm, and by thirds of the fitted value `eta`."""
    splits = (
        {f"{arms.name}: {level}": (arms == level).to_numpy() for level in arms.cat.categories}
        if arms is not None
        else {}
    )
    splits = (splits or {"all rows": np.ones(len(rows), bool)}) | _thirds(model, eta)
    if len(rows) > MOST_ROWS:
        kept = np.isin(rows.persons, np.unique(rows.persons)[evenly(len(rows.firsts()), MOST_ROWS)])
        rows, splits = rows[kept], {title: own[kept] for title, own in splits.items()}
    observed = {title: observed_curve(rows[own], start) for title, own in splits.items() if own.any()}
    first = start if model.is_time else rows.y.min()
    places = {title: np.linspace(first, own.end, POINTS) for title, own in observed.items() if own.end > first}
    count = int(np.clip(2_000_000 // len(rows), 100, MOST_REPLICATES))
    drawn, curves = count if "entry" in rows.known else 80, {title: list[Array]() for title in places}

    def with_curves(number: int, kept: Array, replicate: Rows) -> Rows:
        for title, own in places.items() if number % (count // drawn) == 0 else ():
            curves[title].append(observed_curve(replicate[splits[title][kept]], start, rough=True)(own))
        return replicate

    replicates = enumerate(replicated_rows(model, rows, draws.thinned(count), rng))
    statistics = known_shares(rows, (with_curves(number, *own) for number, own in replicates), model.is_time)
    bands = {title: np.quantile(own, [INTERVAL[0], 0.5, INTERVAL[1]], axis=0) for title, own in curves.items()}
    return Overlays(
        [Overlay(title, observed[title], own, bands[title]) for title, own in places.items()], start, statistics
    )


def _thirds(model: Model, eta: Array) -> dict[str, Array]:
    risk = (-eta if model.is_time and not model.baseline else eta).round(9)
    if len(np.unique(risk)) < 3:
        return {}
    third = np.ceil(3 * pd.Series(risk).rank(pct=True)).to_numpy()
    subject = "risk" if model.is_time else "fitted value"
    return {f"{word} {subject}": third == number for number, word in enumerate(["low", "middle", "high"], 1)}


def check_overlays(model: Model, overlays: Overlays, y: Array) -> Finding:
    missed = [name for name, statistic in overlays.statistics.items() if is_missed(statistic, 0.02)]
    written = "Written priors can hold a model away from the data: see step 6 first. Otherwise: "
    return verdict(
        7,
        "replicates",
        missed,
        f"Replicates, censored as the data were, do not clearly miss the {joined(overlays.statistics, last='or')}.",
        f"Replicates, censored as the data were, miss the {described(overlays.statistics, missed)}.",
        written * any(prior.key for prior in model.priors) + other_family(model, "skew", y),
        Shown("survival", 7),
    )
