"""The family that fits an outcome, with its event, trials or exposure."""

import re
from dataclasses import dataclass, field, replace

import pandas as pd

from eightstep.data.categories import as_labels, is_category, truth
from eightstep.data.category_codes import is_named_like_category, looks_like_categories
from eightstep.data.follow_up import EVENT, censoring_columns, follow_up
from eightstep.data.names import COUNT, MEASUREMENT, TIME, has_word, words
from eightstep.data.syntax import quoted
from eightstep.errors import UserError, listing
from eightstep.model.response import event_level
from eightstep.starter.survival import Followed, refuse_bounds

_TRIALS = r"n|m|trials|total|tot|size|tested|attempts|sampled|examined|treated|exposed|number|denominator"
_SUCCESSES = r"(?:n|num)?(?:success|successe|case|dead|death|died|killed|yes|positive|win|correct|passed|admitted)"
_FAILURES = r"(?:n|num)?(?:failure|fail|failed|control|alive|survived|no|negative|losse|incorrect|wrong|rejected)"
_EXPOSURE = (
    r"exposure|expected|pop|population|pyear|pyr|py|(?:person|patient)(?:year|month|day|time)|holder|insured|service|"
    r"\w*atrisk|followup(?:time|year|month|day)?"
)


@dataclass(frozen=True)
class Response:
    values: pd.Series
    """As numbers."""
    family: str
    reason: str
    other_family: str | None = None
    levels: list[str] = field(default_factory=list)
    """The two levels, where the config must say that the second is the event."""
    trials: str | None = None
    derive: dict[str, str] = field(default_factory=dict)
    exposure: str | None = None
    parts: list[str] = field(default_factory=list)
    """The column that gives the trials or the exposure."""
    notes: list[str] = field(default_factory=list)
    followed: Followed | None = None

    @property
    def name(self) -> str:
        return str(self.values.name)

    @property
    def columns(self) -> list[str]:
        return [self.name, *self.parts, *(self.followed.columns if self.followed else ())]

    @property
    def person(self) -> str | None:
        return self.followed.person if self.followed else None

    def size(self, frame: pd.DataFrame) -> pd.Series:
        """Each row's trials or exposure."""
        return frame[self.parts[0]] + (self.values if self.derive else 0)


def describe_outcome(frame: pd.DataFrame, name: str) -> Response:
    values = frame[name]
    if values.nunique() == 2 and values.dtype.kind != "M":
        return _out_of_trials(frame, values) or _binary(frame, values)
    if values.nunique() > 2 and (is_category(values) or _is_coded(frame, values)):
        raise UserError(
            f"the outcome '{name}' looks like a category with {values.nunique():,} levels, and there is no family for "
            "more than two. Decide which levels are the event, and add a yes/no column for it to the table."
        )
    event_level(values, False)  # Refuses a date or a constant.
    refuse_bounds(frame, name)
    if statuses := censoring_columns(frame, name):
        followed = Followed.of(frame, name, statuses)
        reason = "the outcome looks like a time to an event"
        return Response(
            values, "cox", reason, "weibull", derive=followed.derive, notes=followed.notes, followed=followed
        )
    return _out_of_trials(frame, values) or _count(frame, values) or _measurement(values)


def _is_coded(frame: pd.DataFrame, values: pd.Series) -> bool:
    is_named = is_named_like_category(str(values.name)) and values.nunique() <= 12
    return values.dtype.kind == "f" and (
        (is_named and looks_like_categories(values))
        or (values.name in follow_up(frame).statuses and not has_word(str(values.name), COUNT))
    )


def _binary(frame: pd.DataFrame, values: pd.Series) -> Response:
    name = str(values.name)
    if not is_category(values):
        levels, why = list(as_labels(values.drop_duplicates().sort_values())), "the higher code"
        is_plain = levels == ["0", "1"]
    else:
        levels, why = list(values.value_counts().index), "the rarer level"
        is_plain = {truth(level) for level in levels} == {False, True}
        named = [truth(level) if is_plain else _names_event(level) for level in levels]
        if named[0] != named[1]:
            levels, why = levels[:: 1 if named[1] else -1], "by its name"
    note = f"The event is '{levels[1]}'" + ("." if is_plain else f", {why}. If not, swap the two in data.levels.")
    y = (as_labels(values) == levels[1]).astype(float).rename(name)
    response = Response(y, "bernoulli", "the outcome has two values", levels=[] if is_plain else levels, notes=[note])
    if name not in (found := follow_up(frame)).statuses:
        return response
    caution = (
        f"The follow-up in {listing(found.times, 3)} differs between rows, and the model ignores that: it is about "
        "events that were seen, not about the risk over a fixed time. For that, give the time as the outcome."
    )
    return replace(response, notes=[note, caution])


def _names_event(level: str) -> bool:
    return has_word(level, EVENT) and not has_word(level, "no|not|non|never|without|free")


def _is_whole(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and bool(((values.dropna() >= 0) & (values.dropna() % 1 == 0)).all())


def _out_of_trials(frame: pd.DataFrame, y: pd.Series) -> Response | None:
    name = str(y.name)
    if not _is_whole(y) or has_word(name, f"{MEASUREMENT}|{TIME}") and not has_word(name, _SUCCESSES):
        return None
    others = [other for other in frame if other != name and _is_whole(frame[other]) and frame[other].max() > 1]
    reason = "the outcome looks like successes out of trials"
    for other in others:
        is_named = all(has_word(word, f"{_TRIALS}|of|num|patient|subject|at|risk") for word in words(other))
        trials = frame[other].dropna()
        is_bound = (trials >= y[trials.index]).all() and (y.nunique() > 2 or has_word(other, "trials"))
        # Percentages stay level as their samples grow.
        is_percent = y.median() > 20 and y.max() <= 100 < trials.median() and trials.nunique() > 1
        if is_named and has_word(other, _TRIALS) and is_bound and not (is_percent and y.corr(trials) < 0.3):
            note = f"'{other}' is taken as the number of trials. If it is not, use family: negative_binomial."
            return Response(y, "binomial", reason, trials=other, parts=[other], notes=[note])
    for other in others:
        if (_are_opposites(name, other) or _are_opposites(other, name)) and y.nunique() > 2:
            total = f"{name}_and_{other}"
            return Response(
                y,
                "binomial",
                reason,
                trials=total,
                derive={total: f"{quoted(name)} + {quoted(other)}"},
                parts=[other],
                notes=[f"The trials are taken as '{name}' plus '{other}'."],
            )
    return None


def _are_opposites(first: str, second: str) -> bool:
    is_negated = re.fullmatch(f"(?:dis|non|not|un|in){''.join(words(first))}", "".join(words(second)))
    return bool(is_negated) or (has_word(first, _SUCCESSES) and has_word(second, _FAILURES))


def _count(frame: pd.DataFrame, y: pd.Series) -> Response | None:
    name = str(y.name)
    if not _is_whole(y) or has_word(name, MEASUREMENT) or words(name)[-1:] == ["age"]:
        return None
    exposures = [other for other in frame.select_dtypes("number") if other != name and _is_exposure(frame[other], y)]
    counts = y.value_counts().sort_index()
    has_ceiling = counts.iloc[-1] > max(2, counts.max() / 5)
    starts_low = y.min() == 0 or (y.min() <= 2 and y.max() > 10 and y.median() <= 20)
    is_like_poisson = y.min() <= y.mean() / 3 and 0.6 < y.var() / y.mean() < 1.6 and y.skew() > 0.15 and y.max() > 7
    is_shaped = not has_ceiling and ((starts_low and y.skew() > 0.5) or is_like_poisson)
    is_plural = re.search(r"[^sui\W]s$", name.casefold()) and len(name) > 4 and not has_word(name, TIME)
    if not (is_shaped or has_word(name, COUNT) or (is_plural and y.skew() > 0.5) or (exposures and y.skew() > 1)):
        return None
    response = Response(y, "negative_binomial", "the outcome looks like a count", "poisson")
    if not exposures:
        return response
    note = f"'{exposures[0]}' is taken as the exposure, so the model is of a rate. If it is not, remove the offset."
    return replace(response, exposure=exposures[0], parts=exposures[:1], notes=[note])


def _is_exposure(values: pd.Series, y: pd.Series) -> bool:
    is_named = has_word("".join(words(str(values.name))), _EXPOSURE)
    return is_named and values.nunique() > 4 and values.min() >= 0 and not y[values == 0].any()


def _measurement(y: pd.Series) -> Response:
    if y.nunique() <= 11 and (y % 1 == 0).all():
        note = (
            f"'{y.name}' has {y.nunique()} whole values, which are taken as equally spaced. There is no ordinal family."
        )
        return Response(y, "gaussian", "the outcome looks like a score", notes=[note])
    if y.min() > 0 and y.skew() > 0.8:
        return Response(y, "lognormal", "the outcome is positive and skewed", "gamma")
    return Response(y, "gaussian", "the outcome looks like a measurement", "student_t")
