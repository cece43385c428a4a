"""One effect as a line of a table, and as a phrase."""

import re
from dataclasses import dataclass, replace

from eightstep.answers.effects import Effect
from eightstep.model.model import Model
from eightstep.report import risks
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import joined, probability, to_precision


@dataclass(frozen=True)
class Estimate:
    """One line of a table of effects."""

    model: ModelResults
    label: str
    condition: str
    adjusts_for: str
    scale: str
    value: str
    interval: str
    p_increase: str
    prior: str
    level: str


def in_points(effect: Effect, model: Model) -> bool:
    is_probability = model.family.counts_events or model.is_time or bool(effect.level)
    return effect.scale == "superiority" or (effect.scale == "difference" and is_probability)


def scale_of(effect: Effect, model: Model, units: Units, level: str = "") -> str:
    """`level` stands for the effect's own."""
    points = " (%)" if effect.scale == "superiority" else " (percentage points)" * in_points(effect, model)
    return units.effect(model, effect.scale, effect.time, level or effect.level) + points


def written(effect: Effect, model: Model, value: float) -> str:
    factor = 100 if in_points(effect, model) else 1
    return to_precision(factor * value, factor * effect.error_of(value))


def estimate(effect: Effect, own: ModelResults, units: Units) -> Estimate:
    model, question = own.model, effect.question
    groups = [f"{label} (groups)" for label in model.group_labels]
    factor = 100 if in_points(effect, model) else 1
    return Estimate(
        own,
        f"{question.name}: " * question.is_contrast + units.question(replace(question, is_contrast=False)),
        question.condition,
        joined([*question.context.held, *groups], 6) or "nothing",
        scale_of(effect, model, units, "the level" if model.levels and effect.level else ""),
        written(effect, model, effect.estimate),
        " to ".join(written(effect, model, end) for end in (effect.low, effect.high)),
        probability(effect.p_increase),
        " to ".join(to_precision(factor * end, factor * abs(end) / 100) for end in effect.prior_interval or ()),
        effect.level,
    )


def _quantity(model: Model, scale: str) -> str:
    if model.levels and scale == "odds_ratio":
        return f"odds of a higher level of {model.outcome}"
    if not model.family.counts_events:
        return f"{'mean' if model.has_mean else 'median'} {model.outcome}"
    event = f"{model.outcome} = {model.event or 1}" if model.family.binary else f"{model.outcome} per trial"
    return f"{'odds' if scale == 'odds_ratio' else 'probability'} of {event}"


def unit_of(effect: Effect, model: Model, units: Units) -> str:
    return " percentage points" if in_points(effect, model) else f" {units.of(model.outcome)}".rstrip()


def phrase(effect: Effect, own: ModelResults, units: Units) -> str:
    model, found = own.model, estimate(effect, own, units)
    quantity = risks.quantity(effect, model, units) if model.is_time else _quantity(model, effect.scale)
    if effect.scale == "superiority":
        article = "an" if re.match(r"8|1[18](?!\d)", found.value) else "a"
        return (
            f"{article} {found.value}% chance of a higher level of {model.outcome} (95% interval {found.interval}; "
            "ties count half, so 50% is no difference)"
        )
    if not effect.is_difference:
        return f"{found.value} times the {quantity} ({found.scale}; 95% interval {found.interval})"
    direction, interval = (
        ("an increase", "95% interval") if effect.estimate >= 0 else ("a decrease", "95% interval of the change")
    )
    size = found.value.removeprefix("−") + unit_of(effect, model, units)
    article = "the " * (model.family.counts_events or model.is_time)
    direction = direction if re.search("[1-9]", found.value) else "a change"
    return f"{direction} of {size} in {article}{quantity} ({interval} {found.interval})"


def margin_sentences(difference: Effect, model: Model, units: Units) -> list[str]:
    question, by = difference.question, f" in risk by {units.time(model, difference.time)}" if difference.time else ""
    by += f" in the probability of {difference.level}" * bool(difference.level)
    factor, limits = 100 if in_points(difference, model) else 1, {"above": question.above, "below": question.below}
    if margins := [
        f"{side} {factor * value:g}".replace("-", "−") for side, value in limits.items() if value is not None
    ]:
        margin = joined(margins) + unit_of(difference, model, units)
        return [f"The probability that the difference{by} is {margin} is {probability(difference.p_margin)}."]
    return []
