"""Sentences on the rows, the predictions, the ranking and the checks."""

from dataclasses import dataclass

from eightstep.checks.findings import Finding
from eightstep.report.results import ModelResults, Results
from eightstep.wording import counted, joined, significant


@dataclass(frozen=True)
class Concern:
    """One fault, with all the models that share it."""

    finding: Finding
    models: list[str]


def concerns(results: Results) -> list[Concern]:
    """Failures first, then what touches the primary model. The first model's numbers stand for the rest."""
    primary = results.config.primary_model
    merged: dict[tuple[str, str, str], Concern] = {}
    for name, finding in sorted(
        results.all_findings, key=lambda entry: (entry[1].status != "fail", entry[0] not in (None, primary))
    ):
        if finding.status != "pass":
            gist = "".join(letter for letter in finding.message if letter.isalpha())
            merged.setdefault((finding.check, finding.status, gist), Concern(finding, [])).models.extend(
                filter(None, [name])
            )
    return list(merged.values())


def rows_used(results: Results) -> str:
    selection = results.selection
    losses = []
    if selection.in_file > selection.after_filter:
        losses.append(f"{selection.in_file - selection.after_filter:,} were left out by the filter")
    if selection.dropped:
        losses.append(
            f"{selection.dropped:,} lacked a value of {joined(selection.missing, 4).replace(' and ', ' or ')}"
        )
    if not losses:
        return f"All {selection.used:,} rows were used."
    return f"{selection.used:,} of {selection.in_file:,} rows were used, the same for every model: {joined(losses)}."


def predicted_unit(results: Results, only: ModelResults | None = None) -> str:
    """What the ranking criterion predicts."""
    if results.comparison.criterion == "kfold" and results.config.compare.group:
        return f"a new {results.config.compare.group}"
    return new_row(results, only)


def new_row(results: Results, only: ModelResults | None = None) -> str:
    models = [own.regression for own in ([only] if only else results.models.values()) if own.regression]
    groups = dict.fromkeys(group.term.label for model in models for group in model.groups)
    return f"a new row of a known {joined(groups)}" if groups else "a new case"


def prediction_quality(results: Results) -> list[str]:
    own, accuracy = results.primary, results.comparison.accuracy.get(results.primary.name)
    if own.failed:
        return []
    row, scored = new_row(results, own), predicted_unit(results, own)
    if own.classification:
        found = own.classification
        return [
            f"For {row}, the AUC is {found.auc:.2f} (0.5 is chance) and the Brier score is "
            f"{found.brier:.3f}, "
            f"against {found.base_brier:.3f} without predictors."
        ]
    unit, sentences = f" {results.units.of(own.model.outcome)}".rstrip(), []
    if accuracy:
        share = (
            f"explains {accuracy.r_squared:.0%} of the variance"
            if accuracy.r_squared > 0
            else "does no better than the mean"
        )
        sentences.append(
            f"For {scored}, the prediction of {own.model.outcome} is typically off by "
            f"{significant(accuracy.rmse)}{unit} (cross-validated RMSE), and {share}."
        )
    if own.half_width is not None:
        subject = f"For {row}, a" if scored != row or not accuracy else "A"
        sentences.append(
            f"{subject} typical 95% predictive interval is {significant(2 * own.half_width, 2)}{unit} wide; "
            f"such intervals held {own.coverage:.0%} of left-out rows."
        )
    return sentences


def best_model(results: Results) -> str:
    ranking, leaders = results.comparison.ranking, results.comparison.leaders
    if len(ranking) < 2:
        return "" if len(results.models) == 1 else "Fewer than two models could be ranked."
    others, target = ranking[~ranking["model"].isin(leaders)], predicted_unit(results)
    sentence = (
        f"The model {leaders[0]} predicts {target} best."
        if len(leaders) == 1
        else f"The models {joined(leaders)} predict {target} about equally well."
    )
    gaps = [
        f"{row['model']} (by {-row['elpd_diff']:,.1f} ± {row['se_diff']:,.1f} elpd)" for _, row in others.iterrows()
    ]
    return f"{sentence} Clearly worse: {joined(gaps, 4)}." if gaps else sentence


def check_tally(results: Results) -> str:
    statuses = [finding.status for _, finding in results.all_findings]
    failed, warned = statuses.count("fail"), statuses.count("warn")
    if not failed and not warned:
        return f"All {len(statuses):,} checks passed."
    return (
        f"Of {len(statuses):,} checks, {failed or 'none'} failed and {counted(warned, 'warning')} "
        f"{'was' if warned == 1 else 'were'} raised."
    )
