"""Whether there is any amount, and then a gamma distribution of it."""

from eightstep.model.families.gamma import Gamma
from eightstep.model.zero_parts import AmountHurdle

FAMILY = AmountHurdle("hurdle_gamma", Gamma(), dict.fromkeys(["skew", "tails"], "hurdle_lognormal"))
