"""Poisson counts, among rows that could never have one."""

from eightstep.model.families.poisson import Poisson
from eightstep.model.zero_parts import ZeroInflated

FAMILY = ZeroInflated(
    "zero_inflated_poisson",
    Poisson(),
    dict.fromkeys(["skew", "tails", "dispersion"], "zero_inflated_negative_binomial") | {"few_zeros": "hurdle_poisson"},
)
