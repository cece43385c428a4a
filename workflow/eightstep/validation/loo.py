"""Leave-one-out predictions of every row, with exact refits where importance sampling is unreliable."""

from dataclasses import dataclass, replace

import numpy as np

from eightstep.arrays import INTERVAL, Array
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.runtime.blocks import in_blocks
from eightstep.runtime.progress import each
from eightstep.validation.holdout import HeldOut, hold_out
from eightstep.validation.psis import k_limit, smooth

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
    def coverage(self) -> float:
        """Of the 95% intervals, ends included. Those of counts are whole numbers, and so hold more than they claim."""
        return float(np.mean((self.pit_high >= INTERVAL[0]) & (self.pit_low <= INTERVAL[1])))

    @property
    def unreliable(self) -> int:
        return len(self.high_k) - self.refitted


def leave_one_out(model: Model, rows: Rows, fit: Fit, threads: int = 1) -> Scores:
    count = len(fit.draws)
    # A row that barely moves the posterior gets its PIT and mean from fewer draws. The elpd always uses all.
    fewer = evenly(count, count if model.family.is_simulated else max(200, 1_000_000 // len(rows)))
    few_draws = fit.draws.take(fewer)

    def expectations(block: Rows, draws: Draws, cap: Array) -> Array:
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
    if len(scores.high_k) > MOST_REFITS or not model.can_hold_out:
        return scores
    elpd, low, high, mean = (values.copy() for values in (scores.elpd, scores.pit_low, scores.pit_high, scores.mean))
    refitted = 0
    for row in each(list(scores.high_k), "exact refit"):
        if isinstance(exact := hold_out(model, rows, [np.array([row])], sampler, threads), HeldOut):
            elpd[row], low[row], high[row], mean[row] = (
                exact.elpd[0],
                exact.pit_low[0],
                exact.pit_high[0],
                exact.mean[0],
            )
            refitted += 1
    return replace(scores, elpd=elpd, pit_low=low, pit_high=high, mean=mean, refitted=refitted)
