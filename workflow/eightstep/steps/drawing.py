"""Each step's figures. They are jobs of their own, so that a change of look never repeats a computation."""

from itertools import chain

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from eightstep.answers.effects import Effect
from eightstep.answers.estimands import scales_of
from eightstep.answers.horizon import Horizon
from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.patterns import FITTED
from eightstep.figures import (
    chains,
    comparison,
    curves,
    data,
    gaps,
    levels,
    posterior,
    predictions,
    simulated,
    survival,
    synthesis,
    visits,
)
from eightstep.figures.canvas import MOST_PANELS, Album, Picture, model_colour
from eightstep.figures.evidence import draw_evidence, draw_plot
from eightstep.model.levels import Levels
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.model.survival import at_risk
from eightstep.steps.arms import as_strata
from eightstep.steps.facts import Overview
from eightstep.steps.job import Job
from eightstep.tasks.task import MODEL
from eightstep.units import Units, with_unit
from eightstep.validation.comparison import CRITERIA
from eightstep.validation.observed import observed_curve


def album_of(job: Job, folder: str) -> Album:
    """For the job's model."""
    return Album(folder.replace(MODEL, job.model_name), job.file, model_colour(job.read("colour")))


def _shown(job: Job) -> pd.DataFrame:
    return job.blueprint.mask.frame(job.variables)


def _per_trial(rows: Rows, discrete: bool) -> tuple[Array, bool]:
    """The outcome as curves show it, and whether it is yes or no."""
    y = rows.y / rows.trials
    return y, discrete and bool(((y == 0) | (y == 1)).all())


def _outcome(job: Job) -> tuple[Array, bool]:
    rows = job.model.response.rows(job.frame)
    return _per_trial(rows, job.model.discrete) if job.model.response.is_amount else (1.0 * (rows.y == 1), True)


def draw_question(job: Job) -> list[Picture]:
    album, units, overview = Album("1_question", job.file), Units(job.read("units")), job.read("overview")
    whole, mask, response = job.read("primary_rows"), overview.mask, overview.response
    wanted, frame = dict.fromkeys([response.outcome, *overview.focus, *overview.named]), mask.frame(whole)
    names = [name for name in wanted if name not in overview.groups or name == response.outcome][:MOST_PANELS]
    if overview.patterns:
        gaps.draw_pattern(album, *overview.patterns)
    if response.is_censored:
        predictors = [name for name in names if name not in response.columns]
        _draw_censored(album, overview, whole, predictors, units, job.read("primary_horizon"))
        if predictors:
            data.draw_variables(album, frame[predictors], units)
        return album.pictures
    data.draw_variables(album, frame[names], units)
    if names[1:] and isinstance(response, Levels):
        levels.draw_observed_shares(album, response, response.rows(whole).y, frame[names[1:]], units)
    elif names[1:]:
        y, binary = _per_trial(response.rows(whole), overview.discrete)
        data.draw_outcome(album, frame[names[1:]], y, units.outcome(response), binary, units)
    return album.pictures


def draw_imputations(job: Job) -> list[Picture]:
    album, completions = album_of(job, f"1_question/{MODEL}"), [*chain(*job.results("impute_tables"))]
    gaps.draw_imputed(album, job.read("gaps").imputed, completions, job.read("mask"), Units(job.read("units")))
    return album.pictures


def _draw_censored(
    album: Album, overview: Overview, frame: pd.DataFrame, predictors: list[str], units: Units, horizon: Horizon | None
) -> None:
    rows, start = overview.response.rows(frame), horizon.start if horizon else 0.0
    scale, split = survival.Scale.of(overview.response, units, start), {"": {"all": rows}}
    for name in dict.fromkeys([*filter(None, [overview.arm]), *predictors[:7]]):
        if (strata := as_strata(frame[name], overview.mask)) is not None:
            split[name] = {level: rows[(strata == level).to_numpy()] for level in strata.cat.categories}
    found = {name: {level: observed_curve(own, start) for level, own in parts.items()} for name, parts in split.items()}
    arm, times, counts = overview.arm or "", np.empty(0), {}
    if "entry" in rows.known:
        times = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(start, rows.y.max()))
        times = np.array([start, *times[(times > start + (times[1] - times[0]) / 2) & (times <= rows.y.max())]])
        counts = {
            level: at_risk(own, np.append(np.nextafter(start, np.inf), times[1:])) for level, own in split[arm].items()
        }
    survival.draw_observed(album, scale, arm, found[arm], times, counts)
    if others := {units.label(name): own for name, own in found.items() if name not in ("", arm)}:
        survival.draw_observed_by(album, scale, dict(list(others.items())[:6]))


def draw_prior_check(job: Job) -> list[Picture]:
    album, units = album_of(job, f"3_prior_check/{MODEL}"), Units(job.read("units"))
    prior, recovered = job.result("simulate_prior"), job.result("recover_parameters").table
    if prior.statistics:
        simulated.draw_prior_statistics(album, prior.statistics, units.label(job.model.outcome), job.model.discrete)
    if prior.curves and (horizon := job.read("horizon")):
        scale = survival.Scale.of(job.model.response, units, horizon.start)
        observed = observed_curve(job.model.response.rows(job.frame), horizon.start)
        survival.draw_prior_survival(album, scale, prior.curves, prior.x, observed)
    elif prior.curves:
        simulated.draw_prior_curves(
            album, prior.curves, prior.x, units.label(prior.predictor), units.outcome(job.model), _outcome(job)[0]
        )
    if recovered is not None and len(recovered):
        simulated.draw_recovery(album, recovered)
    return album.pictures


def draw_diagnostics(job: Job) -> list[Picture]:
    album, found = album_of(job, f"5_diagnostics/{MODEL}"), job.result("diagnose_fit")
    if found.rank_counts:
        units = Units(job.read("units")).parameters(job.model)
        chains.draw_chains(album, found.traces, found.rank_counts, found.autocorrelations, found.diverging, units)
    return album.pictures


def draw_posterior(job: Job) -> list[Picture]:
    album, units, found = (
        album_of(job, f"6_posterior/{MODEL}"),
        Units(job.read("units")),
        job.result("summarise_posterior"),
    )
    if found.draws:
        posterior.draw_parameters(album, found.draws, found.summary, units.parameters(job.model))
    model, horizon = job.model, job.read("horizon")
    if found.courses:
        survival.draw_courses(album, survival.Scale.of(model.response, units, horizon.start), found.courses, units)
    if varying := [course for course in found.courses if course.hazard_ratio is not None]:
        survival.draw_hazard_ratios(album, units.label(model.outcome), varying, units)
    if found.curves:
        y, binary = (None, False) if model.is_censored else _outcome(job)
        outcome = f"risk by {units.time(model, horizon.times[-1])}" if horizon else units.outcome(model)
        curves.draw_curves(album, found.curves, _shown(job), y, outcome, binary, units, predictive=False)
    if found.trajectories and model.visits:
        visits.draw_trajectories(album, found.trajectories, model.visits, units.outcome(model), units)
    if found.synthesis:
        synthesis.draw_forest(album, found.synthesis, units.of_synthesis(model, found.synthesis))
    if found.effects and isinstance(model.response, Levels):
        levels.draw_shares(album, model.response, found.effects, units)
    for scale in scales_of(model)[:2]:
        _draw_effects(album, model, scale, found.effects, units)
    if found.groups is not None:
        posterior.draw_groups(album, found.groups, units.parameters(job.model), job.blueprint.public)
    return album.pictures


def _draw_effects(album: Album, model: Model, scale: str, effects: list[Effect], units: Units) -> None:
    """Of each level only where there is nothing overall: without an order, or under unequal odds."""
    by_level = bool(model.levels) and scale == scales_of(model)[0]
    shown = {
        units.question(own.question)
        + (f", by {units.time(model, own.time)}" if own.time else "")
        + f": {own.level}" * bool(own.level): own
        for own in effects
        if own.scale == scale and (by_level or not own.level)
    }
    caption = (
        "Each answer's estimate and 95% interval, over the 95% interval of its prior (grey, cut off at the edges)."
    )
    name = units.effect(model, scale, level="the level" * any(own.level for own in shown.values()))
    if shown:
        posterior.draw_effects(album, f"effects_{scale}", shown, name, caption)


def draw_predictive_check(job: Job) -> list[Picture]:
    album, units, model = album_of(job, f"7_predictive_check/{MODEL}"), Units(job.read("units")), job.model
    check, fitted_curves = job.result("check_predictions"), job.result("summarise_posterior").curves
    if check is None:
        return []
    if check.overlays:
        if check.overlays.panels:
            survival.draw_overlays(
                album, survival.Scale.of(model.response, units, check.overlays.start), check.overlays.panels
            )
        if check.uniformity:
            predictions.draw_uniformity(album, check.uniformity)
    elif check.levels:
        levels.draw_level_counts(album, check.levels, model.levels, units.label(model.outcome), check.uniformity)
        if check.levels.calibration:
            caption = "The observed share of each of the commonest levels, in bins of its fitted probability."
            draw_plot(album, panels.plot("calibration", caption, check.levels.calibration), units, job.blueprint.mask)
    elif check.classification:
        predictions.draw_calibration(album, check.classification, check.uniformity, units.outcome(model))
    elif check.replicates:
        predictions.draw_replicates(album, check.replicates, check.uniformity, units.label(model.outcome), model.family)
        predictions.draw_statistics(album, check.replicates, units.label(model.outcome))
        if fitted_curves and not model.response.se:
            curves.draw_curves(
                album,
                fitted_curves,
                _shown(job),
                _outcome(job)[0],
                units.outcome(model),
                False,
                units,
                predictive=True,
            )
    shown = [name for name in model.predictors if name not in job.blueprint.mask.columns][:11]
    against = {units.label(str(name)): values for name, values in _shown(job)[shown].items()}
    if against and (model.thresholds or not model.levels):
        predictions.draw_residuals(
            album,
            check.z,
            {with_unit("fitted value", units.fitted(model)): pd.Series(check.fitted)} | against,
            model,
            bool(check.replicates or check.levels),
        )
    draw_evidence(album, check.findings, Units({**units.known, FITTED: units.fitted(model)}), job.blueprint.mask)
    return album.pictures


def draw_comparison(job: Job) -> list[Picture]:
    album, found = Album("8_compare", job.file), job.result("compare_models")
    colours = {name: model_colour(own.read("colour")) for name, own in job.models.items()}
    rankings = [own for own in found.rankings.values() if len(own) > 1]
    for name, ranking in zip(("elpd", "elpd_2", "elpd_3"), rankings, strict=False):
        comparison.draw_differences(album, ranking, colours, CRITERIA[found.criterion], name)
    if found.pareto_k:
        comparison.draw_pareto_k(album, found.pareto_k, found.k_limit, colours)
    for name, findings in found.findings.items():
        own = album_of(job.models[name], f"7_predictive_check/{MODEL}")
        draw_evidence(own, findings, Units(job.read("units")), job.read("mask"))
        album.pictures += own.pictures
    return album.pictures
