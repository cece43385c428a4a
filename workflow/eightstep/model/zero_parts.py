"""Families in which a second linear predictor gives the log odds of a zero, and another family gives the rest."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.poisson import Counts
from eightstep.model.family import COUNT, MU, ZERO, Family, Information, Support, Values, tallied
from eightstep.model.links import LOGIT, NormalNoise, bounded_exp, floored_log, softplus


class TwoParts(Family):
    is_joint = True
    effect_scales = ("ratio", "difference")

    def __init__(self, name: str, rest: Family, remedies: Mapping[str, str] | None = None) -> None:
        self.name, self.rest, self.remedies = name, rest, remedies or {}
        self.parameters, self.ratio_name = (*rest.parameters, ZERO), rest.ratio_name
        self.maths = f"0 with probability π, and otherwise {rest.maths}"

    def mean_of_rest(self, at: Values, variance: Any) -> Array:
        return self.rest.mean(at, variance)

    def simulate_rest(self, rng: np.random.Generator, at: Values) -> Array:
        return self.rest.simulate(rng, at)

    def zero_probability(self, at: Values) -> Array:
        return LOGIT.mean(at.linear[ZERO.name], at.unseen.get(ZERO.name, 0.0))

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        rest = LOGIT.mean(-at.linear[ZERO.name], at.unseen.get(ZERO.name, 0.0))
        return rest * self.mean_of_rest(at, variance)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return np.where(rng.random(at.eta.shape) < at[ZERO.name], 0.0, self.simulate_rest(rng, at))

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        return self.rest.typical(y[y > 0], offset[y > 0], trials[y > 0]) if y.any() else 0.0

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        zeros, others = np.flatnonzero(y == 0), np.flatnonzero(y > 0)
        return {"N_zeros": len(zeros), "zeros": zeros + 1, "others": others + 1, "y": y[others], "shape_at": 0}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        slopes, information = self.joint_derivatives(y, at)
        if name not in slopes:
            return super().derivatives(y, at, name)
        return slopes[name], next(own for first, second, own in information if first == second == name)


class _OfCounts(TwoParts):
    rest: Counts
    program = "zero_counts"
    support = COUNT
    discrete = True

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return super().stan_data(y, known) | tallied(y[y > 0]) | {"is_hurdle": int(isinstance(self, CountHurdle))}


class ZeroInflated(_OfCounts):
    zero_part = "structural zero"

    def log_density(self, y: Array, at: Values) -> Array:
        counted, logit = self.rest.log_density(y, at), at.linear[ZERO.name]
        return np.where(y == 0, logit + softplus(counted - logit), counted) - softplus(logit)

    def cdf(self, y: Array, at: Values) -> Array:
        return at[ZERO.name] + (1 - at[ZERO.name]) * self.rest.cdf(y, at)

    def joint_derivatives(self, y: Array, at: Values) -> tuple[Mapping[str, Array], Information]:
        """The information is what it would be if each zero's kind were known, less the doubt about that kind."""
        zero, (slope, information) = at[ZERO.name], self.rest.derivatives(y, at, MU)
        structural = LOGIT.inverse(at.linear[ZERO.name] - self.rest.log_none(at.eta, at))
        doubt, at_zero = zero * (1 - structural), self.rest.derivatives(0 * y, at, MU)[0]
        slopes = {MU: slope * (1 - structural * (y == 0)), ZERO.name: structural * (y == 0) - zero}
        return slopes, [
            (MU, MU, np.maximum((1 - zero) * information - doubt * at_zero**2, 0)),
            (MU, ZERO.name, doubt * at_zero),
            (ZERO.name, ZERO.name, np.maximum(zero * (1 - zero) - doubt, 0)),
        ]


class _Hurdle(TwoParts):
    """Its zero part gives all the zeros."""

    zero_part = "zero"

    @abstractmethod
    def log_density_above(self, y: Array, at: Values) -> Array: ...

    @abstractmethod
    def cdf_above(self, y: Array, at: Values) -> Array: ...

    @abstractmethod
    def derivatives_above(self, y: Array, at: Values) -> tuple[Array, Any]: ...

    def log_density(self, y: Array, at: Values) -> Array:
        logit = at.linear[ZERO.name]
        return np.where(y == 0, logit, self.log_density_above(np.where(y == 0, 1, y), at)) - softplus(logit)

    def cdf(self, y: Array, at: Values) -> Array:
        return at[ZERO.name] + (1 - at[ZERO.name]) * (y > 0) * self.cdf_above(np.where(y == 0, 1, y), at)

    def sides(self, y: Array, trials: Array) -> Array:
        return np.where(y == 0, np.nan, -1.0 * (y == 1) * self.discrete)

    def joint_derivatives(self, y: Array, at: Values) -> tuple[Mapping[str, Array], Information]:
        zero, (slope, information) = at[ZERO.name], self.derivatives_above(np.where(y == 0, 1, y), at)
        slopes = {MU: slope * (y > 0), ZERO.name: (y == 0) - zero}
        return slopes, [(MU, MU, information * (y > 0)), (ZERO.name, ZERO.name, zero * (1 - zero))]


class CountHurdle(_OfCounts, _Hurdle):
    def __init__(self, name: str, rest: Counts, remedies: Mapping[str, str] | None = None) -> None:
        super().__init__(name, rest, remedies)
        self.maths += " without its zeros"

    def _some(self, eta: Array, at: Values) -> Array:
        """The counts' own probability of more than 0."""
        return np.maximum(-np.expm1(self.rest.log_none(eta, at)), 1e-300)

    def log_density_above(self, y: Array, at: Values) -> Array:
        return self.rest.log_density(y, at) - floored_log(self._some(at.eta, at))

    def cdf_above(self, y: Array, at: Values) -> Array:
        return (1 - (1 - self.rest.cdf(y, at)) / self._some(at.eta, at)).clip(0, 1)

    def mean_of_rest(self, at: Values, variance: Any) -> Array:
        def added_by_hurdle(eta: Array) -> Array:
            return bounded_exp(eta) * (1 / self._some(eta, at) - 1)

        return self.rest.mean(at, variance) + NormalNoise(variance, at.eta.shape, 2.5).mean(added_by_hurdle, at.eta)

    def simulate_rest(self, rng: np.random.Generator, at: Values) -> Array:
        return self.rest.simulate_above_zero(rng, at)

    def derivatives_above(self, y: Array, at: Values) -> tuple[Array, Any]:
        (slope, information), at_zero = self.rest.derivatives(y, at, MU), self.rest.derivatives(0 * y, at, MU)[0]
        some = self._some(at.eta, at)
        shift = at_zero * (1 - some) / some
        return slope + shift, np.maximum((information - shift * at_zero) / some, 0)


class AmountHurdle(_Hurdle):
    program = "zero_amounts"
    support = Support("0 or more", lambda y, trials: y >= 0)

    def log_density_above(self, y: Array, at: Values) -> Array:
        return self.rest.log_density(y, at)

    def cdf_above(self, y: Array, at: Values) -> Array:
        return self.rest.cdf(y, at)

    def cdf_bounds(self, y: Array, at: Values) -> tuple[Array, Array]:
        return (upper := self.cdf(y, at)) * (y > 0), upper

    def derivatives_above(self, y: Array, at: Values) -> tuple[Array, Any]:
        return self.rest.derivatives(y, at, MU)

    def keeps_digits(self, y: Array) -> bool:
        return super().keeps_digits(y[y != 0])
