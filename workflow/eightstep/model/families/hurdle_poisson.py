"""Whether there is any count, and then Poisson counts above 0."""

from eightstep.model.families.poisson import Poisson
from eightstep.model.zero_parts import CountHurdle

FAMILY = CountHurdle(
    "hurdle_poisson", Poisson(), dict.fromkeys(["skew", "tails", "dispersion"], "hurdle_negative_binomial")
)
