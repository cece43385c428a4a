"""Choosing each parameter's prior: the user's, or a default that scales with the data."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from eightstep.arrays import Array
from eightstep.config import Priors
from eightstep.data.mask import Mask
from eightstep.data.syntax import Node
from eightstep.errors import located
from eightstep.model.blueprint import Blueprint
from eightstep.model.centring import Centring
from eightstep.model.design import Coded, Design
from eightstep.model.distributions import POSITIVE, REAL, Distribution, parse_distribution
from eightstep.model.family import MU, Parameter
from eightstep.model.formula import term_label

WIDTH = 2.5
"""Default priors span this many standard deviations of the outcome."""
AT_AVERAGES = "with the predictors at their averages"
JOINT = "correlated within its term"
KINDS = ("coefficient", "constant", "group_sd", "correlation", "bend_sd", "smooth", "gap")
"""In the order in which priors are listed."""


@dataclass(frozen=True)
class Prior:
    kind: str
    parameter: str
    distribution: Distribution
    key: str | None
    """The config key that set it; None for a default."""
    applies: str = ""
    per: tuple[str, ...] = ()
    """The numeric factors whose units divide the parameter's."""
    at_zero_of: tuple[str, ...] = ()
    default: Distribution | None = None
    """What a written prior took the place of."""
    widening: float = 1.0
    """Of the default."""

    @property
    def relative_width(self) -> float:
        """Beside the default."""
        if self.default is None or self.default.kind == "lkj":
            return 1.0
        own, usual = (np.ptp(distribution.quantile([0.1, 0.9])) for distribution in (self.distribution, self.default))
        return float(own / usual)

    @property
    def is_penalty(self) -> bool:
        """A default that shapes a curve or the thresholds, and is no belief about anything that is asked."""
        return self.kind in ("bend_sd", "smooth", "gap") and not self.key

    @property
    def is_wide(self) -> bool:
        """Then widening cannot be what it needs."""
        return self.relative_width > 2


def normalised(name: str) -> tuple[str, ...]:
    return tuple(sorted(name.replace("`", "").replace(" ", "").split(":")))


@dataclass
class PriorChooser:
    """`centre` and `unit` are the outcome's mean and sd on the scale of the linear predictor."""

    settings: Priors
    centre: float
    unit: float
    blueprint: Blueprint
    by_cell: bool
    constants: Collection[str]
    term_names: dict[tuple[str, ...], str] = field(default_factory=dict)
    """All that an entry of `terms` could name, normalised, with its name as it may be shown."""

    def given(
        self, key: str | None, names: Mapping[str, str], allowed: tuple[str, ...], lower: float = -math.inf
    ) -> tuple[Distribution, str] | None:
        """The user's prior from `terms` under the first of these names, or else from `key`.

        `names` maps each name as it is shown to the name with no value hidden. Either may be written.
        """
        known = {normalised(name): shown for shown, unmasked in names.items() for name in (shown, unmasked)}
        self.term_names |= known
        entries = {known.get(normalised(name)): source for name, source in self.settings.terms.items()}
        found = next((name for name in names if name in entries), None)
        source = entries[found] if found else self.settings.get(key) if key else None
        if source is None or source == "default":
            return None
        place = f"priors.terms.{found}" if found else f"priors.{key}"
        with located(place):
            return self._parsed(source, allowed, lower), place

    def _parsed(self, source: str, allowed: tuple[str, ...], lower: float) -> Distribution:
        return parse_distribution(source, allowed, {"outcome_mean": self.centre, "outcome_sd": self.unit}, lower)

    def coefficients(
        self, parameter: Parameter, design: Design, centring: Centring, is_main: bool = False
    ) -> tuple[list[Prior], Array, list[bool]]:
        """The priors, the map from centred coefficients to what each is about, and which are still the defaults."""
        is_mu, prefix, are_defaults = is_main or parameter.name == MU, parameter.prefix, []
        unit, origin = (self.unit, self.centre) if is_mu else (1 / WIDTH if parameter.default else 1.0, 0.0)
        if not centring.constant.any():
            unit = math.hypot(unit, origin)  # Without an intercept, slopes must carry the outcome's level.
        priors, targets, reported = [], np.zeros((len(design.names),) * 2), centring.to_reported
        for term, shape, sources in zip(design.terms, centring.shapes, centring.sources, strict=True):
            per = tuple(factor.label for factor in term.factors if factor not in design.levels)
            key = None if not is_mu else "coefficients" if term.factors else "intercept"
            label, unmasked = term_label(term.factors), term_label(tuple(factor.unmasked for factor in term.factors))
            is_averaged = sum(sources <= other for other in centring.sources) > 1 and bool(term.factors)
            written: list[int] = []
            partners: tuple[str, ...]
            for column, variance in zip(term.columns, np.diag(shape), strict=True):
                name, constant = prefix + design.names[column], centring.constant[column]
                names = {name: prefix + design.unmasked_names[column], prefix + label: prefix + unmasked}
                names |= {label: unmasked} if is_main and term.factors else {}
                given, width = self.given(key, names, REAL), self.blueprint.widths.get(name, 1)
                sd = float(width * WIDTH * unit * variance**0.5 / centring.scales[column])
                default = Distribution("normal", (origin if constant else 0.0, sd))
                # Only a default that is merely written out keeps its ties to the term's other coefficients.
                is_restated = given and given[1] == f"priors.terms.{name}" and given[0].is_near(default)
                are_defaults.append(not given or bool(is_restated and not is_averaged))
                if not term.factors:
                    applies, partners = [AT_AVERAGES], ()
                elif given and (is_averaged or not is_restated):
                    partners = _numeric_partners(term, design)
                    applies = [_where_reported(term, design, partners, self.blueprint.mask)]
                    written.append(column)
                else:
                    joint = len(term.columns) > 1 and not constant
                    applies, partners = ["averaged over the data" * bool(constant or is_averaged), JOINT * joint], ()
                applies += [f"widened {width:,.0f}-fold to leave the data free"] * (width > 1 and not given)
                prior = chosen_prior(
                    "coefficient", name, given, default, "; ".join(filter(None, applies)), per, partners
                )
                priors.append(replace(prior, widening=width))
            own = np.setdiff1d(term.columns, written)
            tied = np.ix_(own - term.columns.start, own - term.columns.start)
            targets[np.ix_(own, own)] = independent(shape[tied]) / centring.scales[own, None]
            targets[written] = reported[written]
        return priors, targets, are_defaults

    def constant(self, parameter: Parameter, name: str = "") -> Prior:
        """`name` is for one of several that the parameter's key sets together."""
        name, default = name or parameter.name, self._parsed(parameter.default, POSITIVE, parameter.link.lower)
        given = self.given(parameter.name, {name: name, parameter.name: parameter.name}, POSITIVE, default.lower)
        return chosen_prior("constant", name, given, default)

    def group_sd(self, name: str, unmasked_name: str, scale: float, per: tuple[str, ...]) -> Prior:
        default = Distribution("normal", (0, WIDTH * self.unit / scale), 0)
        return chosen_prior(
            "group_sd", name, self.given("group_sd", {name: unmasked_name}, POSITIVE, 0), default, per=per
        )

    def correlation(self, group: str) -> Prior:
        given = self.given("correlation", {}, ("lkj",))
        return chosen_prior("correlation", f"cor(|{group})", given, Distribution("lkj", (1,)))


def chosen_prior(
    kind: str,
    name: str,
    given: tuple[Distribution, str] | None,
    default: Distribution,
    applies: str = "",
    per: tuple[str, ...] = (),
    at_zero_of: tuple[str, ...] = (),
) -> Prior:
    distribution, key = given or (default, None)
    return Prior(kind, name, distribution, key, applies, per, at_zero_of, default if given else None)


def independent(covariance: Array) -> Array:
    """A map to independent values with the same variances, each of which is one value given those before it."""
    return np.linalg.inv(np.linalg.cholesky(covariance)) * np.sqrt(np.diag(covariance))[:, None]


def _partners(term: Coded, design: Design) -> list[Node]:
    higher = [other for other in design.terms if set(term.factors) < set(other.factors)]
    return list(dict.fromkeys(factor for other in higher for factor in other.factors if factor not in term.factors))


def _numeric_partners(term: Coded, design: Design) -> tuple[str, ...]:
    return tuple(factor.label for factor in _partners(term, design) if factor not in design.levels)


def _where_reported(term: Coded, design: Design, numeric: tuple[str, ...], mask: Mask) -> str:
    references = [
        f"{factor.label} is {mask.level(factor.columns, design.levels[factor][0])}"
        for factor in _partners(term, design)
        if factor in design.levels
    ]
    conditions = [f"{label} is 0" for label in numeric] + references
    return "where " + " and ".join(conditions) if conditions else ""
