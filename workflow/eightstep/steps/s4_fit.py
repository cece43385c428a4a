"""Step 4: the fit."""

from itertools import chain

from eightstep.engine.fitting import Fit
from eightstep.engine.fitting import fit_model as sample
from eightstep.engine.pooling import Batch, pooled_fit
from eightstep.imputation.fitting import fitted_batch
from eightstep.steps.job import Job


def compile_program(job: Job) -> None:
    job.read("program").executable()


def fit_imputations(job: Job) -> Batch:
    completions = job.result("impute_tables")
    return fitted_batch(job.model, job.frame, job.read("gaps"), job.batch, completions, job.sampler, job.threads)


def fit_model(job: Job) -> Fit:
    if job.gaps:
        return pooled_fit(job.results("fit_imputations"), [*chain(*job.results("impute_tables"))])
    return sample(job.model, job.rows, job.sampler, job.threads)


def fit_complete(job: Job) -> Fit:
    return sample(job.model, job.rows, job.sampler, job.threads, ~job.read("complete").rows)
