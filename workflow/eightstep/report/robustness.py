"""Sentences and tables on how far the primary answer holds."""

from dataclasses import replace

import pandas as pd

from eightstep.answers.alternatives import (
    ADVICE,
    CANDIDATE,
    MAIN_ANALYSIS,
    MOVING_SHIFT,
    Alternative,
    Robustness,
)
from eightstep.answers.departures import thresholds_of
from eightstep.answers.effects import Effect
from eightstep.model.model import Model
from eightstep.report.estimates import in_points, scale_of, written
from eightstep.units import Units
from eightstep.wording import joined, significant


def named(own: Alternative) -> str:
    return f"{own.kind}: {own.label}" if own.kind in (CANDIDATE, ADVICE) else own.label


def _thresholds(values: list[float], effect: Effect, model: Model) -> str:
    return joined((significant(own * (100 if in_points(effect, model) else 1), 6) for own in values), last="or")


def statement(found: Robustness, name: str, model: Model, units: Units) -> str:
    main = found.main
    value, low, high = (written(main, model, own) for own in (main.estimate, main.low, main.high))
    question = replace(main.question, is_contrast=False)
    is_overall = model.visits and model.visits.aliases.keys().isdisjoint({*question.at, *question.within})
    return (
        f"The primary answer is that of {name} for {units.question(question)}{', over all visits' * bool(is_overall)}. "
        f"Its {scale_of(main, model, units)} is {value}, with a 95% interval of {low} to {high}. "
        "No other answer is varied in this part; a contrast chooses which."
    )


def verdict(found: Robustness, model: Model) -> str:
    if not (answered := found.answered):
        return "No alternative gave an answer to set beside it, so nothing here shows that it is robust."
    threshold = _thresholds(found.thresholds, found.main, model)
    shifting = [named(own) for own, effect in answered if found.shifts(effect)]
    crossing = [named(own) for own, effect in answered if found.crosses(effect)]
    by, count = f"by {MOVING_SHIFT:g} posterior sds or more", "the alternatives below"
    if not (shifting or crossing):
        return f"Of {count}, none moves the estimate {by}, or its interval across {threshold}."
    moves = (f"{_quoted(own)} move{'s' * (len(own) == 1)}" if own else "none moves" for own in (shifting, crossing))
    return f"Of {count}, {next(moves)} the estimate {by}, and {next(moves)} an end of its interval across {threshold}."


def _quoted(labels: list[str]) -> str:
    return joined((f"“{label}”" for label in labels), 30)


def shown_table(found: Robustness, model: Model) -> pd.DataFrame:
    main, rows = found.main, []
    for label, count, own in [(MAIN_ANALYSIS, found.rows, main), *((named(a), a.rows, e) for a, e in found.answered)]:
        value, low, high = (written(own, model, number) for number in (own.estimate, own.low, own.high))
        shift = "–" if own is main else significant(round(main.shift_to(own), 1))
        rows.append(
            (label, f"{count:,}", value, f"{low} to {high}", shift, "yes" * (found.shifts(own) or found.crosses(own)))
        )
    return pd.DataFrame(rows, columns=["analysis", "rows", "estimate", "95% interval", "shift", "moves it"])


def unanswered(found: Robustness) -> list[str]:
    return [
        f"“{named(own)}” gives no answer: {own.fault or 'it has none on this scale'}."
        for own in found.alternatives
        if not own.like(found.main)
    ]


def shift_unit(model: Model, units: Units) -> str:
    return "log odds" if model.family.binary else units.of(model.outcome) or f"units of {model.outcome}"


def tipping(found: Robustness, model: Model, units: Units) -> list[str]:
    if not found.tipping:
        return [f"Some outcomes are missing, but there is no tipping point: {found.no_tipping}."] * bool(
            found.no_tipping
        )
    effect = found.difference
    unit, sentences = shift_unit(model, units), [f"This is about the {scale_of(effect, model, units)}."]
    for arm in found.tipping:
        count = f"{arm.missing:,}{' over all visits' * bool(model.visits)}"
        whose = f"the missing outcomes where {effect.question.predictor} = {arm.arm} ({count})"
        ways: dict[str, list[str]] = {}
        for direction, point in zip(("lower", "higher"), arm.points, strict=True):
            if point:
                verb = "exclude" if effect.low < point[1] < effect.high else "include"
                size = f"{significant(abs(point[0]), 2)} {unit} {direction}"
                ways.setdefault(f"{verb} {_thresholds([point[1]], effect, model)}", []).append(size)
        reach, limits = significant(arm.searched, 2), _thresholds(thresholds_of(effect.question), effect, model)
        if not ways:
            sentences.append(
                f"No shift of up to {reach} {unit} either way in {whose} takes the interval across {limits}."
            )
            continue
        for outcome, sizes in ways.items():
            sentences.append(f"The 95% interval would {outcome} if {whose} were {' or '.join(sizes)} than expected.")
        sentences += [f"No shift of up to {reach} {unit} the other way tips it."] * (None in arm.points)
    return sentences
