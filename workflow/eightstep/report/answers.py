"""Effects as sentences and tables. They speak of association, never of cause."""

from dataclasses import dataclass

from eightstep.answers.effects import Effect
from eightstep.answers.questions import Question, varies_by_row
from eightstep.answers.scenarios import shown
from eightstep.model.regression import Regression
from eightstep.report.results import ModelResults, Results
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


@dataclass(frozen=True)
class Answer:
    title: str
    lead: str
    details: list[str]
    estimates: list[Estimate]


def _in_points(effect: Effect, model: Regression) -> bool:
    return effect.scale == "difference" and model.family.quantity == "probability"


def _written(effect: Effect, model: Regression, value: float) -> str:
    factor = 100 if _in_points(effect, model) else 1
    return to_precision(factor * value, factor * effect.error_of(value))


def estimate(effect: Effect, own: ModelResults, units: Units) -> Estimate:
    model, question = own.regression, effect.question
    assert model is not None
    others = [
        name for name in model.formula.fixed.columns if name not in (question.predictor, *own.followers.expressions)
    ]
    groups = [f"{name} (groups)" for name in model.formula.group_columns]
    factor = 100 if _in_points(effect, model) else 1
    return Estimate(
        own,
        units.question(question),
        question.condition,
        joined(others + groups, 6) or "nothing",
        units.effect(model, effect.scale) + " (percentage points)" * _in_points(effect, model),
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
    else:
        end, start = (
            value if isinstance(value, str) else units.amount(shown(value), name)
            for value in (question.end, question.start)
        )
        subject = f"having {name} = {end}, compared with {start},"
    return f"Where {question.condition}, {subject}" if question.condition else subject[0].upper() + subject[1:]


def _quantity(model: Regression, scale: str) -> str:
    if model.family.quantity != "probability":
        return f"{'mean' if model.has_mean else 'median'} {model.outcome}"
    event = f"{model.outcome} = {model.event or 1}" if model.family.binary else f"{model.outcome} per trial"
    return f"{'odds' if scale == 'odds_ratio' else 'probability'} of {event}"


def _unit(effect: Effect, model: Regression, units: Units) -> str:
    return " percentage points" if _in_points(effect, model) else f" {units.of(model.outcome)}".rstrip()


def _phrase(effect: Effect, own: ModelResults, units: Units) -> str:
    model, found = own.regression, estimate(effect, own, units)
    assert model is not None
    quantity = _quantity(model, effect.scale)
    if effect.scale != "difference":
        return f"{found.value} times the {quantity} ({found.scale}; 95% interval {found.interval})"
    direction, interval = (
        ("an increase", "95% interval") if effect.estimate >= 0 else ("a decrease", "95% interval of the change")
    )
    size = found.value.removeprefix("−") + _unit(effect, model, units)
    return (
        f"{direction} of {size} in {'the ' * (model.family.quantity == 'probability')}{quantity} ({interval} "
        f"{found.interval})"
    )


def _details(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    lead, model, question = effects[0], own.regression, effects[0].question
    assert model is not None
    sign = "an increase" if lead.p_increase >= 0.5 else "a decrease"
    doubt = "The direction is uncertain: the" if lead.low < lead.no_effect < lead.high else "The"
    details = [f"{doubt} probability of {sign} is {probability(max(lead.p_increase, 1 - lead.p_increase))}."]
    if question.beyond_data:
        details.append(f"This is an extrapolation: the data do not reach {joined(question.beyond_data)}.")
    if varies_by_row(model, question, own.followers):
        details.append("In this model the association differs from row to row, and this is its average.")
    difference = next(effect for effect in effects if effect.scale == "difference")
    if difference is not lead:
        details.append(f"Averaged over the data, that is {_phrase(difference, own, units)}.")
    factor, limits = 100 if _in_points(difference, model) else 1, {"above": question.above, "below": question.below}
    if margins := [
        f"{side} {factor * value:g}".replace("-", "−") for side, value in limits.items() if value is not None
    ]:
        margin = joined(margins) + _unit(difference, model, units)
        details.append(f"The probability that the difference is {margin} is {probability(difference.p_margin)}.")
    return details


def _topic(question: Question) -> tuple[bool, str, str]:
    return question.is_contrast, question.name, question.change


def _why_silent(primary: ModelResults, predictor: str) -> str:
    if primary.failed or not primary.regression:
        return "failed" if primary.failed else "is a Stan program of your own"
    if predictor in primary.regression.formula.fixed.columns:
        return f"takes other steps in {predictor}"
    return f"lacks {predictor}"


def answers(results: Results) -> list[Answer]:
    """What the user asked for comes first. Each has the primary model's sentence, and every candidate's estimate."""
    units, primary = results.units, results.primary
    topics: dict[tuple[bool, str, str], list[tuple[ModelResults, Effect]]] = {}
    for own in {primary.name: primary, **results.models}.values():
        for effect in own.effects:
            topics.setdefault(_topic(effect.question), []).append((own, effect))
    found = []
    for _, entries in sorted(topics.items(), key=lambda topic: not (topic[0][0] or results.config.focus)):
        first, question = entries[0][0], entries[0][1].question
        leading = {own.name: effect.scale for own, effect in reversed(entries)}
        mixed = len(set(leading.values())) > 1  # Every family has differences, so those can stand side by side.
        table = [
            estimate(effect, own, units)
            for own, effect in entries
            if effect.scale == ("difference" if mixed else leading[own.name])
        ]
        overall = [effect for own, effect in entries if own is first and effect.question == question]
        if first is primary:
            lead = f"{_subject(question, units)} is associated with {_phrase(overall[0], first, units)}."
            found.append(Answer(units.question(question), lead, _details(overall, first, units), table))
        else:
            reason = _why_silent(primary, question.predictor)
            found.append(
                Answer(
                    units.question(question),
                    "",
                    [f"The primary model {reason}, so only other candidates answer this."],
                    table,
                )
            )
    return found


def scope(own: ModelResults) -> str:
    """Whom the answers are about."""
    model = own.regression
    if model is None or not own.effects:
        return ""
    notes = ["These are associations, and need not be causes."]
    if any(effect.scale != "difference" or effect.is_skewed for effect in own.effects):
        notes.append("Ratios, and any difference too skewed for a mean, are posterior medians.")
    if own.effects[0].over_observed_groups:
        notes.append(
            f"Answers are averaged over the observed groups of {joined(group.term.label for group in model.groups)}, "
            "each counting once: they are too few to give the mean of all possible groups."
        )
    elif model.groups:
        unit = model.groups[-1].term.label
        notes.append(
            f"Differences and {'risk ' * (model.family.quantity == 'probability')}ratios are for the "
            f"population, in which each {unit} counts once, not for a typical {unit}."
        )
    if any(effect.scale == "odds_ratio" for effect in own.effects):
        alike = "in the other predictors" + ", within one group" * bool(model.groups)
        notes.append(f"Odds ratios are conditional: they compare cases that are alike {alike}.")
    if model.formula.offsets:
        moving = joined(model.predictors_in_offsets)
        notes.append("Differences are at the rows' own offsets" + f", which move with {moving}" * bool(moving) + ".")
    if not model.has_mean:
        notes.append("They are about medians, because this model's outcome has no mean.")
    return " ".join(notes)
