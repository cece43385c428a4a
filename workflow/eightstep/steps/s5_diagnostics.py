"""Step 5: the sampler's diagnostics."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.stats import rankdata

from eightstep.arrays import Array
from eightstep.checks.findings import Finding
from eightstep.checks.sampling import check_sampling
from eightstep.engine.convergence import Convergence, within_imputations
from eightstep.engine.nuts import Settings
from eightstep.model.terms.fixed import CENTRED_INTERCEPT
from eightstep.steps.job import Job

MOST_EXPLORED = 30
MOST_PLOTTED = 6


@dataclass(frozen=True)
class Diagnostics:
    """Each map is by parameter, with one row per chain. With many parameters, those that mixed worst are kept."""

    settings: Settings
    convergence: Convergence
    traces: dict[str, Array]
    rank_counts: dict[str, Array]
    autocorrelations: dict[str, Array]
    diverging: Array
    findings: list[Finding]


def diagnose_fit(job: Job) -> Diagnostics:
    fit = job.fit
    table = fit.summary[~fit.summary["parameter"].str.endswith(CENTRED_INTERCEPT) & (fit.summary["sd"] > 0)]
    explored, plotted = (
        list(table.nsmallest(most, "ess_bulk").sort_index()["parameter"]) for most in (MOST_EXPLORED, MOST_PLOTTED)
    )
    own = {name: within_imputations(fit.parameters[name], fit.settings.imputations) for name in plotted}
    ranks = {name: rankdata(own[name]).reshape(fit.settings.chains, -1) for name in plotted}
    return Diagnostics(
        fit.settings,
        fit.convergence,
        {name: fit.parameters[name] for name in explored},
        {
            name: np.array([np.histogram(chain, 20, (0.5, values.size + 0.5))[0] for chain in values])
            for name, values in ranks.items()
        },
        {name: array_stats.autocorr(own[name])[:, :21] for name in plotted},
        fit.statistics["diverging"].astype(bool),
        check_sampling(fit),
    )
