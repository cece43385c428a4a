"""Outcomes that pile up on a few values, or on 0, under a family that gives no single value any probability."""

import numpy as np

from eightstep.arrays import Array
from eightstep.checks.advice import as_ordinal, other_family
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.model.model import Model
from eightstep.model.rows import commonest
from eightstep.wording import significant

MOST_FEW = 11
"""As on a scale from 0 to 10."""
LEAST_ZERO_SHARE = 0.1


def check_atoms(model: Model, y: Array) -> list[Finding]:
    if model.family.has_atoms or model.is_censored or model.response.se:
        return []
    values, counts = np.unique(y, return_counts=True)
    are_few = 3 <= len(values) <= MOST_FEW and len(y) >= 4 * len(values)
    is_heap = values[0] == 0 and counts[0] >= max(5, LEAST_ZERO_SHARE * len(y), 3 * int(counts[1:].max()))
    shown = commonest(counts, MOST_FEW)
    table = [(significant(values[place], 6), int(counts[place])) for place in shown if counts[place] >= 5]
    evidence = Numbers.of("atoms", "The commonest values.", ["value", "rows"], table or [("any", "under 5")])
    if is_heap and not are_few and "zeros" in model.family.remedies:
        message = f"{counts[0]:,} of {len(y):,} values are exactly 0, which the {model.family.name} family cannot give."
        return [Finding(2, "zeros", "warn", message, other_family(model, "zeros", y), evidence)]
    return [
        verdict(
            2,
            "few_values",
            are_few,
            "The outcome does not pile up on a few ordered values.",
            f"The outcome has only {len(values)} values. The {model.family.name} family takes them as points on a "
            "continuous scale, and so trusts their spacing and predicts values that cannot occur.",
            as_ordinal(),
            evidence,
        )
    ]
