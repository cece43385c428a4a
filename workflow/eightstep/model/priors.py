"""Choosing each parameter's prior: the user's, or a default that scales with the data."""

import math
from dataclasses import dataclass, field

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Priors
from eightstep.data.syntax import Node
from eightstep.errors import located
from eightstep.model.centring import Centring
from eightstep.model.design import Coded, Design
from eightstep.model.distributions import POSITIVE, REAL, Distribution, parse_distribution
from eightstep.model.formula import term_columns, term_label

WIDTH = 2.5
"""Default priors span this many standard deviations of the outcome."""


@dataclass(frozen=True)
class Prior:
    parameter: str
    distribution: Distribution
    key: str | None
    """The config key that set it; None for a default."""
    applies: str = ""
    per: tuple[str, ...] = ()
    """The numeric factors whose units divide the parameter's."""
    at_zero_of: tuple[str, ...] = ()


def _normalised(name: str) -> tuple[str, ...]:
    return tuple(sorted(name.replace("`", "").replace(" ", "").split(":")))


@dataclass
class PriorChooser:
    """`centre` and `unit` are the outcome's mean and sd on the scale of the linear predictor."""

    settings: Priors
    centre: float
    unit: float
    matched: set[str] = field(default_factory=set)

    def given(
        self, key: str | None, *names: str, allowed: tuple[str, ...], lower: float = -math.inf
    ) -> tuple[Distribution, str] | None:
        """The user's prior from `terms` under the first of these names, or else from `key`."""
        entries = {_normalised(name): name for name in self.settings.terms}
        found = [entries[_normalised(name)] for name in names if _normalised(name) in entries]
        self.matched.update(found)
        source = self.settings.terms[found[0]] if found else getattr(self.settings, key) if key else None
        if source is None or source == "default":
            return None
        place = f"priors.terms.{found[0]}" if found else f"priors.{key}"
        with located(place):
            return parse_distribution(
                source, allowed, {"outcome_mean": self.centre, "outcome_sd": self.unit}, lower
            ), place

    def coefficients(
        self, design: Design, centring: Centring, origin: float, spread: bool = False
    ) -> tuple[list[Prior], Array]:
        """The priors, and the matrix from coefficients in the centred basis to what each prior is about."""
        prefix, unit = ("sigma_", 1 / WIDTH) if spread else ("", self.unit)
        if not centring.constant.any():
            unit = math.hypot(unit, origin)  # Without an intercept, slopes must carry the outcome's level.
        priors, targets, reported = [], np.diag(1 / centring.scales), centring.to_reported
        for term in design.terms:
            per = tuple(factor.label for factor in term.factors if factor not in design.levels)
            partners = _numeric_partners(term, design)
            for column in term.columns:
                name, constant = prefix + design.names[column], centring.constant[column]
                key = None if spread else "coefficients" if term.factors else "intercept"
                given = self.given(key, name, prefix + term_label(term.factors), allowed=REAL)
                default = Distribution("normal", (origin if constant else 0.0, WIDTH * unit / centring.scales[column]))
                if not term.factors:
                    distribution, source = given or (default, None)
                    priors.append(Prior(name, distribution, source, "with the predictors at their averages"))
                elif given:
                    targets[column] = reported[column]
                    priors.append(Prior(name, *given, _where_reported(term, design, partners), per, partners))
                else:
                    averaged = constant or any(_contains(other, term) for other in design.terms)
                    priors.append(Prior(name, default, None, "averaged over the data" if averaged else "", per))
        return priors, targets

    def auxiliary(self, name: str) -> Prior:
        default = {
            "sigma": Distribution("exponential", (1 / self.unit,), 0),
            "nu": Distribution("gamma", (2, 0.1), 1),
            "shape": Distribution("lognormal", (2, 2), 0),
        }[name]
        return Prior(name, *(self.given(name, name, allowed=POSITIVE, lower=default.lower) or (default, None)))

    def group_sd(self, name: str, scale: float, per: tuple[str, ...]) -> Prior:
        default = Distribution("normal", (0, WIDTH * self.unit / scale), 0)
        distribution, source = self.given("group_sd", name, allowed=POSITIVE, lower=0) or (default, None)
        return Prior(name, distribution, source, per=per)

    def correlation(self, group: str) -> Prior:
        given = self.given("correlation", allowed=("lkj",))
        return Prior(f"cor(|{group})", *(given or (Distribution("lkj", (1,)), None)))


def _contains(larger: Coded, term: Coded) -> bool:
    return larger is not term and set(term_columns(term.factors)) <= set(term_columns(larger.factors))


def _partners(term: Coded, design: Design) -> list[Node]:
    higher = [other for other in design.terms if set(term.factors) < set(other.factors)]
    return list(dict.fromkeys(factor for other in higher for factor in other.factors if factor not in term.factors))


def _numeric_partners(term: Coded, design: Design) -> tuple[str, ...]:
    return tuple(factor.label for factor in _partners(term, design) if factor not in design.levels)


def _where_reported(term: Coded, design: Design, numeric: tuple[str, ...]) -> str:
    references = [
        f"{factor.label} is {design.levels[factor][0]}" for factor in _partners(term, design) if factor in design.levels
    ]
    conditions = [f"{label} is 0" for label in numeric] + references
    return "where " + " and ".join(conditions) if conditions else ""
