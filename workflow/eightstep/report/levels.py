"""The words that answers about an ordinal or categorical outcome need."""

from eightstep.answers.effects import Effect
from eightstep.report.estimates import estimate, margin_sentences, phrase
from eightstep.report.results import ModelResults
from eightstep.report.risks import both_percents
from eightstep.units import Units
from eightstep.wording import counted

MOST_NAMED = 6


def _by_level(effects: list[Effect], scale: str) -> list[Effect]:
    return [effect for effect in effects if effect.level and effect.scale == scale]


def _named(effects: list[Effect], own: ModelResults) -> list[Effect]:
    """Of many levels, those at the ends or, without an order, the likeliest. The largest changes would be chance."""
    if len(effects) <= MOST_NAMED:
        return effects
    if own.model.thresholds:
        return [effects[0], effects[-1]]
    return sorted(effects, key=lambda effect: -sum(own.mean for own in effect.means))[:MOST_NAMED]


def _listed(effects: list[Effect], own: ModelResults, units: Units) -> str:
    found = {effect.level: estimate(effect, own, units) for effect in effects}
    return "; ".join(f"{level}: {row.value} ({row.interval})" for level, row in found.items())


def changes(effects: list[Effect], own: ModelResults, units: Units) -> str:
    every = _by_level(effects, "difference")
    named = _named(every, own)
    which = f"the {len(named)} likeliest of the {len(every)} levels of {own.model.outcome}"
    which = which if len(named) < len(every) else f"each level of {own.model.outcome}"
    return (
        f"these changes in the probability of {which}, in percentage points with 95% intervals. "
        f"{_listed(named, own, units)}"
    )


def further(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    model, question, found = own.model, effects[0].question, []
    overall = {effect.scale: effect for effect in effects if not effect.level}
    if ratios := _by_level(effects, "odds_ratio"):
        found.append(
            "The model lets the odds ratio differ between thresholds, so no common one is given. For a level or a "
            f"higher one it is, by level, {_listed(_named(ratios, own), own, units)}."
        )
    others = [phrase(effect, own, units) for effect in overall.values() if effect is not effects[0]]
    found += [f"Averaged over the data, that is {', and '.join(others)}."] * bool(others)
    named = _named(_by_level(effects, "difference"), own)
    before, after = (
        ("without it", "with that change")
        if question.end is None
        else (f"for {question.predictor} = {own}" for own in question.values)
    )
    shares = "; ".join("{}: {}% against {}%".format(effect.level, *both_percents(effect)[::-1]) for effect in named)
    rest = len(model.levels) - len(named)
    found.append(
        f"The probabilities {after} against those {before} are, by level, {shares}."
        + f" Step 6 has {counted(rest, 'more level')}." * bool(rest)
    )
    for effect in [overall["difference"]] if "difference" in overall else named:
        found += margin_sentences(effect, model, units)
    return found
