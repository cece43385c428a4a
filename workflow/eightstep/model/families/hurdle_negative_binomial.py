"""Whether there is any count, and then negative binomial counts above 0."""

from eightstep.model.families.negative_binomial import NegativeBinomial
from eightstep.model.zero_parts import CountHurdle

FAMILY = CountHurdle("hurdle_negative_binomial", NegativeBinomial())
