"""Step 6: the posterior, the answers, and how they depend on priors and rows."""

from dataclasses import dataclass, field

import pandas as pd

from eightstep.answers.alternatives import MAIN_ANALYSIS
from eightstep.answers.curves import Curve, regression_curves
from eightstep.answers.effects import Effect, effects_table, means_table, missing_table
from eightstep.answers.groups import group_estimates
from eightstep.answers.risks import Course
from eightstep.answers.synthesis import Synthesis, synthesise
from eightstep.answers.trajectories import Trajectories, trajectories
from eightstep.arrays import Array
from eightstep.checks.data import check_extrapolation, check_subgroups, check_times
from eightstep.checks.findings import Finding
from eightstep.checks.sensitivity import check_sensitivity
from eightstep.config import Candidate, Priors
from eightstep.engine.fitting import Fit
from eightstep.imputation.complete import CompleteAnswers
from eightstep.imputation.fitting import fit_whole
from eightstep.model.building import rebuilt
from eightstep.model.model import Model
from eightstep.model.terms.fixed import CENTRED_INTERCEPT
from eightstep.runtime.blocks import generator
from eightstep.runtime.files import write_csv
from eightstep.runtime.progress import each
from eightstep.steps.answering import Answering
from eightstep.steps.job import Job

MOST_HISTOGRAMS = 12
PRIOR_DRAWS = 500


@dataclass(frozen=True)
class Posterior:
    """A failed fit has only its summary."""

    summary: pd.DataFrame
    draws: dict[str, Array] = field(default_factory=dict)
    effects: list[Effect] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    groups: pd.DataFrame | None = None
    sensitivity: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: list[Finding] = field(default_factory=list)
    courses: list[Course] = field(default_factory=list)
    synthesis: Synthesis | None = None
    trajectories: Trajectories | None = None
    complete: CompleteAnswers | None = None


def summarise_posterior(job: Job) -> Posterior:
    posterior = Posterior(job.fit.summary) if job.fit.failed else _examine(job)
    write_csv(job.file("summary.csv"), posterior.summary)
    write_csv(job.file("effects.csv"), effects_table(posterior.effects))
    if job.model.is_time or job.model.family.is_joint or job.model.visits:
        write_csv(job.file("means.csv"), means_table(posterior.effects))
    if posterior.complete:
        write_csv(job.file("missing.csv"), missing_table(posterior.effects, posterior.complete.effects, bool(job.gaps)))
    if posterior.synthesis:
        write_csv(job.file("synthesis.csv"), posterior.synthesis.table)
    if posterior.groups is not None:
        write_csv(job.file("groups.csv"), posterior.groups)
    return posterior


def _examine(job: Job) -> Posterior:
    model, fit, questions = job.model, job.fit, job.asked.questions
    scenarios, rng = job.scenarios, generator(fit.settings.seed, "prior effects")
    prior = model.draw_prior(PRIOR_DRAWS if model.is_curved else 8 * PRIOR_DRAWS, rng)
    answering = Answering.of(job)
    effects, answers, courses = answering.estimates(fit, prior)
    curves = regression_curves(scenarios, job.asked.focus, fit.draws, job.asked.horizon)
    groups = group_estimates(model, job.rows, fit.draws) if model.groups else None
    defaults = job.read("candidate").model_copy(update={"priors": Priors()})
    sensitivity = check_sensitivity(model, fit, answers, job.variables, lambda: _fit(job, _rebuilt(job, defaults)))
    findings, contrasts = sensitivity.findings, [question for question in questions if question.is_contrast]
    if contrasts:
        mask, beyond = job.blueprint.mask, {question.name: question.context.beyond_data for question in contrasts}
        named = dict.fromkeys(name for own in contrasts if beyond[own.name] for name in (own.predictor, *own.at))
        shown = [name for name in named if name not in mask.columns and name not in mask.labels]
        findings.append(check_extrapolation(beyond, job.variables[shown].select_dtypes(float)))
    findings += [check_times(job.asked.horizon, questions)] if job.asked.horizon else []
    if held := {question.name: question.context.same_for_all for question in contrasts if question.at}:
        findings.append(check_subgroups(held))
    smooth = {prior.parameter for prior in model.priors if prior.kind == "smooth"}
    names = [name for name in fit.parameters if not name.endswith(CENTRED_INTERCEPT) and name not in smooth]
    if len(names) > MOST_HISTOGRAMS and model.visits:
        names = [name for name in names if name not in model.visits.correlation_names]
    if len(names) > MOST_HISTOGRAMS and model.thresholds:
        names = [name for name in names if name not in model.thresholds.names] or names
    plotted = names if len(names) <= MOST_HISTOGRAMS else names[: MOST_HISTOGRAMS - 3] + names[-3:]
    return Posterior(
        fit.summary,
        {name: fit.parameters[name].ravel() for name in plotted},
        effects,
        curves,
        groups,
        sensitivity.table,
        findings,
        courses,
        synthesise(scenarios, job.rows, fit.draws, fit.settings),
        trajectories(answering.averager, job.asked.focus, fit.draws) if model.visits else None,
        _of_complete_cases(job, answering, effects),
    )


def _of_complete_cases(job: Job, answering: Answering, of_all: list[Effect]) -> CompleteAnswers | None:
    if not (complete := job.read("complete")):
        return None
    if not (fit := job.result("fit_complete")) or fit.failed:
        return CompleteAnswers(complete.count, [], "their fit failed" if fit else "they are too few for this model")
    keys, effects = [own.key for own in of_all], answering.of_complete_cases(complete.rows).effects(fit)
    return CompleteAnswers(complete.count, [own for own in effects if own.key in keys])


def _rebuilt(job: Job, candidate: Candidate) -> Model:
    return rebuilt(job.model, candidate, job.frame, job.blueprint)


def _fit(job: Job, model: Model) -> Fit:
    return fit_whole(model, job.frame, job.gaps, job.sampler, job.threads, job.fit.completions)


@dataclass(frozen=True)
class Variant:
    label: str
    rows: int
    failed: bool
    effects: list[Effect]


def refit_alternatives(job: Job) -> list[Variant]:
    """The main analysis, then only those that differ from it."""
    if not job.model.priors:
        return []
    candidate = job.read("candidate")
    others = {f"priors: {label}": candidate.with_priors(own) for label, own in job.read("alternatives").items()}
    others["default priors"] = candidate.model_copy(update={"priors": Priors()})
    variants = {MAIN_ANALYSIS: (job, job.model)}
    for label, model in ((label, _rebuilt(job, settings)) for label, settings in others.items()):
        if [prior.distribution for prior in model.priors] != [prior.distribution for prior in job.model.priors]:
            variants[label] = job, model
    if len(job.compared.frame) < len(job.frame):
        variants["rows that all candidates share"] = job.compared, job.compared.model
    results = []
    for label in each(list(variants), "refit"):
        own, model = variants[label]
        fit = own.fit if model is own.model else _fit(own, model)
        results.append(Variant(label, len(own.frame), fit.failed, Answering.of(own, model).effects(fit)))
    return results
