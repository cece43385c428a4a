"""Effects in words. They speak of association, never of cause."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from eightstep.answers.effects import Effect, scales_of
from eightstep.answers.question import Question
from eightstep.data.lineage import OVERWRITTEN
from eightstep.model.model import Model
from eightstep.report import risks
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import counted, joined, probability, to_precision

UNCERTAIN = 0.9
"""A direction is called uncertain below this probability."""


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


def _in_points(effect: Effect, model: Model) -> bool:
    return effect.scale == "difference" and (model.family.counts_events or model.is_time)


def _written(effect: Effect, model: Model, value: float) -> str:
    factor = 100 if _in_points(effect, model) else 1
    return to_precision(factor * value, factor * effect.error_of(value))


def estimate(effect: Effect, own: ModelResults, units: Units) -> Estimate:
    model, question = own.model, effect.question
    groups = dict.fromkeys(f"{group.label} (groups)" for group in model.groups)
    factor = 100 if _in_points(effect, model) else 1
    return Estimate(
        own,
        f"{question.name}: " * question.is_contrast + units.question(replace(question, is_contrast=False)),
        question.condition,
        joined([*question.context.held, *groups], 6) or "nothing",
        units.effect(model, effect.scale, effect.time) + " (percentage points)" * _in_points(effect, model),
        _written(effect, model, effect.estimate),
        " to ".join(_written(effect, model, end) for end in (effect.low, effect.high)),
        probability(effect.p_increase),
        " to ".join(to_precision(factor * end, factor * abs(end) / 100) for end in effect.prior_interval or ()),
    )


def _subject(question: Question, units: Units) -> str:
    name = question.predictor
    if question.step:
        step = f"{question.step:g}"
        amount = units.amount(step, name).removeprefix("1 × ") if units.of(name) else "unit" if step == "1" else step
        subject = f"each extra {amount} of {name}"
    elif question.doubles:
        subject = f"each doubling of {name}"
    else:
        end, start = (
            question.shown(name, value) if isinstance(value, str) else units.amount(question.shown(name, value), name)
            for value in (question.end, question.start)
        )
        subject = f"having {name} = {end}, compared with {start},"
        if question.context.thresholds and not question.is_contrast:
            subject = (
                f"going from {name} = {start} to {end}, across the threshold {joined(question.context.thresholds)},"
            )
    own = question.condition_on(name for name in question.at if name not in question.context.same_for_all)
    return f"Where {own}, {subject}" if own else subject[0].upper() + subject[1:]


def _quantity(model: Model, scale: str) -> str:
    if not model.family.counts_events:
        return f"{'mean' if model.has_mean else 'median'} {model.outcome}"
    event = f"{model.outcome} = {model.event or 1}" if model.family.binary else f"{model.outcome} per trial"
    return f"{'odds' if scale == 'odds_ratio' else 'probability'} of {event}"


def _unit(effect: Effect, model: Model, units: Units) -> str:
    return " percentage points" if _in_points(effect, model) else f" {units.of(model.outcome)}".rstrip()


def _phrase(effect: Effect, own: ModelResults, units: Units) -> str:
    model, found = own.model, estimate(effect, own, units)
    quantity = risks.quantity(effect, model, units) if model.is_time else _quantity(model, effect.scale)
    if not effect.is_difference:
        return f"{found.value} times the {quantity} ({found.scale}; 95% interval {found.interval})"
    direction, interval = (
        ("an increase", "95% interval") if effect.estimate >= 0 else ("a decrease", "95% interval of the change")
    )
    size = found.value.removeprefix("−") + _unit(effect, model, units)
    article = "the " * (model.family.counts_events or model.is_time)
    return f"{direction} of {size} in {article}{quantity} ({interval} {found.interval})"


def _constant_effect(model: Model) -> str:
    """What a term without interactions keeps the same."""
    leading = scales_of(model)[0].replace("_", " ")
    is_linear = leading != "difference" or not model.is_curved
    return leading if is_linear else f"difference on the {model.family.link.name or 'log'} scale"


def _caveats(question: Question, model: Model) -> list[str]:
    context, name, found = question.context, question.predictor, []
    if context.same_for_all:
        found.append(
            f"It was asked at {question.condition_on(context.same_for_all)}, but is not that subgroup's own effect: "
            "the model assumes the same "
            f"{_constant_effect(model)} whatever the {joined(context.same_for_all)}."
        )
    if context.beyond_data:
        found.append(f"This is an extrapolation: the data do not reach {joined(context.beyond_data)}.")
    elif model.is_curved and context.share_beyond > 1 / 3:
        found.append(
            f"That change takes {context.share_beyond:.0%} of the cases past the data, so averages extrapolate."
        )
    if context.merged:
        found.append(f"The model does not tell {name} apart within {joined(context.merged, last='or within')}.")
    if context.moving:
        staying = f", with {joined(context.held, 6)} held fixed" * bool(context.held)
        found.append(f"This includes the change in {joined(context.moving)} that goes with it{staying}.")
    if context.is_curved:
        found.append(f"The model curves in {name}, so other values would give another answer.")
    if context.varies_with:
        found.append(
            f"This model lets the association differ with {joined(context.varies_with)}, and this is its average."
        )
    if context.impossible_rows:
        found.append(
            f"It leaves out {counted(context.impossible_rows, 'row')} for which that change cannot be computed."
        )
    return found


def _is_unbounded(question: Question, own: ModelResults) -> bool:
    """A coefficient for some third level has no bearing on two others."""
    name = question.predictor
    ends = [f"{name}[{question.shown(name, end)}]" for end in (question.start, question.end) if isinstance(end, str)]
    found = [term for column in (name, *question.context.moving) for term in own.unbounded.get(column, [])]
    return any(not ends or f"{name}[" not in term or any(end in term for end in ends) for term in found)


def further_sentences(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    lead, model, question = effects[0], own.model, effects[0].question
    sign = "an increase" if lead.p_increase >= 0.5 else "a decrease"
    likelier = max(lead.p_increase, 1 - lead.p_increase)
    doubt = "The direction is uncertain: the" if likelier < UNCERTAIN else "The"
    spans = f", and the 95% interval includes {lead.no_effect:g}" * bool(
        likelier >= UNCERTAIN and lead.low < lead.no_effect < lead.high
    )
    sign += f" in the {'risk by then' if lead.time else 'hazard' if model.baseline else 'time'}" * model.is_time
    details = [f"{doubt} probability of {sign} is {probability(likelier)}{spans}.", *_caveats(question, model)]
    if _is_unbounded(question, own):
        details.append(
            f"The data leave a term in {question.predictor} unbounded (step 2), so this may lean on the prior."
        )
    if model.is_time:
        return details + _over_time(effects, own, units)
    difference = next(effect for effect in effects if effect.scale == "difference")
    if difference is not lead:
        details.append(f"Averaged over the data, that is {_phrase(difference, own, units)}.")
    elif model.is_curved:
        scale = model.family.link.name or "log"
        details.append(f"The model works on the {scale} scale, so this difference is an average over the data.")
    if question.context.is_curved and not model.is_curved and (span := question.end - question.start) not in (0, 1):
        slope = to_precision(difference.estimate / span, difference.error_of(difference.estimate) / abs(span))
        per = units.of(question.predictor) or "unit"
        details.append(
            f"Between these two values, that is {slope}{_unit(difference, model, units)} per {per} on average."
        )
    return details + _margin(difference, model, units)


def _over_time(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    model, found = own.model, [risks.why_no_ratio(own.model)] if effects[0].time else []
    for time in dict.fromkeys(effect.time for effect in effects if effect.time):
        difference, ratio, area = (effect for effect in effects if effect.time == time)
        change, multiple = estimate(difference, own, units), estimate(ratio, own, units)
        found.append(
            f"{risks.both_risks(difference, own, units)}: a difference of {change.value} percentage points "
            f"({change.interval}), and a risk ratio of {multiple.value} ({multiple.interval}). "
            f"That comes with {_phrase(area, own, units)}.{risks.beyond_follow_up(own, difference)}"
        )
        if effects[0].time not in (None, time):
            found.append(f"The probability of an increase in the risk by then is {change.p_increase}.")
        found += _margin(difference, model, units)
    return found


def _margin(difference: Effect, model: Model, units: Units) -> list[str]:
    question, by = difference.question, f" in risk by {units.time(model, difference.time)}" if difference.time else ""
    factor, limits = 100 if _in_points(difference, model) else 1, {"above": question.above, "below": question.below}
    if margins := [
        f"{side} {factor * value:g}".replace("-", "−") for side, value in limits.items() if value is not None
    ]:
        margin = joined(margins) + _unit(difference, model, units)
        return [f"The probability that the difference{by} is {margin} is {probability(difference.p_margin)}."]
    return []


def lead_sentence(effect: Effect, own: ModelResults, units: Units) -> str:
    changing = own.horizon.changing if own.horizon and effect.time else []
    held = f", had {joined(changing)} never changed" * bool(changing)
    return f"{_subject(effect.question, units)} is associated with {_phrase(effect, own, units)}{held}."


def definitions(own: ModelResults, derive: Mapping[str, str], only_overwritten: bool = False) -> str:
    """What the model's derived columns are. One with the name of a file's column is easily mistaken for it."""
    used = own.lineage.ancestors(*own.model.columns)
    names = [name for name in derive if name in used and (name + OVERWRITTEN in used or not only_overwritten)]
    stated = joined((f"{name} stands for {derive[name]}" for name in names), 12)
    return f"Here {stated}." if names else ""


def scope(own: ModelResults, units: Units) -> str:
    """Whom the answers are about."""
    model = own.model
    notes = [f"The column {why}." for (is_contrast, _), why in own.silences.items() if not is_contrast]
    if not own.effects:
        return " ".join(notes)
    notes.append("These are associations, and need not be causes.")
    if any(effect.scale != "difference" or effect.is_skewed for effect in own.effects):
        notes.append("Ratios, and any difference too skewed for a mean, are posterior medians.")
    if model.is_time:
        return " ".join(notes + risks.scope(own, units))
    if model.trials:
        notes.append(f"Averages are over the trials that {model.trials} counts, not over rows.")
    if own.effects[0].over_observed_groups:
        notes.append(
            f"Answers are averaged over the observed groups of {joined(group.label for group in model.groups)}, "
            "each counting once: they are too few to give the mean of all possible groups."
        )
    elif model.groups:
        unit = model.groups[-1].label
        notes.append(
            f"Differences and {'risk ' * model.family.counts_events}ratios are for the "
            f"population, in which each {unit} counts once, not for a typical {unit}."
        )
    if any(effect.scale == "odds_ratio" for effect in own.effects):
        alike = "in the other predictors" + ", within one group" * bool(model.groups)
        notes.append(f"Odds ratios are conditional: they compare cases that are alike {alike}.")
    if model.offsets:
        moving = joined(model.predictors_in_offsets)
        notes.append("Differences are at the rows' own offsets" + f", which move with {moving}" * bool(moving) + ".")
    if model.is_censored:
        notes.append("They are about the values themselves, which the model places within and beyond their bounds.")
    if not model.has_mean:
        notes.append("They are about medians, because this model's outcome has no mean.")
    return " ".join(notes)
