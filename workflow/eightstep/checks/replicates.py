"""Replicated tables from the posterior, reduced at once to what is compared with the data."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

from eightstep.arrays import INTERVAL, Array
from eightstep.checks.advice import for_zeros, other_family
from eightstep.checks.evidence import Numbers, Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.prior_predictive import Statistic
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.engine.fitting import Fit
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.wording import joined, significant

OVERLAID = 100
MOST_REPLICATES = 1000
_ZEROS = "share of zeros"


@dataclass(frozen=True)
class Replicates:
    """`observed` and each row of `replicated` are a density over `grid`, or the numbers of rows with those counts."""

    statistics: dict[str, Statistic]
    grid: Array
    observed: Array
    replicated: Array
    zeros_sd: float
    """Of the observed less the expected share of zeros, if the model is right."""
    distances: Statistic | None
    """For counts, the mean squared distance from the leave-one-out predictions, each over that prediction."""


def replicate(model: Model, rows: Rows, fit: Fit, predicted: Array, binary: bool, threads: int = 1) -> Replicates:
    y, has_dispersion = rows.y, model.discrete and not binary
    draws = fit.draws.thinned(int(np.clip(20_000_000 // len(y), OVERLAID, MOST_REPLICATES)))
    low, high = np.quantile(y, [0.001, 0.999] if len(y) > 2000 else [0, 1])
    if model.discrete:
        width = max(1, np.ceil((high - low + 1) / 60))
        edges = np.arange(low - 0.5, high + width, width)
    else:
        edges = (
            np.linspace(low - 0.2 * (high - low), high + 0.2 * (high - low), 257)
            if high > low
            else np.linspace(y.min(), y.max(), 257)
        )
    spread = min(y.std(), np.ptp(np.quantile(y, [0.25, 0.75])) / 1.34) or y.std()
    smoothing = float(np.clip(0.9 * spread * len(y) ** -0.2 / (edges[1] - edges[0]), 1, 40))
    names = ["mean", "sd", "2.5% quantile", "97.5% quantile", *([_ZEROS] if model.family.has_atoms else [])]

    def reduced(tables: Array) -> Array:
        ordered = np.sort(tables, axis=1)
        skipped = (ordered == 0).sum(axis=1, keepdims=True) * (model.family.kind == "mixture")  # Those have no density.
        counts = np.diff(np.maximum([np.searchsorted(table, edges) for table in ordered], skipped)).astype(float)
        if not model.discrete:
            counts = gaussian_filter1d(counts, smoothing, mode="constant") / (len(y) * (edges[1] - edges[0]))
        ends = [ordered[:, round(share * (len(y) - 1))] for share in INTERVAL]
        distances = np.zeros(len(tables))
        if has_dispersion:  # With a floor, or one count where next to none is expected would decide it.
            distances = (tables - predicted) ** 2 @ (1 / np.maximum(predicted, 0.05 * y.mean())) / len(y)
        moments = ordered.mean(axis=1), ordered.std(axis=1, ddof=1)
        return np.column_stack([*moments, *ends, (ordered == 0).mean(axis=1), distances, counts])

    zeros, counting = np.zeros(len(y)), Lock()

    def simulated(part: slice) -> Array:
        rng = generator(fit.settings.seed, "replicates", part.start)
        tables = np.ascontiguousarray(model.predictive(rows, draws.take(part)).given_earlier().simulate(rng).T)
        if model.family.has_atoms:
            with counting:
                np.add(zeros, (tables == 0).sum(axis=0), out=zeros)
        return reduced(tables)

    observed, replicated = reduced(y[None])[0], np.vstack(in_blocks(simulated, len(draws), len(y), threads))
    statistics = {name: Statistic(observed[place], replicated[:, place]) for place, name in enumerate(names)}
    # A replicate varies by chance plus the posterior's doubt. The data, which the fit follows, vary by chance less it.
    by_chance = np.mean(zeros / len(draws) * (1 - zeros / len(draws))) / len(y)
    zeros_variance = np.clip(2 * by_chance - replicated[:, 4].var(), by_chance / 2, by_chance)
    if binary:
        statistics = {"mean": statistics["mean"]}
    return Replicates(
        statistics,
        (edges[1:] + edges[:-1]) / 2,
        observed[6:],
        replicated[:: len(draws) // OVERLAID or 1, 6:][:OVERLAID],
        float(np.sqrt(zeros_variance)),
        Statistic(observed[5], replicated[:, 5]) if has_dispersion else None,
    )


def is_missed(statistic: Statistic, smallest_gap: float) -> bool:
    low, middle, high = np.quantile(statistic.simulated, [0.025, 0.5, 0.975])
    gap = statistic.observed - middle
    beyond = np.mean(
        statistic.simulated >= statistic.observed if gap > 0 else statistic.simulated <= statistic.observed
    )
    # Few replicates are passed by chance, so it must also lie far out. That all of many fall short is enough.
    reach = high - middle if gap > 0 else middle - low
    is_far = abs(gap) > 1.5 * reach or (beyond == 0 and len(statistic.simulated) >= MOST_REPLICATES)
    return bool(beyond <= 0.002 and is_far and abs(gap) > smallest_gap)


def described(statistics: dict[str, Statistic], names: list[str]) -> str:
    def one(name: str) -> str:
        low, high = (significant(end) for end in np.quantile(statistics[name].simulated, INTERVAL))
        return f"{name} ({significant(statistics[name].observed)} observed, {low} to {high} replicated)"

    return joined(map(one, names))


def check_replicates(model: Model, replicates: Replicates, y: Array) -> list[Finding]:
    names = [name for name in replicates.statistics if name != _ZEROS]
    smallest = max(0.05 * y.std(), float(model.discrete))
    missed = [
        name
        for name in names
        if is_missed(replicates.statistics[name], smallest if "quantile" in name else 0.05 * y.std())
    ]
    advice = "The outcome's distribution is not the model's, so predictions for single cases will be off. "
    advice += other_family(model, "skew", y)
    if "mean" in missed and any(prior.key for prior in model.priors):
        advice = f"Written priors can hold a model away from the mean: see step 6 first. Otherwise: {advice}"
    findings = [
        verdict(
            7,
            "replicates",
            bool(missed),
            f"Replicated data do not clearly miss the observed {joined(names, last='or')}.",
            f"Replicated data miss the observed {described(replicates.statistics, missed)}.",
            advice,
            Shown("statistics", 7) if names[1:] else _share_of_events(replicates.statistics["mean"]),
        )
    ]
    return findings + ([_check_zeros(model, replicates, y)] if _ZEROS in replicates.statistics else [])


def _share_of_events(statistic: Statistic) -> Numbers:
    """A binary outcome has no figure of statistics."""
    shares = [significant(share) for share in (statistic.observed, *np.quantile(statistic.simulated, INTERVAL))]
    return Numbers.of("events", "The share of events.", ["observed", "replicated, 2.5%", "replicated, 97.5%"], [shares])


def _check_zeros(model: Model, replicates: Replicates, y: Array) -> Finding:
    statistic = replicates.statistics[_ZEROS]
    observed, expected = statistic.observed * len(y), statistic.simulated.mean() * len(y)
    gap = abs(observed - expected)
    z = (gap - 1) / (replicates.zeros_sd * len(y) + 1e-9)
    counts = f"{observed:,.0f} observed, against {expected:,.0f} expected"
    return verdict(
        7,
        "zeros",
        gap > max(3, 0.01 * len(y)) and 2 * ndtr(-z) < FALSE_ALARM_RATE,
        f"The number of zeros is within chance, or 1% of the rows, of the model's ({counts}).",
        f"Replicated data miss the share of zeros ({counts}).",
        for_zeros(model, observed > expected, y),
        Shown("statistics", 7),
    )
