"""What a family declares. Each has a module in families/ and a program in stan/families/."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from eightstep.arrays import Array
from eightstep.model.links import IDENTITY, LOG, LOGIT, Link, Logit, floored_log

MU = "mu"
"""Every family's first parameter, which the formula predicts."""


@dataclass(frozen=True)
class Parameter:
    name: str
    link: Link
    symbol: str
    default: str = ""
    """Its prior, as a config would write it. With one, the parameter is a positive constant that terms may vary."""
    terms_key: str | None = None
    """The model's key that lists those terms."""
    is_scale: bool = False
    """Whether it has the outcome's units."""
    label: str = ""
    """In place of its name, before those of its coefficients."""

    @property
    def prefix(self) -> str:
        return "" if self.name == MU and not self.label else f"{self.label or self.name}_"


SIGMA = Parameter("sigma", LOG, "σ", "exponential(1 / outcome_sd)", "spread", is_scale=True)
BASELINE = Parameter("baseline", LOG, "f")
ZERO = Parameter("zero", LOGIT, "π", terms_key="zeros")
PHI = Parameter("phi", LOG, "φ", "lognormal(3, 2)")
SHAPE = Parameter("shape", LOG, "", "lognormal(2, 2)")


def mean_with(link: Link) -> Parameter:
    return Parameter(MU, link, "μ")


@dataclass(frozen=True)
class Support:
    description: str
    allows: Callable[[Array, Array], Any]
    """Given y and the trials."""
    advice: str = ""
    ends: tuple[float, float] = (-np.inf, np.inf)
    """A bound that lies at one of these is open."""


POSITIVE = Support("above 0", lambda y, trials: y > 0, ends=(0, np.inf))
AMOUNT = replace(
    POSITIVE, advice="For amounts of which some are exactly 0, use family: hurdle_gamma or hurdle_lognormal."
)
COUNT = Support("a whole number of 0 or more", lambda y, trials: (y >= 0) & (y == np.round(y)) & (y < 2**31))


@dataclass(frozen=True)
class Values:
    """A family's parameters in some rows. All broadcast against y, mostly as rows × draws."""

    links: Mapping[str, Link]
    linear: Mapping[str, Any]
    """Those that have linear predictors, on their links' scales."""
    plain: Mapping[str, Any]
    """The constants, and what the response knows of each row, such as its trials."""
    unseen: Mapping[str, Any] = field(default_factory=dict)
    """The variances that unseen groups add to linear predictors other than mu's."""

    _inverted: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getitem__(self, name: str) -> Any:
        if name in self.linear and name not in self._inverted:
            self._inverted[name] = self.links[name].inverse(self.linear[name])
        return self._inverted[name] if name in self.linear else self.plain[name]

    @property
    def eta(self) -> Array:
        """mu on its link's scale, from which most densities are quicker and more exact."""
        return self.linear[MU]

    def of_rows(self, chosen: Array) -> Values:
        def taken(values: Mapping[str, Any]) -> dict[str, Any]:
            by_row = (name for name, own in values.items() if getattr(own, "ndim", 0) == self.eta.ndim)
            return {**values, **{name: values[name][chosen] for name in by_row}}

        return self if chosen.all() else Values(self.links, taken(self.linear), taken(self.plain))

    def moved(self, name: str, by: Any) -> Values:
        """Along the parameter's link's scale."""
        start = self.linear[name] if name in self.linear else self.links[name].forward(self.plain[name])
        return replace(self, linear={**self.linear, name: start + by})


type Information = Iterable[tuple[str, str, Any]]
"""On each pair of linear predictors, once for each."""


class Family(ABC):
    name: str
    parameters: tuple[Parameter, ...]
    maths: str
    support = Support("a number", lambda y, trials: np.isfinite(y))
    discrete = False
    binary = False
    counts_events = False
    """mu is the probability of an event in each trial."""
    needs_trials = False
    logs_outcome = False
    is_normal = False
    """Its likelihood depends on the rows only through a sum of squares, and exp(y) has a mean."""
    is_simulated = False
    """Its mean and CDF are known only from replicates of the observed rows."""
    time_scale = ""
    """Where it can model a time to an event, what the exponential of a coefficient is then."""
    times_only = False
    is_joint = False
    """Its linear predictors inform each other, so that it has `joint_derivatives`."""
    has_levels = False
    takes_cases = False
    """Its program can count a row several times."""
    zero_part = ""
    """Where it has one, what the zeros are called whose probability that gives."""
    ratio_name = "ratio of means"
    remedies: Mapping[str, str] = {}
    """The family to try for each fault, such as skew, tails, dispersion or zeros."""

    @abstractmethod
    def log_density(self, y: Array, at: Values) -> Array:
        """With all constants. The caller may write over the result."""

    @abstractmethod
    def cdf(self, y: Array, at: Values) -> Array: ...

    @abstractmethod
    def simulate(self, rng: np.random.Generator, at: Values) -> Array: ...

    def log_cdf(self, y: Array, at: Values) -> Array:
        return floored_log(self.cdf(y, at))

    def log_sf(self, y: Array, at: Values) -> Array:
        """Of the probability above y. A family that can be censored keeps its digits in the upper tail."""
        return floored_log(1 - self.cdf(y, at))

    def at_log_sf(self, log_sf: Array, at: Values) -> Array:
        """The inverse of log_sf, which a family of times needs to simulate them after an entry."""
        raise NotImplementedError

    @property
    def latent(self) -> Family:
        """Of the values themselves, had none been censored."""
        return self

    @property
    def link(self) -> Link:
        return self.parameters[0].link

    @property
    def probability_link(self) -> Logit:
        assert isinstance(self.link, Logit)
        return self.link

    def with_link(self, link: Link) -> Self:
        other = copy(self)
        other.parameters = (replace(self.parameters[0], link=link), *self.parameters[1:])
        return other

    @property
    def kind(self) -> str:
        """What it gives the outcome. Scores compare only within a kind, since a density changes with the units."""
        return "mass" if self.discrete else "mixture" if self.zero_part else "density"

    @property
    def has_atoms(self) -> bool:
        """Whether some single value has a probability."""
        return self.kind != "density"

    @property
    def links(self) -> dict[str, Link]:
        return {parameter.name: parameter.link for parameter in self.parameters}

    @property
    def scale(self) -> str | None:
        """The parameter that has the outcome's units."""
        return next((parameter.name for parameter in self.parameters if parameter.is_scale), None)

    @property
    def program(self) -> str:
        """Its file in stan/families, and for a censored outcome in stan/censored."""
        return self.name

    @property
    def effect_scales(self) -> tuple[str, ...]:
        """The one that answers lead with comes first."""
        if self.link == LOG:
            return "ratio", "difference"
        return ("difference", "ratio") if self.is_curved else ("difference",)

    @property
    def is_curved(self) -> bool:
        return self.link != IDENTITY

    def mean(self, at: Values, variance: Any = 0.0) -> Array:
        """Per trial, and averaged over normal noise in eta that has this variance."""
        return self.link.mean(at.eta, variance)

    def cdf_bounds(self, y: Array, at: Values) -> tuple[Array, Array]:
        """The probabilities of a value below y, and of one at or below it."""
        upper = self.cdf(y, at)
        return (upper - np.exp(self.log_density(y, at)) if self.discrete else upper), upper

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        """The intercept that fits the average of y."""
        return self.link.typical(y, offset)

    def sides(self, y: Array, trials: Array) -> Array:
        """1 or -1 for a row whose likelihood only rises as mu goes that way, NaN if mu does not matter, and else 0."""
        return np.where(y == 0, -1.0, (y == trials) * self.counts_events) * self.discrete

    def keeps_digits(self, y: Array) -> bool:
        """Whether simulated values are far enough from the ends of floating point to be fitted."""
        return self.discrete or bool((np.abs(y) > 1e-100).all())

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        """What its program declares of the response."""
        return {"y": y}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        """The log-density's slope along one parameter's link, and the information there: its curvature, if downward.

        These only steer searches, and never decide a posterior. So differences will do; a formula is just quicker.
        """
        step = 1e-3 * (at[self.scale] if self.scale and name == MU else 1)
        below, here, above = (self.log_density(y, at.moved(name, sign * step)) for sign in (-1, 0, 1))
        return (above - below) / (2 * step), np.maximum(2 * here - below - above, 0) / step**2

    def joint_derivatives(self, y: Array, at: Values) -> tuple[Mapping[str, Array], Information]:
        """The same for all the linear predictors that group effects can add to."""
        slope, information = self.derivatives(y, at, MU)
        return {MU: slope}, [(MU, MU, information)]


def tallied(values: Array) -> dict[str, Any]:
    """For a program that takes the gamma function only once for each distinct value."""
    distinct, frequency = np.unique(values, return_counts=True)
    return {"D": len(distinct), "distinct": distinct, "frequency": frequency}
