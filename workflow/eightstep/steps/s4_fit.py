"""Step 4: the fit."""

from eightstep.engine.fitting import Fit
from eightstep.engine.fitting import fit_model as sample
from eightstep.steps.job import Job


def compile_program(job: Job) -> None:
    job.read("program").executable()


def fit_model(job: Job) -> Fit:
    return sample(job.model, job.rows, job.sampler, job.threads)
