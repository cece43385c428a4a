"""Files that are written from a fit. They are jobs of their own, so that a deleted one costs no refit."""

import numpy as np

from eightstep.engine.netcdf import write_posterior
from eightstep.errors import UserError
from eightstep.limits import MAX_EXPORTED_VALUES
from eightstep.model.rows import members_of
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.steps.job import Job
from eightstep.validation.blind import row_log_densities
from eightstep.validation.loo import person_log_densities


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
    if job.model.is_censored or job.model.visits:
        _export_by_person(job)
        return
    (log_likelihood, replicates), blind = np.empty((2, len(fit.draws), len(rows))), job.blind

    def fill(part: slice) -> None:
        predictive = job.model.predictive(rows[part], fit.draws)
        log_likelihood[:, part] = row_log_densities(job.model, rows[part], fit.draws, blind).T
        replicates[:, part] = predictive.simulate(generator(fit.settings.seed, "export", part.start)).T

    in_blocks(fill, len(rows), len(fit.draws), job.threads)
    by_row = {"log_likelihood": log_likelihood, "posterior_predictive": replicates, "observed_data": rows.y}
    write_posterior(job.file("arviz.nc"), job.model, fit, by_row)


def _export_by_person(job: Job) -> None:
    """Without replicates, which ArviZ would set beside the data as if none were censored, or had dropped out."""
    model, rows, draws = job.model, job.rows, job.fit.draws
    people, width = members_of(rows.persons), len(draws) * (job.blind.versions if job.blind else 1)
    parts = in_blocks(
        lambda part: person_log_densities(model, rows, draws, people[part], job.blind), len(people), width, job.threads
    )
    by_person = {"log_likelihood": np.vstack(parts).T, "observed_data": rows.y[rows.firsts(last=True)]}
    write_posterior(job.file("arviz.nc"), model, job.fit, by_person)
