"""Correlation over a patient's visits that a model leaves out."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from eightstep.arrays import Array
from eightstep.checks.advice import with_correlated_visits
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.significance import flagged
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.wording import counted

MOST_PATIENTS = 3000
MOST_PAIRED_VISITS = 8
SMALLEST_CORRELATION = 0.1


@dataclass(frozen=True)
class Occasions:
    """Whose each row is and which visit, as numbers from 0, whether or not the model knows."""

    subject: str
    visit: str
    labels: list[str]
    persons: Array
    places: Array


def check_visit_correlation(
    model: Model, rows: Rows, draws: Draws, occasions: Occasions | None, rng: np.random.Generator
) -> list[Finding]:
    """Under a sound model, the normal scores at any posterior draw are independent, group effects or none.

    So each patient's products of them, averaged over draws, have a mean of 0, and the patients give its error.
    """
    if not occasions or (model.visits and model.visits.written.is_unstructured):
        return []
    labels, some = occasions.labels, np.arange(occasions.persons.max() + 1)
    kept = np.isin(occasions.persons, some := some[evenly(len(some), MOST_PATIENTS)])
    low, high = model.predictive(rows[kept], draws.thinned(100)).given_earlier().cdf_bounds()
    scores, seen = np.zeros((len(some), len(labels), low.shape[1])), np.zeros((len(some), len(labels)))
    cells = np.searchsorted(some, occasions.persons[kept]), occasions.places[kept]
    scores[cells], seen[cells] = ndtri((low + rng.random(low.shape) * (high - low)).clip(1e-5, 1 - 1e-5)), 1
    products = scores @ scores.swapaxes(1, 2) / low.shape[1]
    squares = np.einsum("pii->pi", products)

    pairs = list(combinations(range(len(labels)), 2))
    sets = {
        f"{counted(lag, 'visit')} apart": [pair for pair in pairs if pair[1] - pair[0] == lag]
        for lag in range(1, len(labels))
    }
    if 2 < len(labels) <= MOST_PAIRED_VISITS:
        sets |= {
            f"at {occasions.visit} {labels[j]} and {labels[k]}": [(j, k)] for j, k in pairs if k - j < len(labels) - 1
        }
    tests, table = {}, {}
    for name, own in sets.items():
        first, second = np.transpose(own)
        sums, both = products[:, first, second].sum(axis=1), seen[:, first] * seen[:, second]
        if both.any():
            correlation = sums.sum() / np.sqrt(np.sum(both * squares[:, first]) * np.sum(both * squares[:, second]))
            tests[name] = 2 * ndtr(-abs(sums.sum()) / np.sqrt(sums @ sums)), abs(correlation)
            table[name] = int(both.sum()), f"{correlation:z.2f}".replace("-", "−")
    found = flagged(tests, SMALLEST_CORRELATION)
    finding = verdict(
        7,
        "visit_correlation",
        found,
        f"The residuals of one {occasions.subject} show no clear further correlation over {occasions.visit}.",
        f"The residuals of one {occasions.subject} correlate over {occasions.visit} in a way that the model leaves out"
        + "".join(f" ({table[name][1]} for those {name})" for name in found[:1])
        + ". Its intervals may be wrong, and dropout may bias it.",
        with_correlated_visits(model, occasions.subject, occasions.visit),
        Numbers.of(
            "visit_correlation",
            "The correlation that is left in the residuals. A sound model leaves about 0.",
            ["residuals", "pairs", "correlation", "beyond chance"],
            [(name, *own, "yes" * (name in found)) for name, own in table.items() if name in found or "apart" in name],
        ),
    )
    return [finding]
