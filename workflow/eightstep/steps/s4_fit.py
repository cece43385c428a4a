"""Step 4: the fit."""

from eightstep.engine.fitting import Fit
from eightstep.engine.fitting import fit_model as sample
from eightstep.engine.programs import program_of
from eightstep.steps.job import Job


def compile_program(job: Job) -> None:
    user = next(name for name, program in job.plan["programs"].items() if program == job.name)
    program_of(job.of(user).model).executable()


def fit_model(job: Job) -> Fit:
    return sample(job.model, job.rows, job.prepared.candidate.sampler, job.threads)
