"""Tables whose rows are studies, or their arms."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from eightstep.data.categories import is_category
from eightstep.data.names import STUDY, VARIANCE, has_word, is_named, is_named_like_ratio, words
from eightstep.data.syntax import quoted
from eightstep.errors import UserError, listing

_ERRORS = r"sei|se(?:te|log\w*|ln\w*)|std_?err\w*|standard_error"
_EFFECT = r"yi?|es|te|effect|estimate|smd|md|d|g|diff|difference|beta|(?:log|ln)(?:or|rr|hr)?"
_LIMITS = "lower|low|lo|lb|lcl?|ll", "upper|high|hi|ub|ucl?|ul"
_CORRELATION = r"ri?|corr?|correlation"
_OF_ONE_ARM = r"[abcd]i|[nxm]_i|[tc](?:pos|neg)|(?:events?|n)_(?:e|c|t|treat\w*|control|ctrl|exp)"
_DERIVED_ERROR = "standard_error"
_MOST_LOPSIDED = 0.1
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
    pooled: str | None = None
    """The derived column that is pooled in place of a ratio or a correlation."""
    note: str = ""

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
    if not (named or (has_word(outcome, f"{_EFFECT}|ri") and outcome.casefold() != "y")):
        return None
    numbers, estimates = others.select_dtypes(float), frame[outcome]
    if not (found := _of_correlations(numbers, estimates) or _with_errors(numbers, estimates)):
        return None
    return replace(found, groups=_naming(others.drop(columns=found.columns), named))


def _of_correlations(numbers: pd.DataFrame, estimates: pd.Series) -> Studies | None:
    sizes = [name for name in numbers if is_named(name, "ni?|sample_size") and numbers[name].min() > 3]
    if not (sizes and is_named(outcome := str(estimates.name), _CORRELATION) and estimates.abs().max() < 1):
        return None
    derive = {
        "fisher_z": f"log((1 + {quoted(outcome)}) / (1 - {quoted(outcome)})) / 2",
        _DERIVED_ERROR: f"1 / sqrt({quoted(sizes[0])} - 3)",
    }
    note = f"'{outcome}' is taken as a correlation among '{sizes[0]}' people, and pooled as Fisher's z, its atanh."
    return Studies([], None, _DERIVED_ERROR, derive, sizes[:1], "fisher_z", note)


def _with_errors(numbers: pd.DataFrame, estimates: pd.Series) -> Studies | None:
    outcome, limits = str(estimates.name), _limits(numbers, estimates)
    is_ratio = is_named_like_ratio(outcome) and estimates.min() > 0
    if limits and (is_ratio or _are_even_as_logs(numbers[limits], estimates)):
        lower, upper = map(quoted, limits)
        derive = {f"log_{outcome}": f"log({quoted(outcome)})", _DERIVED_ERROR: f"log({upper} / {lower}) / 3.92"}
        note = f"'{outcome}' is taken as a ratio with 95% limits, and is pooled as its log."
        return Studies([], None, _DERIVED_ERROR, derive, limits, f"log_{outcome}", note)
    positive = [name for name, own in numbers.items() if own.min() > 0 and (len(own) < 30 or (own.dropna() % 1).any())]
    errors = [([name], "") for name in positive if _is_error(name)]
    errors += [([name], f"sqrt({quoted(name)})") for name in positive if is_named(name, VARIANCE)]
    errors += [(limits, "({1} - {0}) / 3.92".format(*map(quoted, limits)))] if limits else []
    if not errors:
        return None
    if is_ratio:
        raise UserError(
            f"the outcome '{outcome}' looks like a ratio with its standard error. Pool the logs of ratios: add a "
            "column with those, and one with the standard errors of the logs."
        )
    columns, error = errors[0]
    if columns == limits and _lopsidedness(numbers[limits], estimates) > _MOST_LOPSIDED:
        raise UserError(
            f"the limits {listing(limits)} lie unevenly round '{outcome}', so they give no standard errors. Add "
            "columns with the estimates and their standard errors on the scale on which the limits were made."
        )
    note = f"The standard errors are taken to be {error or columns[0]}{', as from 95% limits' * (columns == limits)}."
    derive = {_DERIVED_ERROR: error} if error else {}
    return Studies([], None, _DERIVED_ERROR if error else columns[0], derive, columns, note=note)


def _limits(numbers: pd.DataFrame, estimates: pd.Series) -> list[str]:
    """The lower and the upper, or none."""
    prefix = f"(?:{'_'.join(words(str(estimates.name)))}_)?(?:ci_|conf_)?"
    patterns = (f"{prefix}(?:{own})(?:_?ci|_limit|_bound)?" for own in _LIMITS)
    lower, upper = (next((name for name in numbers if is_named(name, own)), None) for own in patterns)
    if lower and upper and not ((numbers[lower] > estimates) | (numbers[upper] < estimates)).any():
        return [lower, upper]
    return []


def _lopsidedness(limits: pd.DataFrame, estimates: pd.Series) -> float:
    """How far the typical estimate is from the middle of its limits, as a share of their width."""
    return float(((limits.mean(axis=1) - estimates) / limits.diff(axis=1).iloc[:, 1]).abs().median())


def _are_even_as_logs(limits: pd.DataFrame, estimates: pd.Series) -> bool:
    """As a ratio's are, whatever it is called."""
    lopsided = _lopsidedness(limits, estimates)
    # Rounding alone makes limits a little lopsided, so only near 1 is a little enough.
    if limits.min(axis=None) <= 0 or lopsided < (0.001 if 0.5 < estimates.median() < 2 else 0.05):
        return False
    return _lopsidedness(limits.apply(np.log), estimates.apply(np.log)) < lopsided / 2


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
