"""Step 3: data simulated from the priors, and fits to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.curves import curve_predictors, grid_rows
from eightstep.answers.incidence import risks_of_rows
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.checks.calibration import simulate_ranks as ranks_of
from eightstep.checks.findings import Finding
from eightstep.checks.prior_predictive import SIMULATIONS, Statistic, check_prior_predictive, prior_statistics
from eightstep.checks.recovery import Recovery, recover
from eightstep.model.building import rebuilt
from eightstep.model.rows import evenly
from eightstep.runtime.blocks import generator
from eightstep.steps.job import Job
from eightstep.tasks.outline import CALIBRATION_BATCH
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
    models, x = {CHOSEN: job.model}, list[Any]()
    for label, priors in job.read("alternatives").items() if job.model.priors else ():
        models[label] = rebuilt(job.model, job.read("candidate").with_priors(priors), job.frame, job.blueprint)
    predictor = next(iter(curve_predictors(job.scenarios, job.asked.focus)), None)
    statistics, curves = {}, {}
    for label, whole in models.items():
        rng = generator(job.sampler.seed, "prior")
        model, rows = whole.part(job.rows if whole is job.model else whole.rows(job.frame), MOST_ROWS)
        if prior := sample_prior(model, rows, job.sampler, rng, SIMULATIONS):
            statistics[label] = prior_statistics(model, rows, prior.draws, rng)
        if prior and (horizon := job.asked.horizon):
            x = list(np.linspace(horizon.start, horizon.end, 60))
            people = rows[rows.firsts()[evenly(len(rows.firsts()), 40)]]
            risks = risks_of_rows(model, people, prior.draws.thinned(CURVES), np.array(x), np.arange(1, len(x)))
            curves[label] = np.pad(risks.mean(axis=1), ((1, 0), (0, 0)))
        elif prior and predictor:
            x, grid = grid_rows(Scenarios(model, job.variables, job.blueprint), predictor, {})
            if grid is not None:
                own = model.predictive(grid, prior.draws.thinned(CURVES))
                curves[label] = own.response() if model.response.is_amount else next(own.probabilities())
    written = {
        label: {prior.parameter: str(prior.distribution) for prior in model.priors}
        for label, model in models.items()
        if model.priors
    }
    prior_sets = pd.DataFrame(written).reset_index(names="parameter", allow_duplicates=True)
    findings = [check_prior_predictive(job.model, statistics[CHOSEN])] if statistics else []
    return PriorCheck(statistics, curves, predictor, x, prior_sets, findings)


def recover_parameters(job: Job) -> Recovery:
    return recover(job.model, job.rows, job.sampler, job.threads)


def simulate_ranks(job: Job) -> pd.DataFrame:
    return ranks_of(job.model, job.rows, job.sampler, CALIBRATION_BATCH, job.batch)
