"""Summaries of draws, and whether the chains can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from eightstep.arrays import INTERVAL, Array

type Status = Literal["pass", "warn", "fail"]

R_HAT_LIMITS = (1.01, 1.05)
ESS_LIMITS = (400, 100)
DIVERGENT_SHARE_LIMITS = (0, 0.01)
"""Each pair is the limit for a warning, then that for a failure."""
GROSS_DISAGREEMENT = 0.5
"""The variance between the chains of one imputation, over that within them."""


def _standardised(values: Array) -> tuple[Array, Array]:
    """ArviZ takes draws that span less than 1e-15 for constants."""
    is_constant = np.ptp(values, axis=(-2, -1), keepdims=True) == 0  # Rounding can give one an sd of 1e-14.
    sd = np.where(is_constant, 0, values.std(axis=(-2, -1), keepdims=True, ddof=1))
    return (values - values.mean(axis=(-2, -1), keepdims=True)) / np.where(sd > 0, sd, 1), sd[..., 0, 0]


def _by_imputation(values: Array, imputations: int) -> Array:
    """From chains × draws to chains × imputations × draws."""
    return values.reshape(*values.shape[:-1], imputations, -1)


def within_imputations(values: Array, imputations: int) -> Array:
    """Chains × draws, with each imputation's draws moved to the middle of all. What then differs is the sampler's."""
    if imputations == 1:
        return values
    parts = _by_imputation(values, imputations)
    middles = np.median(parts, axis=(-3, -1), keepdims=True)
    return (parts - middles + middles.mean(axis=-2, keepdims=True)).reshape(values.shape)


def monte_carlo_error(values: Array, imputations: int = 1) -> Array:
    """Of the mean of chains × draws. Other imputations would give another mean too."""
    standard, sd = _standardised(within_imputations(values, imputations))
    error = array_stats.mcse(standard) * sd
    if imputations == 1:
        return error
    means = _by_imputation(values, imputations).mean(axis=(-3, -1))
    return np.fmax(error, means.std(axis=-1, ddof=1) / np.sqrt(imputations))


def missing_information(values: Array, imputations: int) -> float:
    """The share of the variance of chains × draws that lies between imputations, less what the chains' noise adds."""
    means = _by_imputation(values, imputations).mean(axis=-1)
    between = means.mean(axis=0).var(ddof=1) - means.var(axis=0, ddof=1).mean() / len(means)
    return float(np.clip(between / values.var(), 0, 1)) if np.ptp(values) else 0.0


def _r_hat(standard: Array, imputations: int) -> Array:
    """Chains that disagree within every imputation would cancel out over all. Each is so short that its own R-hat
    is noise, unless it is gross."""
    found = array_stats.rhat(standard)
    if imputations == 1:
        return found
    parts = _by_imputation(standard, imputations)
    apart = parts.mean(axis=-1).var(axis=-2, ddof=1).mean(axis=-1) / parts.var(axis=-1, ddof=1).mean(axis=(-2, -1))
    return np.where(apart > GROSS_DISAGREEMENT, np.fmax(found, np.sqrt(1 + apart)), found)


def summarise(parameters: Mapping[str, Array], imputations: int = 1) -> pd.DataFrame:
    values = np.array(list(parameters.values()))
    standard, sd = _standardised(within_imputations(values, imputations))[0], _standardised(values)[1]
    low, median, high = np.quantile(values, [INTERVAL[0], 0.5, INTERVAL[1]], axis=(1, 2))
    with np.errstate(all="ignore"):
        return pd.DataFrame(
            {
                "parameter": list(parameters),
                "mean": values.mean(axis=(1, 2)),
                "mcse_mean": monte_carlo_error(values, imputations),
                "sd": sd,
                "q2.5": low,
                "q50": median,
                "q97.5": high,
                "ess_bulk": array_stats.ess(standard),
                "ess_tail": array_stats.ess(standard, method="tail", prob=(0.05, 0.95)),
                "r_hat": _r_hat(standard, imputations),
            }
        )


@dataclass(frozen=True)
class Worst:
    value: float
    parameter: str


@dataclass(frozen=True)
class Convergence:
    r_hat: Worst
    ess_bulk: Worst
    ess_tail: Worst
    divergent: int
    at_max_depth: int
    lowest_bfmi: float
    draws: int

    @classmethod
    def of(cls, summary: pd.DataFrame, statistics: Mapping[str, Array], max_treedepth: int) -> Convergence:
        # Constants, such as a correlation matrix's diagonal, say nothing; if all is constant, nothing moved.
        table = summary[summary["sd"] != 0] if (summary["sd"] != 0).any() else summary.assign(r_hat=np.inf)
        table = table.set_index("parameter")
        # An indicator that is mostly on one side has no tail to diagnose. Stuck chains show in R-hat, as infinite.
        r_hat, bulk, tail = (
            table[name].dropna() if table[name].notna().any() else table[name].fillna(worst)
            for name, worst in {"r_hat": np.inf, "ess_bulk": 0, "ess_tail": 0}.items()
        )
        return cls(
            Worst(r_hat.max(), str(r_hat.idxmax())),
            Worst(bulk.min(), str(bulk.idxmin())),
            Worst(tail.min(), str(tail.idxmin())),
            int(statistics["diverging"].sum()),
            int((statistics["tree_depth"] >= max_treedepth).sum()),
            float(array_stats.bfmi(statistics["energy"]).min()),
            statistics["energy"].size,
        )

    def scaled(self, factor: float) -> Convergence:
        """What so many times the draws would give, if they are sound."""
        r_hat = replace(self.r_hat, value=1 + (self.r_hat.value - 1) / factor)
        bulk, tail = (replace(own, value=own.value * factor) for own in (self.ess_bulk, self.ess_tail))
        return replace(self, r_hat=r_hat, ess_bulk=bulk, ess_tail=tail)

    @property
    def verdicts(self) -> dict[str, Status]:
        return {
            "r_hat": _graded([self.r_hat.value > limit for limit in R_HAT_LIMITS]),
            "ess_bulk": _graded([self.ess_bulk.value < limit for limit in ESS_LIMITS]),
            "ess_tail": _graded([self.ess_tail.value < limit for limit in ESS_LIMITS]),
            "divergences": _graded([self.divergent / self.draws > limit for limit in DIVERGENT_SHARE_LIMITS]),
        }

    @property
    def status(self) -> Status:
        return _graded([level in self.verdicts.values() for level in ("warn", "fail")])


def _graded(past_limits: list[bool]) -> Status:
    return "fail" if past_limits[1] else "warn" if past_limits[0] else "pass"
