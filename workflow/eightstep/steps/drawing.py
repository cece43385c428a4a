"""Each step's figures. They are jobs of their own, so that a change of look never repeats a computation."""

import pandas as pd

from eightstep.arrays import Array
from eightstep.checks.patterns import FITTED
from eightstep.figures import chains, comparison, curves, data, posterior, predictions, simulated
from eightstep.figures.canvas import MOST_PANELS, Album, Picture, model_colour
from eightstep.figures.evidence import draw_evidence
from eightstep.model.rows import Rows
from eightstep.steps.job import Job
from eightstep.tasks.task import MODEL
from eightstep.units import Units, with_unit
from eightstep.validation.comparison import CRITERIA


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
    return _per_trial(job.model.response.rows(job.frame), job.model.discrete)


def draw_question(job: Job) -> list[Picture]:
    album, units, overview = Album("1_question", job.file), Units(job.read("units")), job.read("overview")
    whole, mask, response = job.read("primary_rows"), overview.mask, overview.response
    wanted, frame = dict.fromkeys([response.outcome, *overview.focus, *overview.named]), mask.frame(whole)
    names = [name for name in wanted if name not in mask.columns or name == response.outcome][:MOST_PANELS]
    data.draw_variables(album, frame[names], units)
    if names[1:]:
        y, binary = _per_trial(response.rows(whole), overview.discrete)
        data.draw_outcome(album, frame[names[1:]], y, units.outcome(response), binary, units)
    return album.pictures


def draw_prior_check(job: Job) -> list[Picture]:
    album, units = album_of(job, f"3_prior_check/{MODEL}"), Units(job.read("units"))
    prior, recovered = job.result("simulate_prior"), job.result("recover_parameters").table
    if prior.statistics:
        simulated.draw_prior_statistics(album, prior.statistics, units.label(job.model.outcome), job.model.discrete)
    if prior.curves:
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
    if found.curves:
        y, binary = _outcome(job)
        curves.draw_curves(
            album, found.curves, _shown(job), y, units.outcome(job.model), binary, units, predictive=False
        )
    for scale in list(dict.fromkeys(effect.scale for effect in found.effects))[:2]:
        effects = {units.question(effect.question): effect for effect in found.effects if effect.scale == scale}
        caption = (
            "Each answer's estimate and 95% interval, over the 95% interval of its prior (grey, cut off at the edges)."
        )
        posterior.draw_effects(album, f"effects_{scale}", effects, units.effect(job.model, scale), caption)
    if found.groups is not None:
        posterior.draw_groups(album, found.groups, units.parameters(job.model))
    return album.pictures


def draw_predictive_check(job: Job) -> list[Picture]:
    album, units, model = album_of(job, f"7_predictive_check/{MODEL}"), Units(job.read("units")), job.model
    check, fitted_curves = job.result("check_predictions"), job.result("summarise_posterior").curves
    if check is None:
        return []
    if check.classification:
        predictions.draw_calibration(album, check.classification, check.uniformity, units.outcome(model))
    elif check.replicates:
        predictions.draw_replicates(
            album, check.replicates, check.uniformity, units.label(model.outcome), model.discrete
        )
        predictions.draw_statistics(album, check.replicates, units.label(model.outcome))
        if fitted_curves:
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
    if against:
        predictions.draw_residuals(
            album,
            check.z,
            {with_unit("fitted value", units.fitted(model)): pd.Series(check.fitted)} | against,
            not check.replicates,
        )
    draw_evidence(album, check.findings, Units({**units.known, FITTED: units.fitted(model)}), job.blueprint.mask)
    return album.pictures


def draw_comparison(job: Job) -> list[Picture]:
    album, found = Album("8_compare", job.file), job.result("compare_models")
    colours = {name: model_colour(own.read("colour")) for name, own in job.models.items()}
    if len(found.ranking) > 1:
        comparison.draw_differences(album, found.ranking, colours, CRITERIA[found.criterion])
    if found.pareto_k:
        comparison.draw_pareto_k(album, found.pareto_k, found.k_limit, colours)
    for name, findings in found.findings.items():
        own = album_of(job.models[name], f"7_predictive_check/{MODEL}")
        draw_evidence(own, findings, Units(job.read("units")), job.read("mask"))
        album.pictures += own.pictures
    return album.pictures
