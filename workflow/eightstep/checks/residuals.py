"""Leave-one-out residuals as normal scores, and what their distribution shows.

Each check needs a small p-value and a size that matters, so that neither chance nor a huge table raises it.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, ndtri

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import other_family
from eightstep.checks.evidence import Panel, Plot, Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.model.links import LOG
from eightstep.model.model import Model
from eightstep.validation.loo import Scores
from eightstep.validation.uniformity import Uniformity

COVERAGES = (0.5, 0.8, 0.95)
FEWEST_ROWS = 20


def is_person_time(model: Model, y: Array) -> bool:
    """An event that ends follow-up has a count's likelihood, but not a count's distribution."""
    has_exposure = model.family.link == LOG and bool(model.offsets)
    return has_exposure and model.discrete and not model.family.zero_part and y.max() == 1


PERSON_TIME = Finding(
    7,
    "person_time",
    "pass",
    "No row has more than one event in its exposure, so the rows are checked as times to an event: by the events "
    "less those expected, and not as counts. Nothing checks that the rate is constant over follow-up.",
)


@dataclass(frozen=True)
class Residuals:
    """Under a sound model `pit` is uniform, `z` standard normal, and `signal` has mean 0 without added randomness."""

    pit: Array
    z: Array
    signal: Array
    are_too_small: bool
    """Importance sampling failed for many rows. Those keep part of their own prediction, and look too well fitted."""

    @classmethod
    def of(cls, scores: Scores, model: Model, y: Array, rng: np.random.Generator) -> Residuals:
        pit = scores.pit_low + rng.random(len(y)) * (scores.pit_high - scores.pit_low)
        are_too_small = scores.unreliable > 0.1 * len(y)
        if is_person_time(model, y):
            less_expected = (y - np.minimum(scores.mean, 10)) / np.sqrt(y.mean())
            return cls(pit, less_expected, less_expected, are_too_small)
        z = ndtri(pit.clip(1e-9, 1 - 1e-9))
        is_randomised = model.family.has_atoms or model.is_censored
        return cls(pit, z, (scores.pit_low + scores.pit_high - 1) * 3**0.5 if is_randomised else z, are_too_small)

    def coverage(self, level: float) -> float:
        return float(np.mean(np.abs(self.pit - 0.5) <= level / 2))


def check_distribution(
    model: Model, residuals: Residuals, uniformity: Uniformity, dispersion: list[Finding], y: Array
) -> list[Finding]:
    shape = dispersion + (_check_shape(model, residuals.z, y) if len(y) >= FEWEST_ROWS else [])
    advice = next(
        (finding.shared_advice for finding in shape if finding.advice),
        "See the other findings of step 7, or try another family.",
    )
    levels, covered = np.array(COVERAGES), np.array([residuals.coverage(level) for level in COVERAGES])
    low, high = np.divide(stats.binom.interval(1 - FALSE_ALARM_RATE / len(levels), len(y), levels), len(y))
    off = ((covered < low) | (covered > high)) & (np.abs(covered - levels) > 0.1 * np.minimum(levels, 2 * (1 - levels)))
    points = [100 * (shares - levels) for shares in (covered, low, high)]
    names = [f"{level:.0%}" for level in levels]
    coverage = Plot(
        "coverage",
        "The share of rows inside each interval, less the share that it claims. Grey is as far as chance goes. "
        "This looks at both ends of an interval together, and so can see what the LOO-PIT curve does not.",
        [Panel("leave-one-out interval", "percentage points", names, points[0], 0.0, points[1], points[2])],
    )
    held = "The 50%, 80% and 95% leave-one-out intervals hold {:.0%}, {:.0%} and {:.0%} of the rows".format(*covered)
    held += f" (a {'level' if model.levels else 'count'} on an interval's end is shared out)" * model.discrete
    held += " (a censored row is placed at random within its bounds)" * model.is_censored
    return [
        verdict(
            7,
            "loo_pit",
            uniformity.outside and np.abs(uniformity.difference).max() > 0.02,
            "The leave-one-out PIT curve is within chance, or 0.02, of a uniform one.",
            "The leave-one-out PIT values are not uniform: the predictive distributions have the wrong shape or width.",
            advice,
            Shown("calibration" if model.is_censored else "replicates", 7),
        ),
        verdict(
            7,
            "coverage",
            off.any(),
            f"{held}.",
            f"{held}, which is more than chance away from what they claim.",
            advice,
            coverage,
        ),
        *shape,
    ]


def quantile_plot(z: Array) -> Plot:
    caption = (
        "The leave-one-out residuals in order, against those of a sound model. A bow shows skew, ends that flare out "
        f"show heavy tails, and a steeper line shows more spread than the model has. {panels.CHANCE}"
    )
    return Plot("quantiles", caption, [panels.quantiles(z)])


def _described(z: float) -> str:
    size = "at least 6" if abs(z) > 5.99 else f"{abs(z):.1f}"  # Residuals stop there.
    return f"{size} sd {'above' if z > 0 else 'below'} its prediction"


def _check_shape(model: Model, z: Array, y: Array) -> list[Finding]:
    # Trimmed, and with an estimated error, so that symmetric outliers do not pass for skew.
    reach = 3 * (stats.median_abs_deviation(z, scale="normal") or 1)
    standard = stats.zscore(np.clip(z - np.median(z), -reach, reach))
    influence = standard**3 - 3 * standard
    skew, error = influence.mean(), max(influence.std(), 2.2) / np.sqrt(len(z))
    skewed = abs(skew) > 0.2 and 2 * ndtr(-abs(skew) / error) < FALSE_ALARM_RATE
    kurtosis = stats.kurtosis(z)
    heavy = (
        kurtosis > 0.6 + 2 * skewed * stats.skew(z) ** 2
        and stats.kurtosistest(z, alternative="greater").pvalue < FALSE_ALARM_RATE
    )
    by_size = np.argsort(-np.abs(z), kind="stable")
    extreme = by_size[: max(1, np.sum(np.abs(z) > 3))]
    return [
        verdict(
            7,
            "skew",
            skewed,
            "The residuals are not clearly skewed.",
            f"The residuals are skewed to the {'right' if skew > 0 else 'left'} "
            f"(skewness {skew:.2f}, with extremes trimmed).",
            other_family(model, "skew" if skew > 0 or model.log_scale else "left_skew", y),
            partial(quantile_plot, z),
        ),
        verdict(
            7,
            "tails",
            heavy,
            "The residuals show no clearly heavy tails of their own.",
            f"The residuals have heavy tails (excess kurtosis {kurtosis:.1f}; {np.sum(np.abs(z) > 3):,} beyond 3 sd, "
            f"where {0.0027 * len(z):.1f} are expected).",
            "Check the extreme rows for errors of entry. " + other_family(model, "tails", y),
            partial(quantile_plot, z),
            pd.Series([_described(z[place]) for place in extreme], extreme),
        ),
    ]
