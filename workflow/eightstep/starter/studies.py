"""Tables whose rows are studies, or their arms."""

from dataclasses import dataclass, field

import pandas as pd

from eightstep.data.categories import is_category
from eightstep.data.names import STUDY, VARIANCE, has_word, is_named, is_named_like_ratio, words
from eightstep.data.syntax import quoted
from eightstep.errors import UserError

_ERRORS = r"sei|se(?:te|log\w*|ln\w*)|std_?err\w*|standard_error"
_EFFECT = r"yi?|es|te|effect|estimate|smd|md|d|g|diff|difference|beta|(?:log|ln)(?:or|rr|hr)?"
_LIMITS = [
    rf"(?:ci_|conf_)?(?:{own})(?:_?ci|_limit|_bound)?"
    for own in ("lower|low|lo|lb|lcl?|ll", "upper|high|hi|ub|ucl?|ul")
]
_OF_ONE_ARM = r"[abcd]i|[nxm]_i|[tc](?:pos|neg)|(?:events?|n)_(?:e|c|t|treat\w*|control|ctrl|exp)"
MOST_STUDIES = 2000


@dataclass(frozen=True)
class Studies:
    groups: list[str]
    """The column that names them and, where one has several estimates, the column that names those."""
    arm: str | None = None
    se: str | None = None
    derive: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    """Those that give the errors."""
    logged: str | None = None
    """The derived column that is pooled in place of a ratio."""

    @property
    def terms(self) -> list[str]:
        varying = f"1 + {quoted(self.arm)}" if self.arm else "1"
        return [f"({varying} | {quoted(name)})" for name in self.groups]


def of_estimates(frame: pd.DataFrame, outcome: str) -> Studies | None:
    if frame[outcome].dtype.kind != "f" or len(frame) > MOST_STUDIES:
        return None
    others = frame.drop(columns=outcome)
    named = [name for name in others if has_word(name, STUDY) and not has_word(name, "n|num|number|size")]
    if named and is_named(outcome, _OF_ONE_ARM) and sum(is_named(name, _OF_ONE_ARM) for name in others) >= 3:
        raise UserError(
            "the table looks like studies with both arms in one row. Give each arm its own row, or derive each study's "
            "estimate and standard error as the manual's page on meta-analysis does."
        )
    is_ratio = is_named_like_ratio(outcome) and frame[outcome].min() > 0
    if not (named or (has_word(outcome, _EFFECT) and outcome.casefold() != "y")):
        return None
    columns, error = _errors(others.select_dtypes(float), frame[outcome], is_ratio)
    if not columns:
        return None
    if is_ratio and len(columns) < 2:
        raise UserError(
            f"the outcome '{outcome}' looks like a ratio with its standard error. Pool the logs of ratios: add a "
            "column with those, and one with the standard errors of the logs."
        )
    groups, logged = _naming(others.drop(columns=columns), named), f"log_{outcome}" if is_ratio else None
    derive = ({logged: f"log({quoted(outcome)})"} if logged else {}) | ({"standard_error": error} if error else {})
    return Studies(groups, None, "standard_error" if error else columns[0], derive, columns, logged)


def _errors(numbers: pd.DataFrame, estimates: pd.Series, is_ratio: bool) -> tuple[list[str], str]:
    """The columns that give the standard errors, and how, unless one holds them."""
    lower, upper = (next((name for name in numbers if is_named(name, own)), None) for own in _LIMITS)
    has_limits = lower and upper and not ((numbers[lower] > estimates) | (numbers[upper] < estimates)).any()
    positive = [name for name, own in numbers.items() if own.min() > 0 and (len(own) < 30 or (own.dropna() % 1).any())]
    if not (is_ratio and has_limits):
        for name in filter(_is_error, positive):
            return [name], ""
        for name in (name for name in positive if is_named(name, VARIANCE)):
            return [name], f"sqrt({quoted(name)})"
    if not (has_limits and lower and upper):
        return [], ""
    width = f"log({quoted(upper)} / {quoted(lower)})" if is_ratio else f"({quoted(upper)} - {quoted(lower)})"
    return [lower, upper], f"{width} / 3.92"


def _is_error(name: str) -> bool:
    return "se" in words(name) or is_named(name, _ERRORS)


def _naming(frame: pd.DataFrame, named: list[str]) -> list[str]:
    whole = [name for name in frame if frame[name].notna().all()]
    unique = [
        name
        for name in whole
        if frame[name].is_unique
        and (is_category(frame[name]) or name in named or frame[name].diff().iloc[1:].eq(1).all())
    ]
    unique.sort(key=lambda name: (not is_category(frame[name]), name not in named))
    shared = [
        name for name in whole if words(name) in (["study"], ["study", "id"]) and 1 < frame[name].nunique() < len(frame)
    ]
    if not (groups := shared[:1] + unique[:1]):
        raise UserError("the table looks like one of studies' estimates. Add a column that gives each its own name.")
    return groups


def of_arms(frame: pd.DataFrame, used: list[str]) -> Studies | None:
    """Each has one row or, under a column of two values, one for each arm."""
    others = frame.drop(columns=used)
    named = [
        name for name in others if has_word(name, STUDY) and others[name].notna().all() and others[name].nunique() > 1
    ]
    for study in sorted(named, key=lambda name: not is_category(others[name])):
        for arm in (name for name in others if name != study and others[name].nunique() == 2):
            if len(frame) == 2 * others[study].nunique() and not others.duplicated([study, arm]).any():
                return Studies([study], arm)
    single = [name for name in named if others[name].is_unique and is_category(others[name])]
    return Studies(single[:1]) if single else None
