"""The words that answers about a time to an event need."""

from eightstep.answers.effects import Effect, Mean
from eightstep.model.model import Model
from eightstep.model.survival import Survival
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import joined, significant, to_precision


def event_of(model: Model) -> str:
    label = model.response.label if isinstance(model.response, Survival) else "event"
    return "the event" if label == "event" else f"the event ({label})"


def quantity(effect: Effect, model: Model, units: Units) -> str:
    if effect.scale == "rmst_difference":
        free = "free of either event" if model.causes[1:] else "free of the event"
        return f"mean time {free} up to {units.time(model, effect.time or 0)}"
    if effect.time:
        return f"risk of {event_of(model)} by {units.time(model, effect.time)}"
    return f"{'hazard of' if model.baseline else 'time to'} {event_of(model)}"


def percent(mean: Mean) -> tuple[str, str]:
    """A risk and its interval."""
    centre, low, high = (to_precision(100 * own, min(0.1, 10 * own)) for own in (mean.mean, mean.low, mean.high))
    return centre, f"{low} to {high}"


def both_percents(difference: Effect) -> list[str]:
    return [percent(mean)[0] for mean in difference.means]


def why_no_ratio(model: Model) -> str:
    if model.baseline:
        return "The model lets this hazard ratio change with time, so no single one is given; step 6 draws it."
    return "The model lets the spread of times differ with it too, so there is no single time ratio."


def scope(own: ModelResults, units: Units) -> list[str]:
    model, horizon = own.model, own.horizon
    assert horizon
    notes = ["Risks are standardised: they are the model's average over the people, had all had each value."]
    if model.causes[1:]:
        notes.append(
            "They are cumulative incidences, which allow for the competing event. "
            f"A {model.family.time_scale.replace('_', ' ')} is of the event's own hazard, "
            "among those who have had neither."
        )
    if horizon.start:
        notes.append(
            f"Entry is delayed, so risks and event-free times count from {units.time(model, horizon.start)}, "
            "for those who reach it without an event."
        )
    if horizon.changing:
        notes.append(
            f"Some people's {joined(horizon.changing)} changed during follow-up. Risks hold each person's first values "
            "throughout, and each compared value from the start, so they may be far from the risks that were observed."
        )
    if model.groups:
        labels = joined(model.group_labels)
        notes.append(
            f"Risks are averaged over the effects of {labels}; ratios of hazards or times are within one group."
        )
    notes.append("Censoring is taken to say nothing about the event, given the predictors.")
    return notes


def both_risks(difference: Effect, own: ModelResults, units: Units) -> str:
    assert own.horizon and difference.time
    question, (first, second) = difference.question, both_percents(difference)
    before, after = (
        ("without it", "with that change") if question.end is None else (f"for {value}" for value in question.values)
    )
    given = f", for those who reach {units.time(own.model, own.horizon.start)}," * bool(own.horizon.start)
    if changing := own.horizon.changing:
        given = f"{given or ','} had {joined(changing)} never changed,"
    risks = f"{'would be' if changing else 'is'} {second}% {after} against {first}% {before}"
    return f"By {units.time(own.model, difference.time)}{given} the risk {risks}"


def beyond_follow_up(own: ModelResults, effect: Effect) -> str:
    assert own.horizon and effect.time
    end = own.horizon.end_for(effect.question)
    whose = " of one of these levels" * (end < own.horizon.end)
    return f" This is an extrapolation: the follow-up{whose} ends at {significant(end, 4)}." * (effect.time > end)
