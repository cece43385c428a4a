"""Whether counts vary as much as their model says."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr

from eightstep.arrays import INTERVAL
from eightstep.checks.advice import for_underdispersion, other_family, with_slope
from eightstep.checks.evidence import Evidence, Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.levels import categories_of, codes_of
from eightstep.checks.prior_predictive import Statistic
from eightstep.checks.residuals import Residuals, quantile_plot
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly

SMALLEST_LOG_RATIO = 0.15


def pearson_dispersion(model: Model, rows: Rows, draws: Draws) -> float | None:
    """Pearson's statistic over its degrees of freedom, as quasi-likelihood has it. None where a fit leaves few."""
    if not model.terms or model.family.zero_part or (model.trials and model.constants):
        return None
    slope, information = (own[:, 0] for own in model.predictive(rows, model.centre(draws)).derivatives())
    some = evenly(len(rows), 5000)
    leverage = np.mean(information[some] * model.values(rows[some], draws.thinned(2000)).eta.var(axis=1))
    return float(np.mean(slope**2 / np.maximum(information, 1e-300)) / (1 - leverage)) if leverage < 0.75 else None


def check_dispersion(
    model: Model, frame: pd.DataFrame, rows: Rows, draws: Draws, residuals: Residuals, distances: Statistic
) -> Finding:
    """By the squared distances from the leave-one-out predictions, or else by the normal scores.

    The scores of small counts are mostly the randomisation, and understate any fault. But they are not swayed by a few
    wild predictions, as the distances are, and are keener where groups take up part of the variation. Both understate
    a large fault, so the size that is quoted is Pearson's.
    """
    z, expected = residuals.z, distances.simulated.mean()
    ratio = distances.observed / expected
    logs = np.log(np.append(distances.observed, distances.simulated) + 1e-9 * expected)
    beyond = min(np.mean(logs[1:] >= logs[0]), np.mean(logs[1:] <= logs[0]))
    chance = 2 * max(beyond, ndtr(-abs(logs[0] - logs[1:].mean()) / logs[1:].std()))
    is_off = abs(np.log(ratio)) > SMALLEST_LOG_RATIO and chance < FALSE_ALARM_RATE
    size = f"their squared errors are {ratio:.2f} times those of replicated data"
    evidence: Evidence = Numbers.of(
        "dispersion",
        "The counts' squared leave-one-out errors, as a multiple of those of replicated data. "
        "Errors in the predictions add to both, so with few rows this understates a large fault.",
        ["observed", "replicated, 2.5%", "replicated, 97.5%"],
        [[f"{own:.2f}" for own in (ratio, *np.quantile(distances.simulated / expected, INTERVAL))]],
    )
    of_scores = float(np.mean(z**2))
    tail = stats.chi2.sf(of_scores * len(z), len(z))
    if not is_off and abs(np.log(of_scores)) > SMALLEST_LOG_RATIO and 2 * min(tail, 1 - tail) < FALSE_ALARM_RATE:
        is_off, ratio, evidence = True, of_scores, quantile_plot(z)
        size = f"their residuals, as normal scores, have a variance of {ratio:.2f}, against 1"
    if ratio < 1 and residuals.are_too_small:
        message = "The counts show no overdispersion. Too many rows have a high Pareto k to judge underdispersion."
        return Finding(7, "dispersion", "pass", message)
    pearson = pearson_dispersion(model, rows, draws)
    if pearson is not None and (not is_off or (pearson > 1) == (ratio > 1)):
        size = f"Pearson's statistic is {pearson:,.{2 if pearson < 10 else 1}f} times its degrees of freedom"
    return verdict(
        7,
        "dispersion",
        is_off,
        f"The counts are not clearly over- or underdispersed ({size}).",
        f"The counts are {'over' if ratio > 1 else 'under'}dispersed ({size}), "
        f"so the intervals are too {'narrow' if ratio > 1 else 'wide'}.",
        _for_overdispersion(model, frame, rows) if ratio > 1 else for_underdispersion(model),
        evidence,
    )


def _for_overdispersion(model: Model, frame: pd.DataFrame, rows: Rows) -> str:
    """With a row for each arm of each study, effects that differ between studies can show only as overdispersion."""
    for group in model.groups:
        index = rows.members[group.name]
        varying = {name for other in model.groups if other.label == group.label for name in other.columns}
        for name, term in categories_of(model, frame).items():
            if name not in varying and len(group.levels) < len(rows) and frame[name].nunique() == 2:
                codes = codes_of(frame[name])
                if len(np.unique(index * (codes.max() + 1) + codes)) == len(rows):
                    advice = with_slope(model, term, group.written.factors)
                    return f"The effect of {name} may differ from one {group.label} to the next. {advice}"
    return other_family(model, "dispersion", rows.y)
