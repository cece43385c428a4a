"""Effects in words. They speak of association, never of cause."""

from collections.abc import Mapping

from eightstep.answers.effects import Effect
from eightstep.answers.estimands import scales_of
from eightstep.answers.question import Question
from eightstep.data.lineage import OVERWRITTEN
from eightstep.model.model import Model
from eightstep.report import levels, missing, risks, zeros
from eightstep.report.estimates import estimate, margin_sentences, phrase, unit_of
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import counted, joined, probability, to_precision

UNCERTAIN = 0.9
"""A direction is called uncertain below this probability."""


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


def _constant_effect(model: Model) -> str:
    """What a term without interactions keeps the same."""
    if model.family.is_joint:
        return "coefficients"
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
    spans = f", and the 95% interval includes {'50%' if lead.scale == 'superiority' else f'{lead.no_effect:g}'}" * bool(
        likelier >= UNCERTAIN and lead.low < lead.no_effect < lead.high
    )
    sign += f" in the {'risk by then' if lead.time else 'hazard' if model.baseline else 'time'}" * model.is_time
    sign = f"a shift to {'higher' if lead.p_increase >= 0.5 else 'lower'} levels" if model.levels else sign
    details = [f"{doubt} probability of {sign} is {probability(likelier)}{spans}."] * (not lead.level)
    details += _caveats(question, model)
    if _is_unbounded(question, own):
        details.append(
            f"The data leave a term in {question.predictor} unbounded (step 2), so this may lean on the prior."
        )
    if model.is_time:
        return details + _over_time(effects, own, units)
    if model.levels:
        return details + levels.further(effects, own, units)
    difference = next(effect for effect in effects if effect.scale == "difference")
    if difference is not lead:
        details.append(f"Averaged over the data, that is {phrase(difference, own, units)}.")
    elif model.is_curved:
        scale = model.family.link.name or "log"
        details.append(f"The model works on the {scale} scale, so this difference is an average over the data.")
    if question.context.is_curved and not model.is_curved and (span := question.end - question.start) not in (0, 1):
        slope = to_precision(difference.estimate / span, difference.error_of(difference.estimate) / abs(span))
        per = units.of(question.predictor) or "unit"
        details.append(
            f"Between these two values, that is {slope}{unit_of(difference, model, units)} per {per} on average."
        )
    return details + margin_sentences(difference, model, units) + zeros.parts(effects, own, units)


def _over_time(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    model, found = own.model, [risks.why_no_ratio(own.model)] if effects[0].time else []
    for time in dict.fromkeys(effect.time for effect in effects if effect.time):
        difference, ratio, area = (effect for effect in effects if effect.time == time)
        change, multiple = estimate(difference, own, units), estimate(ratio, own, units)
        found.append(
            f"{risks.both_risks(difference, own, units)}: a difference of {change.value} percentage points "
            f"({change.interval}), and a risk ratio of {multiple.value} ({multiple.interval}). "
            f"That comes with {phrase(area, own, units)}.{risks.beyond_follow_up(own, difference)}"
        )
        if effects[0].time not in (None, time):
            found.append(f"The probability of an increase in the risk by then is {change.p_increase}.")
        found += margin_sentences(difference, model, units)
    return found


def lead_sentence(effects: list[Effect], own: ModelResults, units: Units) -> str:
    if (effect := effects[0]).level:
        return f"{_subject(effect.question, units)} is associated with {levels.changes(effects, own, units)}."
    changing = own.horizon.changing if own.horizon and effect.time else []
    held = f", had {joined(changing)} never changed" * bool(changing)
    return f"{_subject(effect.question, units)} is associated with {phrase(effect, own, units)}{held}."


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
    if model.thresholds:
        notes.append(f"The levels of {model.outcome} rise from {model.levels[0]} to {model.levels[-1]}.")
    if any(not effect.is_difference or effect.is_skewed for effect in own.effects):
        notes.append("Ratios, and any difference too skewed for a mean, are posterior medians.")
    if assumed := missing.assumptions(own):
        notes += [
            *assumed,
            "The target sensitivity shows what follows if the missing differ." * bool(own.complete and model.visits),
        ]
    if model.is_time:
        return " ".join(notes + risks.scope(own, units))
    if model.trials:
        notes.append(f"Averages are over the trials that {model.trials} counts, not over rows.")
    if own.effects[0].over_observed_groups:
        notes.append(
            f"Answers are averaged over the observed groups of {joined(model.group_labels)}, "
            "each counting once: they are too few to give the mean of all possible groups."
        )
    elif model.groups and not model.visits:
        unit, ratios = model.groups[-1].label, f"Differences and {'risk ' * model.family.counts_events}ratios"
        notes.append(
            f"{'Probabilities and their differences' if model.levels else ratios} are for the "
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
