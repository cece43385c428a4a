"""The comparisons to make: those that suit how each focus predictor enters the model, and the user's contrasts."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.context import UnanswerableError, in_context
from eightstep.answers.horizon import Horizon
from eightstep.answers.predictors import (
    distinct_values,
    predictors_behind,
    quartiles,
    rounded,
    stretches,
    why_not_alone,
)
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.config import Config, Contrast
from eightstep.data.categories import find_level, is_category
from eightstep.data.columns import level_codes
from eightstep.data.numbers import as_number
from eightstep.errors import UserError, located
from eightstep.model.formula import term_columns
from eightstep.model.model import Model

MOST_MODERATOR_VALUES = 8


@dataclass(frozen=True)
class Asked:
    focus: list[str]
    questions: list[Question]
    silences: dict[tuple[bool, str], str]
    """Why there is no answer, by whether it is to a contrast, and by the contrast's or predictor's name."""
    horizon: Horizon | None = None
    """For a time to an event."""

    def overall(self, predictor: str) -> list[Question]:
        return [q for q in self.questions if q.predictor == predictor and not (q.is_contrast or q.at or q.within)]


def ask(scenarios: Scenarios, config: Config, moves: Mapping[str, Sequence[Question]] | None = None) -> Asked:
    """`moves` takes the place of the model's own choice of comparisons for some predictors."""
    model = scenarios.model
    columns = _answered_by_default(model)
    named = [name for name in (columns if config.focus is None else config.focus) if _matters(scenarios, name)]
    tied = [name for name in named if not scenarios.lever(name)]
    silences = {(False, name): why_not_alone(scenarios, name) for name in tied}
    focus = predictors_behind(scenarios, named)
    if config.focus is not None:
        focus = [
            found for name in named for found in (predictors_behind(scenarios, [name]) if name in tied else [name])
        ]
    focus, questions = [name for name in dict.fromkeys(focus) if _matters(scenarios, name)], []
    for name in focus:
        for move in (moves or {}).get(name) or _moves(scenarios, name):
            for question in (move, *_by_moderators(scenarios, move)):
                try:
                    questions.append(in_context(scenarios, question))
                except UnanswerableError as reason:
                    silences[False, name] = f"{name} has no answer: {reason}"
        if any(question.predictor == name for question in questions):
            silences.pop((False, name), None)
    for name, contrast in config.contrasts.items():
        try:
            with located(f"contrasts.{name}"):
                questions.append(in_context(scenarios, _contrast(scenarios, name, contrast, config)))
        except UnanswerableError as reason:
            silences[True, name] = str(reason)
    unit = config.data.units.get(model.outcome, "")
    return Asked(
        focus, questions, silences, Horizon.of(model, scenarios.frame, config.times, unit) if model.is_time else None
    )


def _answered_by_default(model: Model) -> list[str]:
    """The fixed terms' columns, but for those that only make strata."""
    strata = model.formula and model.formula.strata
    terms = [factor for own in model.explaining for term in own.written.terms for factor in term if factor != strata]
    return term_columns(tuple(terms))


def between_quartiles(scenarios: Scenarios, name: str) -> Question:
    low, _, high = quartiles(scenarios, name)
    return Question(name, name, start=low, end=high)


def _matters(scenarios: Scenarios, name: str, columns: list[str] | None = None) -> bool:
    """Whether these columns, by default all that decide the mean, depend on it, or it on no more than they do."""
    if name not in scenarios.frame:
        return False
    lineage, columns = scenarios.lineage, columns or scenarios.model.deciding_columns
    is_tied = not scenarios.lever(name) and lineage.sources(name) <= lineage.sources(*columns)
    return is_tied or scenarios.moved(name) in lineage.ancestors(*columns)


def _moves(scenarios: Scenarios, name: str) -> list[Question]:
    shape, levels = scenarios.shape(name), distinct_values(scenarios, name)
    if levels:
        pairs = [(levels[0], level) for level in levels[1:]]
    elif shape.is_only("line"):
        return [Question(name, name, _step(scenarios, name))]
    elif shape.is_only("log"):
        return [Question(name, name, doubles=True)]
    elif not shape.switches:
        return [between_quartiles(scenarios, name)]
    else:
        pairs = _across_thresholds(scenarios, name) + _between_thresholds(scenarios, name)
    return [Question(name, name, start=start, end=end) for start, end in pairs]


def _step(scenarios: Scenarios, name: str) -> float:
    """One unit, unless the mean curves and one unit is a speck of the data's range, or more than all of it."""
    span = scenarios.frame[name].max() - scenarios.frame[name].min()
    return 1.0 if not scenarios.model.is_curved or 1 < span < 1e6 else 10.0 ** math.floor(math.log10(span / 2))


def _across_thresholds(scenarios: Scenarios, name: str) -> list[tuple[float, float]]:
    """Between the nearest values on either side. A staircase is compared with its first step, as a category is."""
    parts = stretches(scenarios, name)
    if scenarios.shape(name).forms:
        pairs = [(before[-1], after[0]) for (_, before), (_, after) in pairwise(parts)]
    else:
        firsts = {state: values[0] for state, values in reversed(parts) if state != parts[0][0]}
        pairs = [(parts[0][1][-1], value) for value in sorted(firsts.values())]
    low, _, high = quartiles(scenarios, name)
    scale = (high - low) / (10 if scenarios.shape(name).forms else 1)  # A slope adds to the jump over any gap.
    return [(rounded(scenarios, name, a, scale), rounded(scenarios, name, b, scale)) for a, b in pairs]


def _between_thresholds(scenarios: Scenarios, name: str) -> list[tuple[float, float]]:
    forms, pairs = scenarios.shape(name).forms, []
    for values in [values for _, values in stretches(scenarios, name) if forms and len(values) > 1]:
        low, middle, high = quartiles(scenarios, name, values)
        is_slope = forms == {"line"} and middle + 1 <= values[-1] and high - low < 1e3
        pairs.append((middle, middle + 1) if is_slope else (low, high))
    return pairs


def _by_moderators(scenarios: Scenarios, question: Question) -> Iterator[Question]:
    partners = scenarios.shape(question.predictor).partners
    in_order = [str(name) for name in scenarios.frame if name in partners]
    for name in predictors_behind(scenarios, in_order) if partners else ():
        if not _matters(scenarios, name, scenarios.model.predictors):  # It is only in an offset.
            continue
        term = scenarios.model.visits
        visits = term.aliases.get(name) if term else None
        if levels := visits or distinct_values(scenarios, name, MOST_MODERATOR_VALUES):
            yield from (replace(question, within={name: level}) for level in levels)
        else:
            values = quartiles(scenarios, name)
            if scenarios.shape(name).switches:  # Every side of a threshold, wherever the quartiles lie.
                parts = stretches(scenarios, name)[:MOST_MODERATOR_VALUES]
                values = [quartiles(scenarios, name, part)[1] for _, part in parts]
            yield from (replace(question, at={name: value}) for value in dict.fromkeys(values))


def asked_again(scenarios: Scenarios, question: Question) -> Question:
    """Another model's question, if this one can answer it."""
    _check_settable(scenarios, question.predictor, question.at)
    values = {question.predictor: question.end, **question.at, **question.within}
    for name, value in values.items():
        if name not in scenarios.frame:
            raise UnanswerableError(f"the model lacks {name}")
        if isinstance(value, str) != is_category(scenarios.frame[name]):
            raise UnanswerableError(f"it takes {name} as levels")
    return in_context(scenarios, question)


def _check_settable(scenarios: Scenarios, varied: str, held: Iterable[str]) -> None:
    for column in (varied, *held):
        is_known = column in scenarios.frame and scenarios.lever(column)
        if not (_matters(scenarios, column) or (is_known and column != varied)):
            elsewhere = f"{column} enters only the spread, the group terms or the trials"
            raise UnanswerableError(elsewhere if is_known else f"the model lacks {column}")
        if not is_known:
            raise UnanswerableError(why_not_alone(scenarios, column) + ". Ask about a column that it is made from")


def _contrast(scenarios: Scenarios, name: str, contrast: Contrast, config: Config) -> Question:
    _check_settable(scenarios, contrast.of, contrast.at)
    margin = max(abs(contrast.above or 0), abs(contrast.below or 0))
    model = scenarios.model
    if (
        (model.family.link.is_probability or model.is_time)
        and margin >= 1
        and not (model.levels and model.response.is_amount)
    ):
        quantity = "probability" if model.discrete or model.is_time else "proportion"
        raise UserError(f"a margin is a difference in {quantity}: for {margin:g} points write {margin / 100:g}")

    def typed(column: str, text: str) -> Any:
        return _typed_value(scenarios.frame[column], text, level_codes(config.data, column))

    return Question(
        name,
        contrast.of,
        start=typed(contrast.of, contrast.start),
        end=typed(contrast.of, contrast.to),
        at={column: typed(column, text) for column, text in contrast.at.items()},
        above=contrast.above,
        below=contrast.below,
        is_contrast=True,
    )


def _typed_value(values: pd.Series, text: str, codes: Mapping[str, str]) -> Any:
    """A value from the config as the column holds it."""
    if values.dtype.kind == "M":
        raise UserError(f"'{values.name}' is a date. Ask about a column that is derived from it.")
    if not is_category(values):
        number = as_number(text)
        if number is None or not np.isfinite(number):
            raise UserError(f"'{values.name}' is a number, and '{text}' is not")
        return number
    levels = list(values.cat.categories)
    return find_level(text, levels) or find_level(codes.get(find_level(text, codes) or "", ""), levels) or text
