"""Power-scaling sensitivity (Kallioinen and others 2024), and which prior is behind it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import ndtr

from eightstep.arrays import Array
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.engine.fitting import Fit
from eightstep.model.model import Model
from eightstep.model.priors import Prior
from eightstep.model.terms.fixed import CENTRED_INTERCEPT
from eightstep.model.zero_parts import ZeroInflated
from eightstep.wording import joined, significant, to_precision

THRESHOLD = 0.05
_POWERS = (1 / 1.01, 1.01)


@dataclass(frozen=True)
class Sensitivity:
    table: pd.DataFrame
    """`prior` and `likelihood`, by quantity."""
    findings: list[Finding]


def power_scaling(values: Array, log_density: Array) -> Array:
    """For quantities × draws. Powers this near 1 give weights that need no smoothing."""
    weights = [np.exp(np.clip((power - 1) * (log_density - np.median(log_density)), -50, 50)) for power in _POWERS]
    lower, upper = (np.broadcast_to(weight / weight.sum(), values.shape) for weight in weights)
    standard = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(array_stats.power_scale_sense(standard, lower, upper, *_POWERS, chain_axis=None))


def check_sensitivity(
    model: Model, fit: Fit, answers: Mapping[str, Array], frame: pd.DataFrame, fit_defaults: Callable[[], Fit]
) -> Sensitivity:
    penalties = [place for place, prior in enumerate(model.priors) if prior.is_penalty]
    left_out = {model.priors[place].parameter for place in penalties}
    quantities = {
        name: values.ravel()
        for name, values in (fit.parameters | dict(answers)).items()
        if np.ptp(values) > 0 and name not in left_out
    }
    densities = model.prior_log_densities(fit.draws)
    densities[penalties] = 0
    if not len(densities) or not quantities:
        return Sensitivity(pd.DataFrame(), [])
    values = np.array(list(quantities.values()))
    table = pd.DataFrame(
        {
            "prior": power_scaling(values, densities.sum(axis=0)),
            "likelihood": power_scaling(values, fit.statistics["log_likelihood"].ravel()),
        },
        list(quantities),
    )
    sensitive = table["prior"].to_numpy() >= THRESHOLD
    findings, open_by_nature = [], _open_by_nature(model)
    if model.priors and sensitive.any():
        suspects = np.argsort(-densities.var(axis=1))[:10]
        pulls = np.array([power_scaling(values[sensitive], densities[suspect]) for suspect in suspects])
        subjects, fit_defaults = model.prior_subjects(fit.draws), cache(fit_defaults)
        for place in np.argsort(suspects):
            culprit = suspects[place]
            prior, moved = model.priors[culprit], table[sensitive][pulls.argmax(axis=0) == place]
            # A prior in conflict is named even where another pulls harder.
            if moved.empty and prior.key and pulls[place].max() >= THRESHOLD:
                conflict = _conflict(prior, subjects[culprit], fit, fit_defaults)
                moved = table[sensitive][(pulls[place] >= THRESHOLD) & bool(conflict)]
            if prior.key is None:  # The data often leave tails and variances open, which matters only if more moves.
                moved = moved[
                    ~moved.index.isin([other.parameter for other in model.priors if other.kind != "coefficient"])
                    & ~moved.index.str.match(r"(?:competing_)?cor\(")
                    & ~moved.index.isin(open_by_nature)
                ]
            if len(moved):
                findings.append(_blamed(culprit, prior, subjects[culprit], moved, frame, fit, fit_defaults))
    leaning = [name for name in table.index[sensitive] if name in open_by_nature]
    others = f"Only the data's hold on {joined(leaning, 4)} is weak. No other coefficient or leading answer" * bool(
        leaning
    )
    summary = verdict(
        6,
        "prior_sensitivity",
        bool(sensitive.any()) and not model.priors,
        f"{others or 'No coefficient or answer'} leans on the priors: "
        f"their power-scaling sensitivities are below {THRESHOLD}.",
        f"The priors move {joined(table.index[sensitive])} (sensitivity {table['prior'].max():.2f}, "
        f"against a threshold of {THRESHOLD}).",
        "Reconsider those priors, or justify them.",
        _sensitivities("prior", table[sensitive]),
    )
    return Sensitivity(table, findings or [summary])


def _open_by_nature(model: Model) -> set[str]:
    """Which zeros are structural, and how each gap varies. The passed finding names any that lean on their priors."""
    is_latent = model.thresholds or isinstance(model.family, ZeroInflated)
    names = {prior.parameter for term in model.coefficients[1:] for prior in term.priors} if is_latent else set()
    return names | {name.removesuffix("Intercept") + CENTRED_INTERCEPT for name in names}


def _sensitivities(name: str, moved: pd.DataFrame) -> Numbers:
    rows = [(own.Index, f"{own.prior:.2f}", f"{own.likelihood:.2f}") for own in moved.nlargest(8, "prior").itertuples()]
    caption = (
        f"How far each posterior moves as the priors, or the likelihood, gain weight. From {THRESHOLD} it matters."
    )
    return Numbers.of(name, caption, ["quantity", "sensitivity to the priors", "to the likelihood"], rows)


def _subject(prior: Prior, fit: Fit) -> str:
    centred = prior.parameter.removesuffix("Intercept") + CENTRED_INTERCEPT
    return centred if centred in fit.parameters else prior.parameter


def _estimate(fit: Fit, name: str) -> str:
    row = fit.summary.set_index("parameter").loc[name]
    return " ± ".join(to_precision(row[column], row["mcse_mean"] / 2) for column in ("mean", "sd"))


def _conflict(prior: Prior, draws: Array, fit: Fit, fit_defaults: Callable[[], Fit]) -> str:
    """In words, if the data point where the prior is thin. A prior can also matter with no conflict.

    A tight prior keeps the posterior inside itself, however far off the data are. So a written one is also set against
    the fit under the wide defaults, by the chance that a draw from it lies beyond a draw from that.
    """
    if prior.kind == "correlation":
        return ""
    distribution, name = prior.distribution, _subject(prior, fit)
    *ends, middle = distribution.log_density(distribution.quantile([0.025, 0.975, 0.5]))
    conflicts, estimates = np.median(distribution.log_density(draws)) < min(ends), ""
    if prior.key and not (defaults := fit_defaults()).failed:
        free = defaults.parameters[name].ravel()
        beyond = ndtr(distribution.normal_scores(free)).mean()
        conflicts |= min(beyond, 1 - beyond) < ndtr(-2.5) and np.median(distribution.log_density(free)) < middle
        estimates = (
            f": the estimate is {_estimate(fit, name)}, where the default priors give {_estimate(defaults, name)}"
        )
    return f"conflicts with the data{estimates}" * bool(conflicts)


def _blamed(
    number: int,
    prior: Prior,
    draws: Array,
    moved: pd.DataFrame,
    frame: pd.DataFrame,
    fit: Fit,
    fit_defaults: Callable[[], Fit],
) -> Finding:
    """`draws` are of what the prior is about."""
    own, conflict = _subject(prior, fit), _conflict(prior, draws, fit, fit_defaults)
    worst = moved.loc[own] if own in moved.index else moved.iloc[moved["prior"].argmax()]
    half = "half-" if prior.distribution.lower == 0 and prior.distribution.mass == 0.5 else ""
    subject = f"The {'' if prior.key else 'default '}{half}{prior.distribution} prior on {own}"
    score = f"sensitivity {worst['prior']:.2f}, against a threshold of {THRESHOLD}"
    outside = [
        name
        for name in prior.at_zero_of
        if name in frame and frame[name].dtype.kind == "f" and not frame[name].min() <= 0 <= frame[name].max()
    ]
    remedy = "Report that it matters, and try others in `prior_alternatives` with the target `sensitivity`."
    if prior.key and (conflict or prior.is_wide or prior.relative_width < 0.2):
        remedy = f"{'Reconsider' if prior.is_wide else 'Widen'} `{prior.key}`, or remove it to get the default."
    if outside:
        name = outside[0]
        message = (
            f"{subject} applies where {name} is 0, outside the data ({significant(frame[name].min())} to "
            f"{significant(frame[name].max())}), and so also constrains the slope of {name} ({score}). "
        )
        message += _against_defaults(prior, fit, fit_defaults())
        remedy = (
            f"Write `center({name})` in the formula, so that the prior applies at the average. "
            f"Or remove `{prior.key}` to get the default."
        )
    elif conflict:
        message = f"{subject} {conflict} ({score})."
    else:
        outweighs = ", and outweighs the data there" * bool(worst["likelihood"] < THRESHOLD)
        message = f"{subject} shapes {joined(moved.index, 4)}{outweighs} ({score})."
    return Finding(6, "prior_sensitivity", "warn", message.strip(), remedy, _sensitivities(f"prior_{number}", moved))


def _against_defaults(prior: Prior, fit: Fit, defaults: Fit) -> str:
    chosen, wide = fit.summary.set_index("parameter"), defaults.summary.set_index("parameter")
    parts = set(prior.parameter.split(":"))
    interactions = [name for name in chosen.index if parts < set(name.split(":"))]
    if defaults.failed or not interactions:
        return ""
    name = (wide.loc[interactions, "sd"] / chosen.loc[interactions, "sd"]).idxmax()
    here, there = _estimate(fit, name), _estimate(defaults, name)
    return f"It makes {name} look more certain than it is: {here}, where the wide default priors give {there}."
