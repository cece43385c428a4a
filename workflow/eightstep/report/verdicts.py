"""Sentences on the rows, the predictions, the ranking and the checks."""

from dataclasses import dataclass, field

import pandas as pd

from eightstep.checks.findings import Finding
from eightstep.model.survival import Survival
from eightstep.report.results import ModelResults, Results
from eightstep.validation.comparison import KINDS
from eightstep.wording import counted, joined, probability, significant


@dataclass(frozen=True)
class Concern:
    """One fault, with the models that have it in just these numbers and with just this advice."""

    finding: Finding
    models: list[str]
    alike: list[Concern] = field(default_factory=list)
    """The same fault in other models, each with its own numbers and advice."""

    @property
    def source(self) -> str:
        return f"Step {self.finding.step}, {joined(self.models) or self.finding.about}."


def concerns(results: Results) -> list[Concern]:
    """Faults in the data, then failures, then what touches the primary model."""
    primary = results.config.primary_model
    equal: dict[Finding, Concern] = {}
    for name, finding in sorted(
        results.all_findings, key=lambda entry: (entry[0] is not None, entry[1].status != "fail", entry[0] != primary)
    ):
        if finding.status != "pass":
            equal.setdefault(finding, Concern(finding, [])).models.extend(filter(None, [name]))
    merged: dict[tuple[str, str, str], Concern] = {}
    for finding, concern in equal.items():
        gist = "".join(letter for letter in finding.message if letter.isalpha())
        first = merged.setdefault((finding.check, finding.status, gist), concern)
        if first is not concern:
            first.alike.append(concern)
    return list(merged.values())


def rows_used(results: Results) -> str:
    selection, losses = results.selection, []
    if selection.filtered_out:
        losses.append(f"the filter left out {selection.filtered_out:,}")
    if selection.incomplete:
        losses.append(f"{selection.incomplete:,} lacked a value of {joined(selection.missing, 4, 'or')}")
    if selection.missed_visits:
        losses.append(f"{selection.missed_visits:,} are of visits without an outcome")
    if selection.no_trials:
        losses.append(f"{selection.no_trials:,} had no trials")
    whose = " by the primary model" * bool(results.refitted)
    people = f" They are of {counted(results.people, 'person')}." if results.people else ""
    people += _events(results)
    if selection.imputed_rows:
        people += f" In {counted(selection.imputed_rows, 'row')}, {joined(selection.imputed, 4, 'or')} was imputed."
    elif results.config.impute and not results.primary.model.source:
        people += " None needed imputing."
    if stack := results.config.data.stack:
        people += f" Each of the file's rows was stacked into {len(stack.columns)}, one for each {stack.names}."
    if results.frequency:
        name, count, empty = results.frequency
        people += f" Here and below, each of the file's {count:,} rows counts as many times as its {name} says"
        people += f", which is 0 for {empty:,}." if empty else "."
    if not losses:
        return f"All {selection.used:,} rows were used{whose}.{people}"
    return f"{selection.used:,} of {selection.in_file:,} rows were used{whose}: {joined(losses)}.{people}"


def _events(results: Results) -> str:
    if "events" not in results.counts:
        return ""
    counts = results.counts.iloc[0]
    competing = f", {counts['competing events']} in a competing one" if "competing events" in counts else ""
    return (
        f" Follow-up ended for {counts['events']} in the event{competing}, and for {counts['censored']} by censoring."
    )


def counts_caption(results: Results) -> str:
    if "events" not in results.counts:
        return "What is known of the outcome."
    unit, notes = results.units.of(results.primary.model.outcome), ""
    if not results.people:
        notes = " Without study.id, each row counts as a person."
    elif results.people < results.selection.used:
        notes = " Someone whose level changes counts under each for the time spent there, as in the curves."
    return f"The follow-up{f', in {unit}' * bool(unit)}. Its median is by reverse Kaplan–Meier.{notes}"


def rows_compared(results: Results) -> str:
    if not results.refitted:
        return ""
    return (
        f"The comparison uses the {results.shared_rows:,} rows that all candidates share, "
        f"to which {joined(results.refitted)} {'was' if len(results.refitted) == 1 else 'were'} fitted again."
    )


def without_waic(results: Results) -> str:
    failed = joined(results.comparison.failed_waic)
    return f"WAIC is only in comparison.csv: it approximates LOO, and misses it by 4 or more for {failed}." * bool(
        failed
    )


def predicted_unit(results: Results, only: ModelResults | None = None) -> str:
    """What the ranking criterion predicts."""
    if results.comparison.criterion == "kfold" and results.config.compare.group:
        return f"a new {results.config.compare.group}"
    return new_row(results, only)


def new_row(results: Results, only: ModelResults | None = None) -> str:
    """A group that has only the left-out row is not known."""
    models = [only] if only else list(results.models.values())
    groups = dict.fromkeys(group.label for own in models for group in own.model.groups if len(group.levels) < own.rows)
    person = isinstance(response := results.primary.model.response, Survival) and response.person
    person = person or next((own.model.visits.written.subject for own in models if own.model.visits), None)
    if person:
        others = [label for label in groups if label != person]
        return f"a new person{f' of a known {joined(others)}' * bool(others)}"
    return f"a new row of a known {joined(groups)}" if groups else "a new case"


def prediction_quality(results: Results) -> list[str]:
    own = results.primary
    if own.levels:
        return [
            f"For {new_row(results, own)}, the model typically gives the true level a probability of "
            f"{own.levels.given_to_observed:.1%}, against {own.levels.without_predictors:.1%} "
            "without predictors (geometric means, leaving out each row)."
        ]
    if own.failed or own.half_width is None or own.synthesis:
        return []
    is_own = own.accuracy is not None and not results.config.compare.group
    accuracy = own.accuracy if is_own else results.comparison.accuracy.get(own.name)
    shared = f", on the {results.shared_rows:,} shared rows" * (not is_own and own.name in results.refitted)
    if is_own and (results.comparison.criterion == "kfold" or own.name in results.refitted):
        shared = ", leaving out each of its own rows; step 8 differs"
    row, scored = new_row(results, own), predicted_unit(results, own)
    if own.classification:
        found = own.classification
        chance = " (0.5 is chance)" * found.discrimination.startswith(("0", "1"))
        return [
            f"For {row}, the cross-validated AUC is {found.discrimination}{chance} and the Brier score is "
            f"{found.brier:.3f}, "
            f"against {found.base_brier:.3f} without predictors."
        ]
    unit, sentences = f" {results.units.of(own.model.outcome)}".rstrip(), []
    given = "trials" if own.model.trials else "offset" if own.model.offsets else ""
    if accuracy and accuracy.r_squared < -1:
        sentences.append(f"For {scored}, some cross-validated predictions of {own.model.outcome} are far off.")
    elif accuracy:
        share = f"does no better than the mean{f', given the {given}' * bool(given)}"
        if accuracy.r_squared > 0:
            share = f"explains {probability(accuracy.r_squared)} of the variance{f' left by the {given}' * bool(given)}"
        sentences.append(
            f"For {scored}, the prediction of {own.model.outcome} is typically off by "
            f"{significant(accuracy.rmse)}{unit} (cross-validated RMSE{shared}), and {share}."
        )
    subject = f"For {row}, a" if scored != row or not accuracy else "A"
    sentences.append(
        f"{subject} typical 95% predictive interval is {significant(2 * own.half_width, 2)}{unit} wide; "
        f"such intervals held {own.coverage:.0%} of left-out rows."
    )
    return sentences


def best_model(results: Results) -> str:
    rankings = results.comparison.rankings
    if len(rankings) > 1:
        kinds = joined(f"{KINDS[kind]} ({joined(own['model'])})" for kind, own in rankings.items())
        apart = f"The models treat the outcome as {kinds}. Scores of different kinds cannot be compared."
        return " ".join([apart, *(_best_of(results, own) for own in rankings.values() if len(own) > 1)])
    if len(results.comparison.ranking) < 2:
        return "" if len(results.models) == 1 else "Fewer than two models could be ranked."
    return _best_of(results, results.comparison.ranking)


def _best_of(results: Results, ranked: pd.DataFrame) -> str:
    ranking = ranked.set_index("model")
    standings = {name: results.comparison.standings[name] for name in ranking.index}
    level, unclear, worse = (
        [name for name in standings if standings[name] == standing] for standing in ("level", "unclear", "worse")
    )

    def gaps(names: list[str]) -> str:
        sizes = ranking.loc[names, ["elpd_diff", "se_diff"]].abs().itertuples()
        return joined((f"{name} (by {gap:,.1f} ± {error:,.1f} elpd)" for name, gap, error in sizes), 4)

    target = predicted_unit(results)
    among = f"Among the {KINDS[ranked['kind'].iloc[0]]} ones, the" if len(results.comparison.rankings) > 1 else "The"
    if level[1:]:
        lead = f"{among} models {joined(level)} predict {target} about equally well."
    elif unclear:
        lead = f"{among} model {level[0]} scores highest for {target}, but no model is clearly best."
    else:
        lead = f"{among} model {level[0]} predicts {target} best."
    noisy = f" Behind, but too noisily to rank: {gaps(unclear)}." * bool(unclear)
    return lead + noisy + f" Clearly worse: {gaps(worse)}." * bool(worse)


def check_tally(results: Results) -> str:
    statuses = [finding.status for _, finding in results.all_findings]
    failed, warned = statuses.count("fail"), statuses.count("warn")
    if not failed and not warned:
        return f"All {len(statuses):,} checks passed."
    return (
        f"Of {len(statuses):,} checks, {failed or 'none'} failed and {counted(warned, 'warning')} "
        f"{'was' if warned == 1 else 'were'} raised."
    )
