"""Each step's figures. They are jobs of their own, so that a change of look never repeats a computation."""

import pandas as pd

from eightstep.arrays import Array
from eightstep.figures import chains, comparison, curves, data, posterior, predictions, simulated
from eightstep.figures.canvas import MOST_PANELS, Album, Picture, model_colour
from eightstep.steps.job import Job
from eightstep.units import Units
from eightstep.validation.comparison import CRITERIA


def colours(job: Job) -> dict[str, str]:
    return {name: model_colour(place) for place, name in enumerate(job.config.models)}


def _album(job: Job, step: str) -> Album:
    return Album(job.layout.figures(step, job.name), colours(job)[job.name])


def _shown(job: Job) -> pd.DataFrame:
    return job.analysis.mask.frame(job.frame)


def _per_trial(job: Job) -> tuple[Array, bool]:
    """The outcome as curves show it, and whether it is yes or no."""
    y = job.rows.y / job.rows.trials
    return y, job.model.discrete and bool(((y == 0) | (y == 1)).all())


def draw_question(job: Job) -> list[Picture]:
    album, units = Album(job.layout.figures("1_question")), Units(job.config.data.units)
    primary = job.of(job.config.primary_model)
    mask, asked = job.analysis.mask, primary.prepared.asked
    frame, wanted = (
        mask.frame(primary.all_columns),
        dict.fromkeys(job.analysis.columns[:1] + asked.focus + job.analysis.columns),
    )
    names = [name for name in wanted if name not in mask.columns or name == primary.model.outcome][:MOST_PANELS]
    data.draw_variables(album, frame[names], units)
    if names[1:]:
        y, binary = _per_trial(primary)
        data.draw_outcome(album, frame[names[1:]], y, units.outcome(primary.model), binary, units)
    return album.pictures


def draw_prior_check(job: Job) -> list[Picture]:
    album, units = _album(job, "3_prior_check"), Units(job.config.data.units)
    prior, recovered = job.result("simulate_prior"), job.result("recover_parameters").table
    if prior.statistics:
        simulated.draw_prior_statistics(album, prior.statistics, units.label(job.model.outcome), job.model.discrete)
    if prior.curves:
        simulated.draw_prior_curves(
            album, prior.curves, prior.x, units.label(prior.predictor), units.outcome(job.model), _per_trial(job)[0]
        )
    if recovered is not None and len(recovered):
        simulated.draw_recovery(album, recovered)
    return album.pictures


def draw_diagnostics(job: Job) -> list[Picture]:
    album, found = _album(job, "5_diagnostics"), job.result("diagnose_fit")
    if found.rank_counts:
        units = Units(job.config.data.units).parameters(job.model)
        chains.draw_chains(album, found.traces, found.rank_counts, found.autocorrelations, found.diverging, units)
    return album.pictures


def draw_posterior(job: Job) -> list[Picture]:
    album, units, found = _album(job, "6_posterior"), Units(job.config.data.units), job.result("summarise_posterior")
    if found.draws:
        posterior.draw_parameters(album, found.draws, found.summary, units.parameters(job.model))
    if found.curves:
        y, binary = _per_trial(job)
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
    album, units, model = _album(job, "7_predictive_check"), Units(job.config.data.units), job.model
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
                _per_trial(job)[0],
                units.outcome(model),
                False,
                units,
                predictive=True,
            )
    shown = [name for name in model.predictors if name not in job.analysis.mask.columns][:11]
    against = {units.label(str(name)): values for name, values in _shown(job)[shown].items()}
    if against:
        predictions.draw_residuals(
            album, check.z, {units.fitted(model): pd.Series(check.fitted)} | against, not check.replicates
        )
    return album.pictures


def draw_comparison(job: Job) -> list[Picture]:
    album, found = Album(job.layout.figures("8_compare")), job.shared("compare_models")
    if len(found.ranking) > 1:
        comparison.draw_differences(album, found.ranking, colours(job), CRITERIA[found.criterion])
    if found.pareto_k:
        comparison.draw_pareto_k(album, found.pareto_k, found.k_limit, colours(job))
    return album.pictures
