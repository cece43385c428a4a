"""Simulation-based calibration (Talts and others 2018): true values must rank uniformly among posterior draws."""

import numpy as np
import pandas as pd

from eightstep.checks.evidence import Numbers, Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.config import Sampler
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly
from eightstep.runtime.blocks import generator
from eightstep.runtime.progress import each
from eightstep.validation.simulation import MOST_ROWS, Simulated, fit_simulated, sample_prior, simulate_tables
from eightstep.validation.uniformity import Uniformity
from eightstep.wording import joined

RANKED_DRAWS = 99
FALSE_ALARM_RATE = 0.01
_MOST_ROUNDS = 50
_DRAWS_PER_CHAIN = 250
"""A fit whose effective sample is too small for the ranked draws fails, and is tried again with more."""


def simulate_ranks(model: Model, rows: Rows, sampler: Sampler, count: int, batch: int = 0) -> pd.DataFrame:
    """A row of ranks in (0, 1) per simulation. A fit that fails is ranked too: dropping it would hide faults."""
    rng = generator(sampler.seed, "calibration", batch)
    model, rows = model.part(rows, MOST_ROWS)
    tables: list[Simulated] = []
    for _ in range(_MOST_ROUNDS):
        prior = sample_prior(model, rows, sampler, rng, count) if len(tables) < count else None
        if prior is None:
            break
        tables += simulate_tables(model, rows, prior, rng)
    ranks = []
    for table in each(tables[:count], "simulation"):
        fit = fit_simulated(model, table, sampler, rng, _DRAWS_PER_CHAIN)
        draws = fit.parameters | {"log-likelihood": fit.statistics["log_likelihood"]}
        truth = table.truth | ({"log-likelihood": table.log_likelihood} if np.isfinite(table.log_likelihood) else {})
        kept = evenly(len(fit.draws), RANKED_DRAWS)
        below = {
            name: (draws[name].ravel()[kept] < value).sum() for name, value in truth.items() if np.ptp(draws[name]) > 0
        }
        ranks.append({name: (number + 0.5) / (RANKED_DRAWS + 1) for name, number in below.items()})
    return pd.DataFrame(ranks)


def judge_ranks(ranks: pd.DataFrame, wanted: int) -> tuple[dict[str, Uniformity], Finding]:
    if len(ranks) < wanted / 2:
        return {}, Finding(
            3,
            "calibration",
            "warn",
            f"Only {len(ranks)} of {wanted} tables could be simulated from the priors, too few to judge.",
            "Tighten the priors until step 3 shows plausible outcomes. "
            "A Stan program of your own must declare `held_out`.",
            Numbers.of(
                "simulations", "The simulated tables.", ["wanted", "not too extreme to fit"], [(wanted, len(ranks))]
            ),
        )
    curves = {
        str(name): Uniformity.of(ranks[name].dropna().to_numpy(), FALSE_ALARM_RATE / ranks.shape[1]) for name in ranks
    }
    faulty = [name for name, curve in curves.items() if curve.outside]
    return curves, verdict(
        3,
        "calibration",
        bool(faulty),
        f"Over {len(ranks)} simulations, the ranks of all {len(curves)} quantities are within chance of uniform.",
        f"Over {len(ranks)} simulations, the ranks of {joined(faulty)} are not uniform: "
        "the fit and the simulation disagree.",
        "Do not trust this model's intervals. In a Stan program of your own, "
        "check that `y_rep` follows the model block.",
        Shown("ranks", 3),
    )
