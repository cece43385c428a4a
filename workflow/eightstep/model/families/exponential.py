"""Times whose hazard is constant."""

from eightstep.model.families.weibull import Weibull
from eightstep.model.family import Values, mean_with
from eightstep.model.links import IDENTITY


class Exponential(Weibull):
    name = "exponential"
    program = "weibull"
    parameters = (mean_with(IDENTITY),)
    maths = "Exponential(mean exp(μ))"

    def _sigma(self, at: Values) -> float:
        return 1.0


FAMILY = Exponential()
