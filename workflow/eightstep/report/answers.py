"""The answers at the top of the report: the primary model's sentences, beside each candidate's estimate."""

from dataclasses import dataclass

from eightstep.answers.effects import Effect, leading
from eightstep.answers.question import Question
from eightstep.report import missing
from eightstep.report.estimates import Estimate, estimate
from eightstep.report.results import ModelResults, Results
from eightstep.report.sentences import further_sentences, lead_sentence
from eightstep.units import Units
from eightstep.wording import joined


@dataclass(frozen=True)
class Answer:
    title: str
    lead: str
    details: list[str]
    estimates: list[Estimate]
    caption: str = ""
    """How the estimates differ in kind from the lead."""


type _Entries = list[tuple[ModelResults, Effect]]


def _subject_of(question: Question) -> tuple[bool, str]:
    return question.is_contrast, question.name


def _by_change(entries: _Entries) -> dict[str, _Entries]:
    found: dict[str, _Entries] = {}
    for own, effect in entries:
        found.setdefault(effect.question.change, []).append((own, effect))
    return found


def _table(entries: _Entries, units: Units) -> list[Estimate]:
    by_model = {own.name: [effect for other, effect in entries if other is own] for own, _ in entries}
    shown = {id(effect) for effects in by_model.values() for effect in leading(effects)}
    kinds = [dict.fromkeys((effect.scale, bool(effect.level)) for effect in effects) for effects in by_model.values()]
    firsts = {next(iter(own)) for own in kinds}
    if len(firsts) > 1 and not any(own.model.is_time for own, _ in entries):
        # What all have can stand side by side, and a difference most plainly.
        options = [("difference", False), ("superiority", False), ("difference", True)]
        if common := next((kind for kind in options if all(kind in own for own in kinds)), None):
            shown = {id(effect) for _, effect in entries if (effect.scale, bool(effect.level)) == common}
    return [estimate(effect, own, units) for own, effect in entries if id(effect) in shown]


def _caption(results: Results, entries: _Entries, change: str) -> str:
    notes = []
    if entries and (asked := entries[0][1].question).change != change:
        notes.append(
            f"So that candidates of different shapes compare, each is asked about {results.units.question(asked)}."
        )
    if any(own.name in results.refitted for own, _ in entries):
        notes.append(f"This table uses the {results.shared_rows:,} rows that all candidates share.")
    if observed := dict.fromkeys(own.name for own, effect in entries if effect.over_observed_groups):
        notes.append(
            f"For {joined(observed)} it is an average over the observed groups, and not over all possible ones."
        )
    return " ".join(notes)


def _why_silent(primary: ModelResults, subject: tuple[bool, str]) -> str:
    if primary.failed or primary.model.source:
        return "its fit failed" if primary.failed else "it is a Stan program of your own"
    if subject in primary.silences:
        return primary.silences[subject]
    moving = {name: effect.question.predictor for effect in primary.effects for name in effect.question.context.moving}
    sources = primary.lineage.ancestors(*primary.model.fixed_columns)
    if subject[1] in moving or subject[1] in sources:
        return f"it is asked about {moving.get(subject[1], 'a column that is derived from it')} instead"
    return f"it has no term {subject[1]}"


def answers(results: Results) -> list[Answer]:
    """What the user asked for comes first. Each has the primary model's sentence, and every candidate's estimate."""
    units, primary = results.units, results.primary
    own_answers: dict[tuple[bool, str], _Entries] = {}
    compared: dict[tuple[bool, str], _Entries] = {}
    for effect in primary.effects:
        own_answers.setdefault(_subject_of(effect.question), []).append((primary, effect))
    for own in {primary.name: primary, **results.models}.values():
        for effect in own.compared_effects:
            compared.setdefault(_subject_of(effect.question), []).append((own, effect))
    found = []
    subjects = dict.fromkeys([*own_answers, *compared, *primary.silences])
    for subject in sorted(subjects, key=lambda subject: not (subject[0] or results.config.focus)):
        tables, leads = _by_change(compared.get(subject, [])), _by_change(own_answers.get(subject, []))
        spare = [entries for change, entries in tables.items() if change not in leads]
        for change, entries in leads.items():
            question = entries[0][1].question
            overall = [effect for _, effect in entries if effect.question == question]
            lead = lead_sentence(overall, primary, units)
            beside = tables.get(change) or (spare.pop(0) if spare and not isinstance(question.end, str) else [])
            details, caption = further_sentences(overall, primary, units), _caption(results, beside, change)
            details += missing.beside_answer([effect for _, effect in entries], primary, units)
            found.append(Answer(units.question(question), lead, details, _table(beside or entries, units), caption))
        reason = [] if leads else [f"The primary model gives no answer: {_why_silent(primary, subject)}."]
        for entries in spare:
            question = entries[0][1].question
            caption = _caption(results, entries, question.change)
            found.append(Answer(units.question(question), "", reason, _table(entries, units), caption))
        if not leads and not spare and subject[0]:
            found.append(Answer(subject[1], "", reason, []))
    return found
