"""From a formula's syntax to its outcome, terms, offsets and groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eightstep.arrays import Array
from eightstep.data.mask import NOTHING_HIDDEN, Mask
from eightstep.data.syntax import Node, parse, with_dates_as_columns
from eightstep.errors import UserError
from eightstep.limits import MAX_DESIGN_COLUMNS
from eightstep.model.censoring import Censoring

type Term = tuple[Node, ...]

SMOOTH_KNOTS = 20
_LOG_OF_BASE = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


def term_label(term: Term) -> str:
    return ":".join(factor.label for factor in term)


def term_columns(term: Term) -> list[str]:
    return list(dict.fromkeys(column for factor in term for column in factor.columns))


@dataclass(frozen=True)
class Terms:
    intercept: bool
    terms: tuple[Term, ...]

    @cached_property
    def columns(self) -> list[str]:
        return term_columns(tuple(factor for term in self.terms for factor in term))


@dataclass(frozen=True)
class GroupTerm:
    varying: Terms
    factors: tuple[str, ...]
    correlated: bool

    @property
    def label(self) -> str:
        return ":".join(self.factors)


@dataclass(frozen=True)
class SmoothTerm:
    call: Node
    along: Node
    by: Node | None
    knots: int

    @classmethod
    def of(cls, call: Node) -> SmoothTerm:
        options = {part.value: part.parts[0] for part in call.parts if part.kind == "keyword"}
        if len(call.parts) - len(options) != 1 or call.parts[0].kind == "keyword" or set(options) - {"by", "k"}:
            raise UserError(f"'{call}' takes one predictor, and may have 'by' and 'k', as in s(age, by = sex)")
        knots = options.get("k", Node("number", str(SMOOTH_KNOTS)))
        if not (knots.kind == "number" and knots.value.isdigit() and 3 <= int(knots.value) <= 100):
            raise UserError(f"in {call}, k must be a whole number from 3 to 100")
        smooth = cls(call, call.parts[0], options.get("by"), int(knots.value))
        if any(_expand(factor) != [(factor,)] for factor in smooth.factors):
            raise UserError(f"in {call}, put arithmetic inside I()")
        return smooth

    @property
    def factors(self) -> Term:
        return self.along, *filter(None, [self.by])

    @property
    def straight_part(self) -> Node:
        return Node("infix", "*", self.factors) if self.by else self.along


@dataclass(frozen=True)
class LogScale:
    """The outcome is modelled as log(y + shift) / log_of_base."""

    log_of_base: float = 1.0
    shift: float = 0.0

    def forward(self, y: Array) -> Array:
        return np.log(y + self.shift) / self.log_of_base

    def inverse(self, modelled: Array) -> Array:
        return np.exp(np.minimum(modelled * self.log_of_base, 300)) - self.shift

    def log_jacobian(self, y: Array) -> Array:
        return -np.log((y + self.shift) * self.log_of_base)


@dataclass(frozen=True)
class Formula:
    left: Node
    right: Node
    log_scale: LogScale | None
    fixed: Terms
    offsets: tuple[Node, ...]
    groups: tuple[GroupTerm, ...]
    censoring: Censoring | None
    strata: Node | None
    """All that are written, as one factor. It is among the fixed terms too."""
    time_varying: tuple[Node, ...]
    """What tve() holds. Each is among the fixed terms too, for its average over time."""
    smooths: tuple[SmoothTerm, ...]
    """The straight part of each is among the fixed terms."""

    @property
    def outcome(self) -> str:
        return self.censoring.outcome if self.censoring else self.left.columns[0]

    @property
    def revealing(self) -> list[str]:
        """The columns that no predictor may use."""
        return self.censoring.revealing if self.censoring else [self.outcome]

    def __str__(self) -> str:
        return f"{self.left} ~ {self.right}"


def parse_formula(source: str, mask: Mask = NOTHING_HIDDEN) -> Formula:
    node = mask.expression(with_dates_as_columns(parse(source)))
    if node.value != "~" or node.kind != "infix":
        raise UserError(f"'{source}' needs the form outcome ~ predictors")
    return _formula(*node.parts)


def parse_zeros(source: str, formula: Formula, mask: Mask = NOTHING_HIDDEN) -> Formula:
    """The zero part, as a formula of the same outcome."""
    zeros = _formula(formula.left, mask.expression(spread_syntax(source)))
    if zeros.offsets or zeros.strata or zeros.time_varying:
        raise UserError("it takes fixed terms, smooths and groups. For an exposure, write log(time) as a predictor.")
    return zeros


def _formula(left: Node, right: Node) -> Formula:
    censoring = Censoring.of(left)
    log_scale = None if censoring else _log_scale(left)
    for name in set(censoring.revealing if censoring else left.columns).intersection(right.columns):
        raise UserError(f"the outcome '{name}' is also among the predictors")
    parts = right.parts if right.kind == "sum" else (right,)
    offsets = [part for part in parts if part.is_call("offset") and len(part.parts) == 1]
    bars = [part for part in parts if part.kind == "brackets" and _is_bar(part.parts[0])]
    others, strata, time_varying = _over_time([part for part in parts if part not in offsets + bars], right)
    smooths = {part: SmoothTerm.of(part) for part in others if part.is_call("s")}
    fixed = _terms(Node("sum", parts=tuple(smooths[own].straight_part if own in smooths else own for own in others)))
    for own in (own for own in smooths.values() if not any(set(own.factors) == set(term) for term in fixed.terms)):
        raise UserError(f"{own.call} needs its straight part, {own.straight_part}, which the formula takes away")
    groups = tuple(group for bar in bars for group in _group_terms(bar.parts[0]))
    if not fixed.intercept and not fixed.terms:
        raise UserError("the model needs an intercept or a predictor")
    expressions = tuple(offset.parts[0] for offset in offsets)
    return Formula(
        left, right, log_scale, fixed, expressions, groups, censoring, strata, time_varying, tuple(smooths.values())
    )


def _over_time(parts: list[Node], right: Node) -> tuple[tuple[Node, ...], Node | None, tuple[Node, ...]]:
    """The fixed terms with tve() unwrapped and the strata crossed, then those strata, then what tve() held."""
    for node in right.walk():
        if node.is_call("tve") and (node not in parts or len(node.parts) != 1 or _expand(*node.parts) != [node.parts]):
            raise UserError(f"'{node}' must stand alone among the terms, and hold one predictor, as in x + tve(arm)")
        if node.is_call("cluster", "frailty") and node.parts:
            raise UserError(f"in place of {node}, write (1 | {node.parts[0]})")
    written = list(dict.fromkeys(node for node in right.walk() if node.is_call("strata")))
    if written[1:] and not set(written) <= set(parts):
        raise UserError("beside an interaction with strata, list them all in one term, as in x * strata(a, b)")
    arguments = tuple(dict.fromkeys(argument for node in written for argument in node.parts))
    strata = Node("call", "strata", arguments) if written else None
    varying = tuple(dict.fromkeys(part.parts[0] for part in parts if part.is_call("tve")))
    plain = (part.parts[0] if part.is_call("tve") else strata if strata and part in written else part for part in parts)
    return tuple(plain), strata, varying


def spread_syntax(source: str) -> Node:
    return with_dates_as_columns(parse(source.strip().removeprefix("~")))


def parse_spread(source: str, mask: Mask = NOTHING_HIDDEN) -> Terms:
    terms = _terms(mask.expression(spread_syntax(source)))
    if not terms.intercept or not terms.terms:
        raise UserError("list its predictors, such as 'sex + age'; its intercept is always there")
    return terms


def _log_scale(left: Node) -> LogScale | None:
    if left.kind == "name":
        return None
    if left.is_call(*_LOG_OF_BASE) and len(left.parts) == 1:
        inner, shift = left.parts[0], float(left.value == "log1p")
        if inner.kind == "sum" and [part.kind for part in inner.parts] == ["name", "number"]:
            inner, shift = inner.parts[0], shift + float(inner.parts[1].value)
        if inner.kind == "name":
            return LogScale(_LOG_OF_BASE[left.value], shift)
    raise UserError(
        f"the outcome '{left}' must be a column, its log, Surv() or Interval(). Make other outcomes in data.derive; "
        "for successes out of trials, use family: binomial with the key 'trials'."
    )


def _is_bar(node: Node) -> bool:
    return node.is_infix("|", "||") and len(node.parts) == 2


def _group_terms(bar: Node) -> list[GroupTerm]:
    varying, groupings = _terms(bar.parts[0]), _expand(bar.parts[1])
    if any(factor.kind != "name" for term in groupings for factor in term) or not (varying.intercept or varying.terms):
        raise UserError(f"({bar}) needs terms before the bar and columns after it, as in (1 + x | site/patient)")
    return [GroupTerm(varying, tuple(factor.value for factor in term), bar.value == "|") for term in groupings]


def _terms(node: Node) -> Terms:
    intercept, others = True, []
    for part in node.parts if node.kind == "sum" else (node,):
        if str(part) in ("1", "0", "-1", "-0"):
            intercept = str(part) in ("1", "-0")
        else:
            others.append(part)
    first_seen = {factor: place for place, factor in reversed(list(enumerate(node.walk())))}
    terms = [tuple(sorted(term, key=first_seen.__getitem__)) for term in _expand(Node("sum", parts=tuple(others)))]
    return Terms(intercept, tuple(sorted(terms, key=len)))


def _distinct(terms: list[Term]) -> list[Term]:
    unique: dict[frozenset[Node], Term] = {}
    for term in terms:
        unique.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return list(unique.values())


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) <= 50 * MAX_DESIGN_COLUMNS:
        terms = _distinct([first + second for first in left for second in right])
        if len(terms) <= MAX_DESIGN_COLUMNS:
            return terms
    raise UserError(f"it expands to more than {MAX_DESIGN_COLUMNS:,} design columns, which is the limit")


def _expand(node: Node) -> list[Term]:
    match node.kind, node.value:
        case "call", "s":
            raise UserError(
                f"'{node}' must stand alone among the terms of a formula, or of `zeros`. For a curve in each level, "
                "write s(x, by = g); elsewhere use cr(x, 4)."
            )
        case ("name", _) | ("call", _) if node.columns and not node.is_call("offset"):
            return [(node,)]
        case "brackets", _:
            return _expand(node.parts[0])
        case "sum", _:
            terms: list[Term] = []
            for part in node.parts:
                if part.kind == "prefix" and part.value == "-":
                    removed = {frozenset(term) for term in _expand(part.parts[0])}
                    terms = [term for term in terms if frozenset(term) not in removed]
                else:
                    terms += _expand(part)
            return _distinct(terms)
        case "infix", ":" | "*" | "/":
            left, right = _expand(node.parts[0]), _expand(node.parts[1])
            if node.value == "/":
                return _distinct(left + _crossed([sum(left, ())], right))
            return _distinct((left + right if node.value == "*" else []) + _crossed(left, right))
        case "infix", "%in%" if node.parts[1].columns:
            return _crossed(_expand(node.parts[0]), [sum(_expand(node.parts[1]), ())])
        case "infix", "^" if len(base := _expand(node.parts[0])) > 1 and node.parts[1].value.isdigit():
            terms = base
            for _ in range(min(int(node.parts[1].value), len(base)) - 1):
                terms = _distinct(terms + _crossed(terms, base))
            return terms
    if _is_bar(node) or node.is_call("offset"):
        raise UserError(f"'{node}' must stand alone among the terms, as in y ~ x + offset(log(t)) + (1 | g)")
    raise UserError(f"'{node}' is not a term. Put arithmetic inside I(), as in I(x^2).")
