"""Files that are written from a fit. They are jobs of their own, so that a deleted one costs no refit."""

from eightstep.engine.netcdf import write_posterior
from eightstep.steps.job import Job


def store_posterior(job: Job) -> None:
    write_posterior(job.file("posterior.nc"), job.model, job.fit)
