"""Leave-one-out predictions of every row, with exact refits where importance sampling is unreliable."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.checks.findings import Finding
from eightstep.checks.holdout import can_hold_out, hold_out
from eightstep.checks.psis import k_limit, smooth
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit
from eightstep.model.candidate import Model
from eightstep.model.rows import Rows, evenly
from eightstep.runtime.blocks import in_blocks
from eightstep.runtime.progress import each
from eightstep.wording import counted

MOST_REFITS = 10


@dataclass(frozen=True)
class Scores:
    """One value per row. The PIT has two bounds, which differ for a discrete outcome."""

    elpd: Array
    lppd: Array
    p_waic: Array
    pareto_k: Array
    pit_low: Array
    pit_high: Array
    mean: Array
    k_limit: float
    refitted: int = 0

    @property
    def high_k(self) -> Array:
        return np.flatnonzero(self.pareto_k > self.k_limit)

    @property
    def unreliable(self) -> int:
        return len(self.high_k) - self.refitted


def leave_one_out(model: Model, rows: Rows, fit: Fit, threads: int = 1) -> Scores:
    count = len(fit.draws)
    # A row that barely moves the posterior gets its PIT and mean from fewer draws. The elpd always uses all.
    fewer = evenly(count, max(200, 1_000_000 // len(rows)) if not hasattr(fit.draws, "y_rep") else count)
    few_draws = fit.draws[fewer]

    def expectations(block: Rows, draws: Any, cap: Array) -> Array:
        predictive = model.predictive(block, draws)
        log_weights = np.minimum(-predictive.log_density(), cap[:, None])
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        totals = [np.einsum("ij,ij->i", weights, values) for values in (*predictive.cdf_bounds(), predictive.mean())]
        return np.array(totals) / weights.sum(axis=1)

    def score(part: slice) -> Array:
        block = rows[part]
        terms = smooth(model.predictive(block, fit.draws).log_density())
        expected = expectations(block, few_draws, terms.log_weight_cap)
        if len(few_draws) < count and (influential := terms.p_waic > 0.05).any():
            expected[:, influential] = expectations(block[influential], fit.draws, terms.log_weight_cap[influential])
        return np.vstack([terms.elpd, terms.lppd, terms.p_waic, terms.pareto_k, expected])

    elpd, lppd, p_waic, k, low, high, mean = np.hstack(in_blocks(score, len(rows), count, threads))
    return Scores(elpd, lppd, p_waic, k, low.clip(0, 1), high.clip(0, 1), mean, k_limit(count))


def with_refits(scores: Scores, model: Model, rows: Rows, sampler: Sampler, threads: int = 1) -> Scores:
    if len(scores.high_k) > MOST_REFITS or not can_hold_out(model):
        return scores
    elpd, low, high, mean = (values.copy() for values in (scores.elpd, scores.pit_low, scores.pit_high, scores.mean))
    refitted = 0
    for row in each(list(scores.high_k), "exact refit"):
        if exact := hold_out(model, rows, [np.array([row])], sampler, threads):
            elpd[row], low[row], high[row], mean[row] = (
                exact.elpd[0],
                exact.pit_low[0],
                exact.pit_high[0],
                exact.mean[0],
            )
            refitted += 1
    return replace(scores, elpd=elpd, pit_low=low, pit_high=high, mean=mean, refitted=refitted)


def check_pareto_k(scores: Scores, cross_validated: bool, can_refit: bool) -> Finding:
    limit, high = f"{scores.k_limit:.2g}", counted(len(scores.high_k), "row")
    if not len(scores.high_k):
        return Finding(
            8, "pareto_k", "pass", f"Every Pareto k is below {limit}; the largest is {scores.pareto_k.max():.2f}."
        )
    if not scores.unreliable:
        return Finding(8, "pareto_k", "pass", f"Pareto k was over {limit} for {high}, which exact refits then scored.")
    if cross_validated:
        return Finding(
            8, "pareto_k", "pass", f"Pareto k is over {limit} for {high}, so K-fold cross-validation ranks the models."
        )
    return Finding(
        8,
        "pareto_k",
        "warn",
        f"Pareto k is over {limit} for {high} that could not be refitted, so this model's LOO score is too optimistic.",
        "Simplify the model, or raise `sampler.draws`." if can_refit else "Declare `held_out` in the Stan program.",
    )
