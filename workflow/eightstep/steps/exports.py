"""Files that are written from a fit. They are jobs of their own, so that a deleted one costs no refit."""

import numpy as np

from eightstep.engine.netcdf import write_posterior
from eightstep.errors import UserError
from eightstep.limits import MAX_EXPORTED_VALUES
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.steps.job import Job


def store_posterior(job: Job) -> None:
    write_posterior(job.file("posterior.nc"), job.model, job.fit)


def export_draws(job: Job) -> None:
    """With what ArviZ needs for `loo` and for its predictive plots."""
    rows, fit = job.rows, job.fit
    if len(rows) * len(fit.draws) > MAX_EXPORTED_VALUES:
        raise UserError(
            f"{len(rows):,} rows × {len(fit.draws):,} draws are over the limit of {MAX_EXPORTED_VALUES:,} values for "
            "the target `arviz`. Lower sampler.draws, or use posterior.nc and comparison.csv."
        )
    log_likelihood, replicates = np.empty((2, len(fit.draws), len(rows)))

    def fill(part: slice) -> None:
        predictive = job.model.predictive(rows[part], fit.draws)
        log_likelihood[:, part] = predictive.log_density().T
        replicates[:, part] = predictive.simulate(generator(fit.settings.seed, "export", part.start)).T

    in_blocks(fill, len(rows), len(fit.draws), job.threads)
    by_row = {"log_likelihood": log_likelihood, "posterior_predictive": replicates, "observed_data": rows.y}
    write_posterior(job.file("arviz.nc"), job.model, fit, by_row)
