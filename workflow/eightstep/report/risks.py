"""The words that answers about a time to an event need."""

from eightstep.answers.effects import Effect, Mean
from eightstep.model.model import Model
from eightstep.model.survival import Survival
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import joined, significant, to_precision


def event_of(model: Model) -> str:
    return f"the event ({model.response.label})" if isinstance(model.response, Survival) else "the event"


def quantity(effect: Effect, model: Model, units: Units) -> str:
    if effect.scale == "rmst_difference":
        free = "free of either event" if model.causes[1:] else "free of the event"
        return f"mean time {free} up to {units.time(model, effect.time or 0)}"
    if effect.time:
        return f"risk of {event_of(model)} by {units.time(model, effect.time)}"
    return f"{'hazard of' if model.baseline else 'time to'} {event_of(model)}"


def percent(mean: Mean) -> tuple[str, str]:
    """A risk and its interval."""
    error = min(100 * mean.sd / 10, 1)
    centre, low, high = (to_precision(100 * own, min(error, 10 * own)) for own in (mean.mean, mean.low, mean.high))
    return centre, f"{low} to {high}"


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
            "throughout, and each compared value from the start."
        )
    if model.groups:
        labels = joined(group.label for group in model.groups)
        notes.append(
            f"Risks are averaged over the effects of {labels}; ratios of hazards or times are within one group."
        )
    notes.append("Censoring is taken to say nothing about the event, given the predictors.")
    return notes


def beyond_follow_up(own: ModelResults, time: float) -> str:
    end = own.horizon.end if own.horizon else time
    return f" This is an extrapolation: the follow-up ends at {significant(end, 4)}." * (time > end)
