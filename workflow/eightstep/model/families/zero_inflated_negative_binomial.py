"""Negative binomial counts, among rows that could never have one."""

from eightstep.model.families.negative_binomial import NegativeBinomial
from eightstep.model.zero_parts import ZeroInflated

FAMILY = ZeroInflated("zero_inflated_negative_binomial", NegativeBinomial(), {"few_zeros": "hurdle_negative_binomial"})
