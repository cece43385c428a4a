"""Missing values: the rows that they cost, and what imputation has to go on."""

from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.data.rows import Selection
from eightstep.imputation.gaps import Gaps
from eightstep.wording import counted, joined

MOST_DROPPED_SHARE = 0.05
MOSTLY = 0.5


def check_dropped_rows(selection: Selection, primary: str) -> Finding:
    """A visit that was missed is no dropped row."""
    eligible = selection.eligible - selection.missed_visits
    share, subject = selection.incomplete / eligible, "observed visit" if selection.missed_visits else "row"
    causes = joined(f"{name} ({count:,})" for name, count in selection.missing.items())
    loss = f"{selection.incomplete:,} of {eligible:,} rows ({share:.1%}) were dropped for missing values in {causes}."
    sound = f"No {subject} lacks a value that the primary model needs."
    if selection.imputed_rows:
        sound = "No row was dropped for a missing value."
    advice = ["If the dropped rows differ from the kept ones (see step 1), the answers may be biased."]
    if selection.imputable:
        kept = "them" if selection.imputable == selection.incomplete else f"{selection.imputable:,} of them"
        advice.append(f"Add `impute: true` to keep {kept}.")
    if selection.incomplete > selection.imputable:
        advice.append(
            "Only predictors can be imputed: not outcomes, groups, offsets or what the filter tests. If the outcome "
            "was measured at other visits too, use those with `repeated`. The target `sensitivity` shows how far "
            "missing outcomes would have to differ to change an answer."
        )
    return verdict(
        1,
        "missing_rows",
        share > MOST_DROPPED_SHARE,
        loss if selection.incomplete else sound,
        loss,
        " ".join(advice),
        Numbers.of(
            "gaps",
            "The dropped rows that lack each value. A row may lack several.",
            ["column", "rows", "share"],
            [(name, count, f"{count / eligible:.1%}") for name, count in selection.missing.items()],
        ),
        about=f"the rows of {primary}",
    )


def check_imputed(gaps: Gaps | None) -> list[Finding]:
    if not gaps:
        return []
    lacking = [own for own in gaps.variables if own.missing.size]
    mostly = [
        f"{own.label} ({own.missing_share:.0%})"
        for own in lacking
        if own.missing_share > MOSTLY and not own.is_auxiliary
    ]
    rows = [
        (own.label, own.belongs_to or "row", own.missing.size, len(own.codes), f"{own.missing_share:.0%}")
        for own in lacking
    ]
    finding = verdict(
        2,
        "mostly_missing",
        mostly,
        f"Most values of each predictor were observed. {counted(int(gaps.incomplete.sum()), 'row')} had a gap filled.",
        f"Most values of {joined(mostly)} are missing, so what the model says of them rests on the imputation's "
        "assumptions more than on the data.",
        "Name columns that predict them in `impute.using`, or add a candidate without them and compare its answers.",
        Numbers.of(
            "imputed", "The values that are imputed.", ["column", "one for each", "missing", "of", "share"], rows
        ),
    )
    return [finding]
