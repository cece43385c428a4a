"""Sets whose numbers of events the design fixed, as in a matched case-control study."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import chdtr

from eightstep.arrays import Array
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.levels import categories_of
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.wording import joined

FEWEST_SETS = 10


def check_matched_sets(model: Model, frame: pd.DataFrame, rows: Rows, risks: Array) -> list[Finding]:
    """Group effects can only add to how the groups' numbers of events vary. Less than chance is the design's doing."""
    sets = {name: pd.factorize(frame[name])[0] for name in categories_of(model, frame)}
    sets |= {group.label: rows.members[group.name] for group in model.groups}
    by_chance, found = risks @ (1 - risks), {}
    for name, codes in sets.items():
        sizes, events = np.bincount(codes), np.bincount(codes, rows.y)
        if FEWEST_SETS <= len(sizes) < len(rows) and by_chance >= 1:
            # A design fixes either the number of cases in a set, or their share.
            squares = min(np.sum((events - fixed) ** 2) for fixed in (events.mean(), sizes * rows.y.mean()))
            each, freedom = by_chance / len(sizes), len(sizes) - 1
            p = chdtr(freedom, (squares + 0.5) / each)  # The half allows for whole numbers.
            found[name] = squares / freedom / each, p, len(sizes)
    matched = [name for name, (ratio, p, _) in found.items() if ratio < 0.5 and p < FALSE_ALARM_RATE / len(found)]
    finding = verdict(
        7,
        "matched_sets",
        bool(matched),
        f"The numbers of events by {joined(found)} show no sign of being fixed by the design.",
        f"The number or share of events is nearly the same in every {joined(matched)}, as in a matched case-control "
        "study. The model takes the rows for independent, so its effects may be far off, and its risks are not "
        "those of any population.",
        "If cases were matched to controls, do not report these effects. They need conditional logistic regression, "
        "which no built-in family gives.",
        Numbers.of(
            "matched_sets",
            "The variance in the sets' numbers of events, as a multiple of what independent rows would give.",
            ["sets", "how many", "variance"],
            [(name, found[name][2], f"{found[name][0]:.2f}") for name in matched],
        ),
    )
    return [finding] if found else []


def with_matched_sets(model: Model, own: list[Finding], of_all: Iterable[Finding]) -> list[Finding]:
    """Leaving the sets out of a formula does not undo the matching, so one candidate's warning reaches the others."""
    if any(finding.check == "matched_sets" and finding.evidence for finding in own):
        return own
    tested = {*model.predictors, *(group.label for group in model.groups)}
    for finding in of_all:
        evidence = finding.evidence if finding.check == "matched_sets" else None
        if isinstance(evidence, Numbers) and not tested.issuperset(evidence.table["sets"]):
            return [*(other for other in own if other.check != finding.check), finding]
    return own
