"""The two parts of an answer about an outcome with many zeros."""

from eightstep.answers.effects import Effect
from eightstep.checks.sensitivity import THRESHOLD
from eightstep.model.family import ZERO
from eightstep.report.estimates import estimate
from eightstep.report.results import ModelResults
from eightstep.report.risks import both_percents
from eightstep.units import Units


def parts(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    model, name = own.model, effects[0].question.predictor
    if not (zero := model.family.zero_part):
        return []
    by_key = {(effect.scale, effect.level): effect for effect in effects}
    found = ["Those include the zeros, and have two parts."]
    if difference := by_key.get(("difference", zero)):
        (before, after), change = both_percents(difference), estimate(difference, own, units)
        found.append(
            f"The probability of a {zero} goes from {before}% to {after}%, a change of {change.value} percentage "
            f"points ({change.interval})."
        )
    else:
        found.append(f"The model assumes that {name} has no bearing on the probability of a {zero}.")
    if ratio := by_key.get(("conditional_ratio", "")):
        rest = estimate(ratio, own, units)
        found.append(f"Without the {zero}s, the mean is {rest.value} times as high ({rest.interval}).")
    else:
        found.append(f"The model assumes that {name} has no bearing on the other values.")
    leaning = own.sensitivity.index[own.sensitivity["prior"] >= THRESHOLD] if len(own.sensitivity) else []
    if any(str(parameter).startswith(ZERO.prefix) for parameter in leaning):
        found.append("This split leans on the priors of the zero part.")
    return found
