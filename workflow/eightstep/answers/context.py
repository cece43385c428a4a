"""Trying a question on a model before any fit: whether it has an answer, for which rows, and what that means."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from eightstep.answers.predictors import stretches
from eightstep.answers.question import Context, Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.data.lineage import OVERWRITTEN
from eightstep.data.mask import HIDDEN
from eightstep.data.syntax import COMPARISONS
from eightstep.errors import listing
from eightstep.model.rows import Rows
from eightstep.wording import joined, significant


class UnanswerableError(Exception):
    """Its message is why this model has no answer, as a clause."""


def both_scenarios(scenarios: Scenarios, question: Question, frame: pd.DataFrame) -> list[pd.DataFrame]:
    name = question.predictor
    return [scenarios.set(frame, {**question.at, name: end}) for end in question.ends(frame[name])]


def rows_asked_about(scenarios: Scenarios, question: Question) -> Array:
    chosen = np.ones(len(scenarios.frame), bool)
    for name, level in question.within.items():
        chosen &= (scenarios.frame[name] == level).to_numpy()
    return chosen


def possible_rows(scenarios: Scenarios, question: Question, pair: list[pd.DataFrame] | None = None) -> Array:
    names, frame = [question.predictor, *question.at], scenarios.frame
    found = frame[[scenarios.moved(name) for name in names]].notna().all(axis=1).to_numpy()
    for scenario in pair or both_scenarios(scenarios, question, frame):
        found = found & scenarios.possible(scenario, names)
    return found


def in_context(scenarios: Scenarios, question: Question) -> Question:
    name, shape, mask = question.predictor, scenarios.shape(question.predictor), scenarios.blueprint.mask
    values = [(name, question.start), (name, question.end), *question.at.items(), *question.within.items()]
    values = [(column, value) for column, value in values if value is not None]
    stand_ins = {pair: mask.stand_in(*pair) for pair in values}
    ends = [pair for pair in values if pair[0] == name and not isinstance(pair[1], str)]
    if shape.switches and any(map(stand_ins.get, ends)):  # Its neighbour would give a hidden number away.
        stand_ins |= {pair: stand_ins[pair] or HIDDEN for pair in ends}
    question = replace(question, stand_ins=stand_ins)
    for column, value in values:
        if isinstance(value, str) and value not in (levels := scenarios.frame[column].cat.categories):
            known = listing(mask.stand_in(column, level) or level for level in levels)
            raise UnanswerableError(f"{column} has no level '{question.shown(column, value)}' in its rows ({known})")
    _check_compatible(scenarios, [name, *question.at])
    asked = rows_asked_about(scenarios, question)
    before, after = pair = both_scenarios(scenarios, question, scenarios.frame)
    possible = asked & possible_rows(scenarios, question, pair)
    if not possible.any():
        described = " and ".join(filter(None, [f"{name} {question.change}", question.condition]))
        raise UnanswerableError(f"the model cannot compute {described} for any row")
    may_be_void = question.is_contrast or (isinstance(question.end, float) and not shape.is_only("line"))
    if (may_be_void or shape.switches) and _changes_nothing(scenarios, question, possible):
        raise UnanswerableError(f"the model makes the same prediction on both sides of {name} {question.change}")

    columns, lineage = scenarios.model.fixed_columns, scenarios.lineage
    following = [column for column in columns if column != name and scenarios.follows(column, name)]
    beside = lineage.sources(*following) - lineage.sources(name)
    held = [column for column in columns if column not in (name, *following)] + sorted(beside)
    fixed = [scenarios.moved(column) for column in (*question.at, *question.within)]
    context = Context(
        held=tuple(dict.fromkeys(column.removesuffix(OVERWRITTEN) for column in held)),
        moving=tuple(column for column in following if not before[column].equals(after[column])),
        varies_with=tuple(
            partner
            for partner in sorted(shape.partners)
            if lineage.ancestors(partner, without=fixed).difference(lineage.steps)
        ),
        same_for_all=tuple(
            column
            for column in question.at
            if any(scenarios.follows(predictor, column) for predictor in scenarios.model.predictors)
            and not any(scenarios.follows(partner, column) for partner in shape.partners)
        ),
        thresholds=_thresholds(scenarios, question),
        merged=() if question.is_contrast or shape.forms else _merged(scenarios, question),
        share_beyond=0.0 if question.end is not None else _share_beyond(scenarios, after[name]),
        is_curved=isinstance(question.end, float) and bool(shape.forms - {"line"}),
        beyond_data=_beyond_data(scenarios.frame, question, values),
        impossible_rows=int(asked.sum() - possible.sum()),
    )
    return replace(question, context=context)


def _check_compatible(scenarios: Scenarios, names: list[str]) -> None:
    """A derived column can be set only while some column behind it is left free to give that value."""
    moved = [scenarios.moved(name) for name in names]
    for place, variable in enumerate(moved) if len(moved) > 1 else ():
        others = moved[:place] + moved[place + 1 :]
        free = scenarios.free_sources(variable) & scenarios.lineage.ancestors(variable, without=others)
        if not free:
            raise UnanswerableError(f"{joined(names)} cannot be set apart, since one is made from the other")


def _changes_nothing(scenarios: Scenarios, question: Question, rows: Array) -> bool:
    """Then the answer would be exactly 0 by the model's form, whatever the data."""
    model = scenarios.model
    index = np.flatnonzero(rows)[: None if scenarios.shape(question.predictor).partners else 1]
    before, after = (
        model.with_predictors(Rows.of_outcome(np.zeros(len(index))), scenario)
        for scenario in both_scenarios(scenarios, question, scenarios.frame.iloc[index])
    )
    pairs = [(before.designs[term.name], after.designs[term.name]) for term in model.deciding]
    return all(np.allclose(*pair, rtol=0, atol=1e-11) for pair in [*pairs, (model.offset(before), model.offset(after))])


def _thresholds(scenarios: Scenarios, question: Question) -> tuple[str, ...]:
    """The comparisons of a number whose truth differs between the two scenarios."""
    name, mask = question.predictor, scenarios.blueprint.mask
    if not isinstance(question.end, float) or not scenarios.shape(name).switches:
        return ()
    before, after = scenarios.switches_at(name, [question.start, question.end])
    return tuple(
        str(mask.expression(node))
        for (_, node), differs in zip(scenarios.shape(name).switches, before != after, strict=True)
        if differs and node.is_infix(*COMPARISONS, "%in%")
    )


def _merged(scenarios: Scenarios, question: Question) -> tuple[str, ...]:
    name, mask, found = question.predictor, scenarios.blueprint.mask, []
    if name in mask.columns or (name in mask.labels and not isinstance(question.end, str)):
        return ()
    parts = stretches(scenarios, name)
    for state in map(tuple, scenarios.switches_at(name, [question.start, question.end])):
        alike = [values for own, values in parts if own == state]
        if isinstance(question.end, str):
            described = [mask.stand_in(name, level) or level for level in np.concatenate(alike).tolist()]
        else:
            described = [
                f"{significant(values[0])} to {significant(values[-1])}" for values in alike if len(values) > 1
            ]
        if described and sum(map(len, alike)) > 1:
            found.append(joined(described))
    return tuple(found)


def _share_beyond(scenarios: Scenarios, moved: pd.Series) -> float:
    observed = scenarios.frame[moved.name]
    return float(np.average((moved < observed.min()) | (moved > observed.max()), weights=scenarios.people))


def _beyond_data(frame: pd.DataFrame, question: Question, values: list[tuple[str, Any]]) -> tuple[str, ...]:
    found = [
        f"{name} = {question.shown(name, value)}"
        for name, value in values
        if not isinstance(value, str) and not frame[name].min() <= value <= frame[name].max()
    ]
    if question.doubles and (sizes := frame[question.predictor].abs()).max() < 2 * sizes.min():
        found.append(f"twice the smallest {question.predictor}")
    return tuple(dict.fromkeys(found))
