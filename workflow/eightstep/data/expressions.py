"""Evaluating expressions over columns. Only what is listed here can run."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import as_labels, find_level, is_category, to_category, truth
from eightstep.data.numbers import as_number
from eightstep.data.syntax import CROSSED, Node
from eightstep.errors import UserError, listing, suggestion

_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "cos": np.cos,
    "floor": np.floor,
    "round": np.round,
}
_ARITHMETIC = {"*": np.multiply, "/": np.divide, "^": np.power, "pmin": np.minimum, "pmax": np.maximum}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARGUMENT_COUNTS = dict.fromkeys([*_ELEMENTWISE, "I", "C", "factor", "scale", "center", "year", "is_missing"], 1)
_ARGUMENT_COUNTS |= {"pmin": 2, "pmax": 2, "days_between": 2, "years_between": 2, "ifelse": 3}


@dataclass(frozen=True)
class Scope:
    """`learned` keeps what scale() and its kin saw in the training rows. Faults count only in `active` rows."""

    column: Callable[[str], pd.Series]
    index: pd.Index
    learned: dict[str, Any] = field(default_factory=dict)
    codes: Callable[[str], Mapping[str, str]] = lambda _: {}
    active: pd.Series | bool = True
    people: Array | None = None
    """How many each row stands for, where not one."""
    blanks_are_unknown: bool = False
    """Also under %in%. This finds the rows that a filter loses only for want of a value."""

    @classmethod
    def of(cls, frame: pd.DataFrame, learned: dict[str, Any]) -> Scope:
        return cls(frame.__getitem__, frame.index, learned)

    def only(self, rows: pd.Series) -> Scope:
        return replace(self, active=rows.fillna(False).astype(bool) & self.active)


def evaluate(node: Node, scope: Scope) -> pd.Series:
    match node.kind, node.value:
        case "name", name:
            return scope.column(name)
        case "number", digits:
            return pd.Series(float(digits), scope.index)
        case "text", text:
            return pd.Series(text, scope.index, dtype="category")
        case "missing", _:
            return pd.Series(np.nan, scope.index)
        case "brackets", _:
            return evaluate(node.parts[0], scope)
        case "sum", _:
            return _computed(node, scope, lambda *values: reduce(np.add, values))
        case "prefix", "!":
            return ~condition(node.parts[0], scope)
        case "prefix", sign:
            return _computed(node, scope, np.negative if sign == "-" else np.positive)
        case "infix", "&" | "|" | "||":
            return _combined(node, scope)
        case "infix", "%in%":
            found = reduce(operator.or_, (_compared("==", node.parts[0], option, scope) for option in node.options))
            return found if scope.blanks_are_unknown else found.fillna(False)  # As in R, a blank is in no list.
        case "infix", symbol if symbol in _COMPARISONS:
            return _compared(symbol, node.parts[0], node.parts[1], scope)
        case "infix", symbol if symbol in _ARITHMETIC:
            return _computed(node, scope, _ARITHMETIC[symbol])
        case "call", _:
            return _call(node, scope)
    raise UserError(f"'{node}' cannot be used here")


def numbers(node: Node, scope: Scope) -> pd.Series:
    values = evaluate(node, scope)
    if values.dtype.kind == "M":
        raise UserError(date_advice(node))
    if not is_category(values):
        return values.astype(float)
    if set(values.cat.categories) <= {"false", "true"}:  # A derived comparison counts as the comparison would.
        return condition(node, scope).astype(float)
    codes = {level: as_number(code) for code, level in scope.codes(node.value).items()}
    if node.kind == "name" and codes and None not in codes.values() and len(codes) == len(scope.codes(node.value)):
        return values.map(codes).astype(float)
    raise UserError(f"'{node.label}' is a category, where a number is needed. Compare it to a level: {node} == \"...\"")


def date_advice(node: Node) -> str:
    return f"'{node.label}' is a date. Use it through days_between(start, end), years_between(start, end) or year()."


def condition(node: Node, scope: Scope) -> pd.Series:
    values = evaluate(node, scope)
    if (
        is_category(values)
        and None not in (truths := {level: truth(level) for level in values.cat.categories}).values()
    ):
        return values.astype(object).map(truths).astype("boolean")
    if values.dtype.kind == "b" or (values.dtype.kind == "f" and values.dropna().isin([0, 1]).all()):
        return values.astype("boolean")
    raise UserError(f"'{node}' is not true or false. Write a comparison, such as age >= 18.")


def _combined(node: Node, scope: Scope) -> pd.Series:
    """A later condition need only be computable in the rows that the earlier ones leave open."""
    result = condition(node.parts[0], scope)
    for part in node.parts[1:]:
        if node.value == "&":
            result = result & condition(part, scope.only(result))
        else:
            result = result | condition(part, scope.only(~result))
    return result


def _computed(node: Node, scope: Scope, function: Callable[..., Any]) -> pd.Series:
    inputs = [numbers(part, scope) for part in node.parts]
    present = reduce(operator.and_, (values.notna() for values in inputs))
    with np.errstate(all="ignore"):
        result = function(*inputs)
    finite = np.isfinite(result)
    if (faulty := present & ~finite & scope.active).any():
        row = faulty.idxmax()
        given = ", ".join(
            f"{part.label} is {values[row]:g}" for part, values in zip(node.parts, inputs, strict=True) if part.columns
        )
        reason = "the log needs a value above 0" if node.value.startswith("log") else "it is infinite or undefined"
        raise UserError(f"cannot compute {node} in row {row}{', where ' + given if given else ''}: {reason}")
    return result.where(present & finite)


def _compared(symbol: str, left: Node, right: Node, scope: Scope) -> pd.Series:
    if "missing" in (left.kind, right.kind):
        raise UserError("a comparison with NA is never true. Write is_missing(x), or `NA` for a column of that name.")
    if not left.columns and right.columns:
        return _compared(symbol.translate(str.maketrans("<>", "><")), right, left, scope)
    first, second = evaluate(left, scope), evaluate(right, scope)
    known = first.notna() & second.notna()
    if first.dtype.kind == "M":
        second = _dates(right, scope)
    elif first.dtype.kind == "b" and right.kind == "text":
        second = condition(right, scope)
    elif is_category(first) and symbol in ("==", "!="):
        first, second = as_labels(first), as_labels(second) if right.columns else _level(left, first, right, scope)
    else:
        first, second = numbers(left, scope), numbers(right, scope)
    return _COMPARISONS[symbol](first, second).astype("boolean").where(known)


def _level(column: Node, values: pd.Series, literal: Node, scope: Scope) -> str:
    """A misspelt level would silently match no row, unless the training rows have shown it to be real."""
    label = literal.value if literal.kind == "text" else str(literal.unmasked)
    codes, memory = scope.codes(column.value), f"{column} == {literal}"
    code = find_level(label, codes)
    level = find_level(label, values.cat.categories) or (codes[code] if code else scope.learned.get(memory))
    if level is None:
        raise UserError(f"'{column.label}' has no level '{label}'. Its levels are {listing(values.cat.categories)}.")
    scope.learned[memory] = level
    return level


def _dates(node: Node, scope: Scope) -> pd.Series:
    if node.kind == "text":
        date = pd.to_datetime(node.value, format="%Y-%m-%d", errors="coerce")
        if pd.isna(date):
            raise UserError(f'write the date {node} as "YYYY-MM-DD"')
        return pd.Series(date, scope.index)
    values = evaluate(node, scope)
    if values.dtype.kind != "M":
        raise UserError(f"'{node.label}' is not a date. If it should be, give its format in data.date_format.")
    return values


def _years_between(start: pd.Series, end: pd.Series) -> pd.Series:
    """By the calendar, so that it is whole on each anniversary. In common years, that of 29 February is 1 March."""
    known = start.notna() & end.notna()
    first, last = np.sort([start[known].to_numpy("M8[s]"), end[known].to_numpy("M8[s]")], axis=0)
    month = first.astype("M8[M]")

    def anniversary(years: Any) -> Any:
        return month + (12 * years).astype("m8[M]") + (first - month)

    whole = (last.astype("M8[Y]") - first.astype("M8[Y]")).astype(int)
    whole -= anniversary(whole) > last
    years = whole + (last - anniversary(whole)) / (anniversary(whole + 1) - anniversary(whole))
    return pd.Series(np.where(start[known] > end[known], -years, years), start.index[known]).reindex(start.index)


def _call(node: Node, scope: Scope) -> pd.Series:
    name, arguments = node.value, node.parts
    if name == "strata" and arguments:
        levels = (evaluate(Node("call", "C", (argument,)), scope) for argument in arguments)
        return to_category(reduce(lambda first, second: as_labels(first) + CROSSED + as_labels(second), levels))
    if name not in _ARGUMENT_COUNTS:
        raise UserError(f"'{name}' is not a function that can be used here. {suggestion(name, _ARGUMENT_COUNTS)}")
    if len(arguments) != _ARGUMENT_COUNTS[name]:
        raise UserError(f"{name}() takes {_ARGUMENT_COUNTS[name]} argument(s), and {node} has {len(arguments)}")
    match name:
        case "I":
            return evaluate(arguments[0], scope)
        case "C" | "factor":
            values = evaluate(arguments[0], scope)
            if values.dtype.kind == "M":
                raise UserError(date_advice(arguments[0]))
            return to_category(values)
        case "is_missing":
            return evaluate(arguments[0], scope).isna().astype("boolean")
        case "scale" | "center":
            values = numbers(arguments[0], scope)
            mean, sd = scope.learned.setdefault(str(node), (values.mean(), values.std()))
            return (values - mean) / (sd if name == "scale" and sd > 0 else 1)
        case "year":
            return _dates(arguments[0], scope).dt.year.astype(float)
        case "days_between":
            return (_dates(arguments[1], scope) - _dates(arguments[0], scope)) / pd.Timedelta(days=1)
        case "years_between":
            return _years_between(_dates(arguments[0], scope), _dates(arguments[1], scope))
        case "ifelse":
            return _chosen(arguments, scope)
    return _computed(node, scope, (_ELEMENTWISE | _ARITHMETIC)[name])


def _chosen(arguments: tuple[Node, ...], scope: Scope) -> pd.Series:
    test = condition(arguments[0], scope)
    yes, no = evaluate(arguments[1], scope.only(test)), evaluate(arguments[2], scope.only(~test))
    labelled = is_category(yes) or is_category(no)
    if labelled:
        yes, no = as_labels(yes), as_labels(no)
    elif arguments[1].kind == "missing":
        yes = no.mask(no.notna())
    elif arguments[2].kind == "missing":
        no = yes.mask(yes.notna())
    elif yes.dtype.kind != no.dtype.kind and "M" not in (yes.dtype.kind, no.dtype.kind):
        yes, no = yes.astype(float), no.astype(float)
    values = yes.where(test.fillna(False).astype(bool), no).where(test.notna())
    return to_category(values) if labelled else values
