"""The comparisons to make: one per focus predictor and level, and the user's contrasts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from eightstep.answers.scenarios import Followers, distinct_values, shown, typed_value
from eightstep.config import Config
from eightstep.data.columns import level_codes
from eightstep.data.syntax import Node
from eightstep.errors import UserError, located
from eightstep.model.formula import term_columns
from eightstep.model.regression import Regression

MOST_MODERATOR_VALUES = 8
MOST_OVERSHOOT = 0.03
"""How far a step may take the average row past the data, as a share of their range."""


@dataclass(frozen=True)
class Question:
    """The predictor moves by `step` from each row's own value, or else from `start` to `end`.

    `at` is set in every row; `within` keeps the rows that already have those values.
    """

    name: str
    predictor: str
    step: float | None = None
    start: Any = None
    end: Any = None
    at: Mapping[str, Any] = field(default_factory=dict)
    within: Mapping[str, Any] = field(default_factory=dict)
    above: float | None = None
    below: float | None = None
    is_contrast: bool = False
    beyond_data: tuple[str, ...] = ()

    @property
    def change(self) -> str:
        if self.step:
            return f"+{self.step:g}"
        return (
            f"{self.end} vs {self.start}" if isinstance(self.end, str) else f"{shown(self.start)} to {shown(self.end)}"
        )

    @property
    def condition(self) -> str:
        return ", ".join(f"{name} = {shown(value)}" for name, value in {**self.within, **self.at}.items())

    @property
    def label(self) -> str:
        subject = self.name if self.is_contrast else f"{self.predictor} {self.change}"
        return f"{subject} ({self.condition})" if self.condition and not self.is_contrast else subject


def focus_of(model: Regression, config: Config, followers: Followers) -> list[str]:
    own = model.formula.fixed.columns
    return (
        [name for name in own if name not in followers.expressions]
        if config.focus is None
        else [name for name in config.focus if name in own]
    )


def questions_for(model: Regression, frame: pd.DataFrame, config: Config, followers: Followers) -> list[Question]:
    questions = []
    for name in focus_of(model, config, followers):
        levels = distinct_values(model, frame[name])
        overall = (
            [Question(name, name, start=levels[0], end=level) for level in levels[1:]]
            if levels
            else [Question(name, name, _step(model, frame[name], is_bent(model, name, followers)))]
        )
        for question in overall:
            questions += [question, *_by_moderators(model, frame, question)]
    for name, contrast in config.contrasts.items():
        if contrast.of in model.formula.fixed.columns:
            with located(f"contrasts.{name}"):
                start, end = (
                    typed_value(frame[contrast.of], text, level_codes(config.data, contrast.of))
                    for text in (contrast.start, contrast.to)
                )
                at = {
                    column: typed_value(frame[column], text, level_codes(config.data, column))
                    for column, text in contrast.at.items()
                    if column in model.inputs
                }
                margin = max(abs(contrast.above or 0), abs(contrast.below or 0))
                if model.family.quantity == "probability" and margin >= 1:
                    raise UserError(
                        f"a margin is a difference in probability: for {margin:g} points write {margin / 100:g}"
                    )
            beyond = _beyond_data(frame, [(contrast.of, start), (contrast.of, end), *at.items()])
            questions.append(
                Question(name, contrast.of, None, start, end, at, {}, contrast.above, contrast.below, True, beyond)
            )
    return questions


def is_bent(model: Regression, name: str, followers: Followers) -> bool:
    """Whether the linear predictor is anything but a straight line in this predictor."""
    factors = [factor for term in model.formula.fixed.terms for factor in term if name in factor.columns]
    transformed = any(factor.kind != "name" and not _is_only_recoded(factor) for factor in factors)
    return transformed or any(name in node.columns for node in followers.expressions.values())


def varies_by_row(model: Regression, question: Question, followers: Followers) -> bool:
    """Whether the formula lets the change in the linear predictor depend on a row's own values."""
    partners = set(_moderators(model, question.predictor)) - set(question.at)
    return bool(partners or (question.step and is_bent(model, question.predictor, followers)))


def _moderators(model: Regression, name: str) -> list[str]:
    together = [columns for term in model.formula.fixed.terms if name in (columns := term_columns(term))]
    return list(dict.fromkeys(column for columns in together for column in columns if column != name))


def _is_only_recoded(factor: Node) -> bool:
    return factor.is_call("scale", "center", "C", "factor") and factor.parts[0].kind == "name"


def _step(model: Regression, values: pd.Series, bent: bool) -> float:
    """One unit, unless the model curves and one unit is a speck of the data's range or would carry rows far past it."""
    span = values.max() - values.min()
    step = 1.0 if not (bent or model.is_curved) or 1 < span < 1e6 else 10.0 ** math.floor(math.log10(span / 2))
    overshoot = (values + step - values.max()).clip(lower=0).mean()
    return step / 10 if bent and overshoot > MOST_OVERSHOOT * span else step


def _beyond_data(frame: pd.DataFrame, values: list[tuple[str, Any]]) -> tuple[str, ...]:
    return tuple(
        f"{name} = {shown(value)}"
        for name, value in values
        if not isinstance(value, str) and not frame[name].min() <= value <= frame[name].max()
    )


def _by_moderators(model: Regression, frame: pd.DataFrame, question: Question) -> Iterator[Question]:
    for name in _moderators(model, question.predictor):
        if levels := distinct_values(model, frame[name], MOST_MODERATOR_VALUES):
            yield from (replace(question, within={name: level}) for level in levels)
        else:
            quartiles = frame[name].quantile([0.25, 0.5, 0.75])
            digits = 2 - math.floor(math.log10(frame[name].std()))
            yield from (replace(question, at={name: value}) for value in quartiles.round(digits - 1).unique())
