"""Sentences on missed visits and imputed values."""

from eightstep.answers.effects import Effect, at_last_visit
from eightstep.imputation.gaps import Gaps
from eightstep.report.estimates import estimate, phrase
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import counted, joined


def beside_answer(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    """`effects` are all those of one change in a predictor, the leading one first."""
    main, found = at_last_visit(effects, own.model), []
    if main is not effects[0]:
        found.append(f"At the last visit, {main.question.condition}, it is {phrase(main, own, units)}.")
    if complete := own.complete:
        cases = counted(complete.cases, "patient" if own.model.visits else "complete row")
        cases += " with nothing missing" * bool(own.model.visits)
        there = " there" * (main is not effects[0]) + f" for {main.level}" * bool(main.level)
        if other := next((effect for effect in complete.effects if effect.key == main.key), None):
            line = estimate(other, own, units)
            found.append(f"The {cases} alone give {line.value}{there} ({line.scale}; 95% interval {line.interval}).")
        else:
            found.append(f"The {cases} alone give no answer: {complete.fault or 'none of them is in this subgroup'}.")
    if own.gaps:
        share = f"About {main.missing_information:.0%}" if main.missing_information >= 0.015 else "At most about 1%"
        found.append(
            f"{share} of the information on it is missing{' through imputed predictors' * bool(own.model.visits)}."
        )
    return found


def assumptions(own: ModelResults) -> list[str]:
    notes = []
    if found := own.trajectories:
        notes.append(
            f"Answers are averaged over all {found.patients:,} patients and, unless they name one, over all visits."
        )
    if found and (missed := found.patients * len(found.observed) - int(found.observed.sum())):
        notes.append(
            f"The last visit has an outcome for {found.observed[-1]:,} of them, and {missed:,} visits in all have "
            "none. The model takes those outcomes to be like those of patients with the same predictors and observed "
            "visits (missing at random)."
        )
    if own.gaps:
        notes.append(
            f"Answers pool {own.gaps.imputations:,} imputations, which take each missing predictor to be like the "
            "observed ones of rows that are otherwise alike (missing at random)."
        )
    return notes


def method(gaps: Gaps) -> str:
    names = [
        f"{own.label} ({own.missing.size:,} of {len(own.codes):,}"
        + (f", one for each {own.belongs_to})" if own.belongs_to else ")")
        for own in gaps.imputed
    ]
    using = joined(own.label for own in gaps.variables if own.is_auxiliary)
    shared = [own for own in gaps.variables if own.belongs_to and not own.is_auxiliary and gaps.frame[own.name].hasnans]
    carried = joined(f"{own.label} within {own.belongs_to}" for own in shared)
    return (
        f"Blanks were filled from other rows where the value never changed: {carried}. "
        * bool(carried)
        + f"Missing values of {joined(names, 20)} were imputed {gaps.imputations:,} times, from the other predictors"
        f"{f', from {using}' * bool(using)} and from the outcome through the model's own likelihood (Bartlett and "
        "others 2015). "
        * bool(names)
        + "The draws from all completed tables were pooled. Rows with gaps were scored under values that were imputed "
        "without the outcome."
    )
