"""Step 3: data simulated from the priors, and fits to them."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from eightstep.answers.curves import curve_predictors, grid_rows
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.checks.calibration import simulate_ranks as ranks_of
from eightstep.checks.findings import Finding
from eightstep.checks.prior_predictive import SIMULATIONS, Statistic, check_prior_predictive, prior_statistics
from eightstep.checks.recovery import Recovery, recover
from eightstep.model.building import build_regression
from eightstep.runtime.blocks import generator
from eightstep.runtime.resources import calibration_batches
from eightstep.steps.job import Job
from eightstep.validation.simulation import MOST_ROWS, sample_prior

CHOSEN = "chosen priors"
CURVES = 40


@dataclass(frozen=True)
class PriorCheck:
    """Both maps are keyed by the name of a set of priors."""

    statistics: dict[str, dict[str, Statistic]]
    curves: dict[str, Array]
    predictor: str | None
    x: list[Any]
    prior_sets: pd.DataFrame
    findings: list[Finding]


def simulate_prior(job: Job) -> PriorCheck:
    prepared, models = job.prepared, {CHOSEN: job.model}
    x: list[Any] = []
    for label, priors in job.config.prior_alternatives.items() if job.model.priors else ():
        models[label] = build_regression(prepared.candidate.with_priors(priors), job.frame, job.model.blueprint)
    predictor = next(iter(curve_predictors(Scenarios(job.model, job.frame), prepared.asked.focus)), None)
    statistics, curves = {}, {}
    for label, whole in models.items():
        rng = generator(prepared.candidate.sampler.seed, "prior")
        model, rows = whole.part(job.rows if whole is job.model else whole.rows(job.frame), MOST_ROWS)
        if prior := sample_prior(model, rows, prepared.candidate.sampler, rng, SIMULATIONS):
            statistics[label] = prior_statistics(model, rows, prior.draws, rng)
        if prior and predictor:
            x, grid = grid_rows(Scenarios(model, job.frame), predictor, {})
            if grid is not None:
                curves[label] = model.predictive(grid, prior.draws.thinned(CURVES)).response()
    written = {
        label: {prior.parameter: str(prior.distribution) for prior in model.priors}
        for label, model in models.items()
        if model.priors
    }
    prior_sets = pd.DataFrame(written).reset_index(names="parameter", allow_duplicates=True)
    findings = [check_prior_predictive(job.model, statistics[CHOSEN])] if statistics else []
    return PriorCheck(statistics, curves, predictor, x, prior_sets, findings)


def recover_parameters(job: Job) -> Recovery:
    return recover(job.model, job.rows, job.prepared.candidate.sampler, job.threads)


def simulate_ranks(job: Job) -> pd.DataFrame:
    name, batch = job.name.split("/")
    own, count = job.of(name), calibration_batches(job.config.calibration.simulations)[int(batch)]
    return ranks_of(own.model, own.rows, own.prepared.candidate.sampler, count, int(batch))
