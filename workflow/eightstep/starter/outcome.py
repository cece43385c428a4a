"""The family that fits an outcome, with its event, trials or exposure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from eightstep.data.categories import as_labels, is_category, to_category, truth
from eightstep.data.category_codes import is_named_like_category, looks_like_categories
from eightstep.data.follow_up import EVENT, censoring_columns, follow_up
from eightstep.data.names import COUNT, MEASUREMENT, TIME, has_word, words
from eightstep.data.syntax import quoted
from eightstep.errors import UserError, listing
from eightstep.limits import MAX_ROWS
from eightstep.model.response import event_level
from eightstep.starter.levels import order_by_meaning
from eightstep.starter.studies import Studies, of_arms, of_estimates
from eightstep.starter.survival import Followed, refuse_bounds

_TRIALS = r"n|ni|m|trials|total|tot|size|tested|attempts|sampled|examined|treated|exposed|number|denominator"
_SUCCESSES = r"(?:n|num)?(?:success|successe|case|dead|death|died|killed|yes|positive|win|correct|passed|admitted)"
_FAILURES = r"(?:n|num)?(?:failure|fail|failed|control|alive|survived|no|negative|losse|incorrect|wrong|rejected)"
_AMOUNT = (
    r"\w*earn\w*|salar\w+|pay|dollar|usd|eur|euro|gbp|expen\w+|spend\w*|spent|revenue|sale|charge|fee|wealth|rent|"
    "donation|hour|minute"
)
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
    """Where the config must give their order, or say that the second of two is the event."""
    trials: str | None = None
    derive: dict[str, str] = field(default_factory=dict)
    exposure: str | None = None
    parts: list[str] = field(default_factory=list)
    """The column that gives the trials or the exposure."""
    notes: list[str] = field(default_factory=list)
    followed: Followed | None = None
    studies: Studies | None = None
    frequency: str | None = None

    @property
    def name(self) -> str:
        return str(self.values.name)

    @property
    def columns(self) -> list[str]:
        return [self.name, *self.parts, *(name for own in (self.followed, self.studies) if own for name in own.columns)]

    @property
    def person(self) -> str | None:
        return self.followed.person if self.followed else None

    @property
    def settings(self) -> dict[str, str | None]:
        """The keys that every candidate needs."""
        return {"trials": self.trials, "se": self.studies.se if self.studies else None, "frequency": self.frequency}

    def size(self, frame: pd.DataFrame) -> pd.Series:
        """Each row's trials or exposure."""
        return frame[self.parts[0]] + (self.values if self.derive else 0)


def frequency_column(frame: pd.DataFrame, outcome: str) -> str | None:
    """Of a table with one row for each combination of a few categories."""
    is_amount = not is_category(frame[outcome]) and frame[outcome].nunique() > 2
    for name in frame.columns.drop(outcome):
        if re.fullmatch("freq|frequency" + "|n|count|cases" * (not is_amount), name.casefold()) and _is_whole(
            frame[name]
        ):
            cells = frame[
                [other for other in frame if other != name and (other == outcome or not frame[other].is_unique)]
            ]
            is_crossed = frame[name].notna().all() and cells.nunique().max() <= 30 and not cells.duplicated().any()
            if is_crossed and frame[name].max() > 1 and frame[name].sum() <= MAX_ROWS:
                return str(name)
    return None


def describe_outcome(frame: pd.DataFrame, name: str, stored_order: Sequence[str] = ()) -> Response:
    if studies := of_estimates(frame, name):
        reason = "the rows look like studies' estimates"
        return Response(frame[name], "gaussian", reason, derive=studies.derive, notes=[studies.note], studies=studies)
    response = _of_cases(frame, name, stored_order)
    if response.parts and (studies := of_arms(frame, response.columns)) and (studies.arm or response.trials):
        family = "binomial" if response.trials else "poisson"
        return replace(response, family=family, other_family=None, studies=studies)
    return response


def of_visits(values: pd.Series, stored_order: Sequence[str]) -> Response:
    """A score is taken as a measurement even if it is skewed, since only that has `repeated`."""
    found = _of_cases(values.to_frame(), str(values.name), stored_order)
    if found.family in ("bernoulli", "ordinal", "categorical") or (has_word(found.name, COUNT) and _is_whole(values)):
        return replace(found, other_family=None)
    return Response(values, "gaussian", "the outcome looks like a measurement")


def _of_cases(frame: pd.DataFrame, name: str, stored_order: Sequence[str]) -> Response:
    values = frame[name]
    if values.nunique() == 2 and values.dtype.kind != "M":
        return _out_of_trials(frame, values) or _binary(frame, values)
    if values.nunique() > 2 and (is_category(values) or _is_coded(frame, values)):
        return _of_levels(frame, values, stored_order)
    event_level(values, False)  # Refuses a date or a constant.
    refuse_bounds(frame, name)
    if statuses := censoring_columns(frame, name):
        followed = Followed.of(frame, name, statuses)
        reason = "the outcome looks like a time to an event"
        return Response(
            values, "cox", reason, "weibull", derive=followed.derive, notes=followed.notes, followed=followed
        )
    return _out_of_trials(frame, values) or _count(frame, values) or _measurement(values)


def _of_levels(frame: pd.DataFrame, values: pd.Series, stored_order: Sequence[str]) -> Response:
    name, levels = str(values.name), list(to_category(values).cat.categories)
    if name in (found := follow_up(frame)).statuses:
        raise UserError(
            f"the outcome '{name}' looks like a status after follow-up. "
            f"Give the time as the outcome: {listing(found.times)}."
        )
    order = order_by_meaning(levels) or list(stored_order)
    codes = as_labels(values).map({level: place for place, level in enumerate(order or levels)}).astype(float)
    if order:
        note = f"The levels are taken to rise from '{order[0]}' to '{order[-1]}'. Without an order, use categorical."
        return Response(codes, "ordinal", "the outcome's levels have an order", levels=order, notes=[note])
    note = "The levels are taken to have no order. If they have one, list it in data.levels and use family: ordinal."
    return Response(codes, "categorical", "the outcome has several levels", notes=[note])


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
    if (
        has_word(name, _AMOUNT)
        and not has_word(name, COUNT)
        or y[y > 0].median() > 500
        and not _is_named_count(frame, y)
    ):
        return None
    exposures = [other for other in frame.select_dtypes("number") if other != name and _is_exposure(frame[other], y)]
    counts = y.value_counts().sort_index()
    has_ceiling = counts.iloc[-1] > max(2, counts.max() / 5)
    starts_low = y.min() == 0 or (y.min() <= 2 and y.max() > 10 and y.median() <= 20)
    is_like_poisson = y.min() <= y.mean() / 3 and 0.6 < y.var() / y.mean() < 1.6 and y.skew() > 0.15 and y.max() > 7
    is_shaped = not has_ceiling and ((starts_low and y.skew() > 0.5) or is_like_poisson or _has_extra_zeros(y))
    is_plural = re.search(r"[^sui\W]s$", name.casefold()) and len(name) > 4 and not has_word(name, TIME)
    if not (is_shaped or has_word(name, COUNT) or (is_plural and y.skew() > 0.5) or (exposures and y.skew() > 1)):
        return None
    response = Response(y, "negative_binomial", "the outcome looks like a count", "poisson")
    if _has_extra_zeros(y):
        reason = "the outcome looks like a count with more zeros than its other values suggest"
        response = Response(y, "zero_inflated_negative_binomial", reason, "negative_binomial")
    if not exposures:
        return response
    note = f"'{exposures[0]}' is taken as the exposure, so the model is of a rate. If it is not, remove the offset."
    return replace(response, exposure=exposures[0], parts=exposures[:1], notes=[note])


def _is_named_count(frame: pd.DataFrame, y: pd.Series) -> bool:
    others = frame.select_dtypes("number").drop(columns=y.name)
    return has_word(str(y.name), COUNT) or any(_is_exposure(values, y) for _, values in others.items())


def _has_extra_zeros(y: pd.Series) -> bool:
    """A second peak, away from the one at 0. One count's distribution never has that."""
    counts = np.bincount(y.clip(upper=10_000).astype(int), minlength=4)
    return bool(
        counts[0] >= max(5, 0.1 * len(y), 2 * int(counts[1])) and counts[1] <= 1.2 * counts[2:].max() and y.max() > 3
    )


def _is_exposure(values: pd.Series, y: pd.Series) -> bool:
    is_named = has_word("".join(words(str(values.name))), _EXPOSURE)
    return is_named and values.nunique() > 4 and values.min() >= 0 and not y[values == 0].any()


def _measurement(y: pd.Series) -> Response:
    if y.nunique() <= 11 and ((y % 1 == 0).all() or len(y) >= 4 * y.nunique()):
        return Response(y, "ordinal", "the outcome looks like a score with a few values")
    if y.min() > 0 and y.max() < 1:
        return Response(y, "beta", "the outcome looks like a proportion", "gaussian")
    if y.min() >= 0 and y.max() == 1 and y.nunique() <= 500:
        return Response(y, "ordinal", "the outcome looks like a proportion, and reaches an end, which beta cannot")
    if y.min() == 0 and (y == 0).sum() >= max(5, 0.05 * len(y), 2 * y[y > 0].value_counts().max()):
        return Response(y, "hurdle_gamma", "the outcome is an amount that is often exactly 0", "hurdle_lognormal")
    if y.min() > 0 and y.skew() > 0.8:
        return Response(y, "lognormal", "the outcome is positive and skewed", "gamma")
    return Response(y, "gaussian", "the outcome looks like a measurement", "student_t")
