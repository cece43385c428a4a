"""Sentences on missed visits and imputed values."""

from eightstep.answers.effects import Effect, at_last_visit
from eightstep.report.estimates import phrase
from eightstep.report.results import ModelResults
from eightstep.units import Units


def beside_answer(effects: list[Effect], own: ModelResults, units: Units) -> list[str]:
    """`effects` are all those of one change in a predictor, the leading one first."""
    main = at_last_visit(effects, own.model)
    if main is effects[0]:
        return []
    return [f"At the last visit, {main.question.condition}, it is {phrase(main, own, units)}."]


def assumptions(own: ModelResults) -> list[str]:
    if not (found := own.trajectories) or not own.model.visits:
        return []
    notes = [f"Answers are averaged over all {found.patients:,} patients and, unless they name one, over all visits."]
    if missed := found.patients * len(found.observed) - int(found.observed.sum()):
        notes.append(
            f"The last visit has an outcome for {found.observed[-1]:,} of them, and {missed:,} visits have none. "
            "The model takes those to be like the outcomes of patients with the same predictors and observed visits "
            "(missing at random)."
        )
    return notes
