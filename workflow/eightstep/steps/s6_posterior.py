"""Step 6: the posterior, the answers, and how they depend on priors and rows."""

from dataclasses import dataclass, field

import pandas as pd

from eightstep.answers.curves import Curve, regression_curves
from eightstep.answers.effects import Averager, Effect, effects_table, estimate_effects
from eightstep.answers.groups import group_estimates
from eightstep.arrays import Array
from eightstep.checks.data import check_extrapolation
from eightstep.checks.findings import Finding
from eightstep.checks.sensitivity import check_sensitivity
from eightstep.config import Candidate, Priors
from eightstep.data.rows import complete_rows
from eightstep.engine.fitting import Fit, fit_model
from eightstep.model.building import build_regression
from eightstep.model.regression import CENTRED_INTERCEPT, Regression
from eightstep.runtime.blocks import generator
from eightstep.runtime.files import write_csv
from eightstep.runtime.progress import each
from eightstep.steps.job import Job

MOST_HISTOGRAMS = 12
PRIOR_DRAWS = 500
MAIN_ANALYSIS = "main analysis"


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


def summarise_posterior(job: Job) -> Posterior:
    posterior = Posterior(job.fit.summary) if job.fit.failed else _examine(job)
    write_csv(job.file("summary.csv"), posterior.summary)
    write_csv(job.file("effects.csv"), effects_table(posterior.effects))
    job.file("groups.csv").unlink(missing_ok=True)
    if posterior.groups is not None:
        write_csv(job.file("groups.csv"), posterior.groups)
    return posterior


def _examine(job: Job) -> Posterior:
    model, fit, prepared = job.model, job.fit, job.prepared
    effects: list[Effect] = []
    answers: dict[str, Array] = {}
    curves, groups = [], None
    if isinstance(model, Regression):
        averager = Averager(model, job.frame, job.rows, prepared.followers, len(prepared.questions), job.threads)
        prior = model.draw_prior(
            PRIOR_DRAWS if model.is_curved else 8 * PRIOR_DRAWS, generator(fit.settings.seed, "prior effects")
        )
        effects, answers = estimate_effects(averager, prepared.questions, fit.draws, fit.settings.chains, prior)
        curves = regression_curves(
            model, job.frame, prepared.followers, prepared.focus or model.formula.fixed.columns[:1], fit.draws
        )
        groups = group_estimates(model, job.rows, fit.draws) if model.groups else None
    defaults = prepared.candidate.model_copy(update={"priors": Priors()})
    sensitivity = check_sensitivity(model, fit, answers, job.frame, lambda: _refit(job, defaults, job.frame)[1])
    contrasts = {question.name: question.beyond_data for question in prepared.questions if question.is_contrast}
    names = [name for name in fit.parameters if name != CENTRED_INTERCEPT]
    shown = names if len(names) <= MOST_HISTOGRAMS else names[: MOST_HISTOGRAMS - 3] + names[-3:]
    return Posterior(
        fit.summary,
        {name: fit.parameters[name].ravel() for name in shown},
        effects,
        curves,
        groups,
        sensitivity.table,
        sensitivity.findings + ([check_extrapolation(contrasts)] if contrasts else []),
    )


def _refit(job: Job, candidate: Candidate, frame: pd.DataFrame) -> tuple[Regression, Fit]:
    model = build_regression(candidate, frame, job.config.data)
    return model, fit_model(model, model.rows(frame), candidate.sampler, job.threads)


@dataclass(frozen=True)
class Variant:
    label: str
    rows: int
    failed: bool
    effects: list[Effect]


def refit_alternatives(job: Job) -> list[Variant]:
    if not isinstance(job.model, Regression):
        return []
    candidate, questions = job.prepared.candidate, job.prepared.questions
    variants = {MAIN_ANALYSIS: (candidate, job.frame)}
    variants |= {
        f"priors: {label}": (candidate.with_priors(priors), job.frame)
        for label, priors in job.config.prior_alternatives.items()
    }
    if any(prior.key for prior in job.model.priors):
        variants["default priors"] = candidate.model_copy(update={"priors": Priors()}), job.frame
    all_rows = job.shared("all_rows")
    if all_rows is not None and len(own := complete_rows(all_rows[job.model.columns])) > len(job.frame):
        variants["own complete rows"] = candidate, own
    results = []
    for label in each(list(variants), "refit"):
        settings, frame = variants[label]
        model, fit = (job.model, job.fit) if label == MAIN_ANALYSIS else _refit(job, settings, frame)
        averager = Averager(model, frame, model.rows(frame), job.prepared.followers, len(questions), job.threads)
        effects = [] if fit.failed else estimate_effects(averager, questions, fit.draws, fit.settings.chains)[0]
        results.append(Variant(label, len(frame), fit.failed, effects))
    return results
