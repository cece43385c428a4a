"""Does a fit to data simulated from known parameters find them again?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.checks.evidence import Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.sampling import convergence_numbers
from eightstep.config import Sampler
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.runtime.blocks import generator
from eightstep.validation.simulation import MOST_ROWS, Simulated, fit_simulated, sample_prior, simulate_tables


@dataclass(frozen=True)
class Recovery:
    table: pd.DataFrame | None
    """The summary of the fit, with each parameter's `truth`."""
    findings: list[Finding]


def _simulate(model: Model, rows: Rows, sampler: Sampler, rng: np.random.Generator) -> Simulated | None:
    # Wide priors on a log link give absurd tables, so known values then come from nearer their middles.
    widest = max(model.widths.values(), default=1) * (
        3 if model.is_censored or model.family.is_joint or model.smooths else 1
    )
    for narrowing in 0.5 ** np.arange(12) / widest if model.priors else [1.0]:
        prior = sample_prior(model, rows, sampler, rng, 4, narrowing)
        if prior and (tables := simulate_tables(model, rows, prior, rng)):
            return tables[0]
    return None


def recover(model: Model, rows: Rows, sampler: Sampler, threads: int = 1) -> Recovery:
    rng = generator(sampler.seed, "recovery")
    model, rows = model.part(rows, MOST_ROWS)
    simulated = _simulate(model, rows, sampler, rng)
    if simulated is None:
        return Recovery(None, [])
    fit = fit_simulated(model, simulated, sampler, rng, draws=500, threads=threads)
    table = fit.summary[fit.summary["parameter"].isin(list(simulated.truth)) & (fit.summary["sd"] > 0)]
    table = table.assign(truth=table["parameter"].map(simulated.truth))
    values = np.array([np.append(fit.parameters[name], simulated.truth[name]) for name in table["parameter"]])
    # If all is well, the truth is one more posterior draw, and so rarely the farthest of them from the rest.
    standard = (
        (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
        if len(table)
        else np.zeros((1, 2))
    )
    distances = (standard**2).sum(axis=0)
    inside = int(table["truth"].between(table["q2.5"], table["q97.5"]).sum())
    tally = f"{inside} of {len(table)} known values lie in their 95% intervals"
    fault = "did not converge" if fit.failed else f"missed the known parameters by more than chance explains ({tally})"
    finding = verdict(
        3,
        "recovery",
        fit.failed or distances[-1] > distances[:-1].max(),
        f"A fit to {len(rows):,} simulated rows recovered the known parameters: {tally}, "
        "and jointly they are a typical posterior draw.",
        f"A fit to data simulated from this model {fault}.",
        "Run the target `calibration`. If it warns too, tighten very wide priors; in a Stan program of your own, "
        "check that `y_rep` follows the model block.",
        convergence_numbers(fit.convergence, "That fit") if fit.failed else Shown("recovery", 3),
    )
    return Recovery(table, [finding])
