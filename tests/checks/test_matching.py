"""Sets whose numbers of events the design fixed."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from eightstep.checks.matching import check_matched_sets
from harness import QUICK
from tables import model_of


def matched(rng, sizes):
    """One case in each set, drawn as conditional logistic regression has it."""
    table = pd.DataFrame({"g": np.repeat(np.arange(len(sizes)), sizes), "x": rng.normal(size=sum(sizes))})
    utility = table["x"] + rng.gumbel(size=len(table))
    return table.assign(y=(utility == utility.groupby(table["g"]).transform("max")).astype(int))


@pytest.mark.slow
@pytest.mark.parametrize("term", ["(1 | g)", "C(g)"])
def test_a_matched_case_control_study_is_warned_of(analyse, rng, term):
    table = matched(rng, [2, 3, 5] * 15).drop([0, 7, 30])
    analysis = analyse(table, model_of("bernoulli", f"y ~ x + {term}"), sampler=QUICK)
    assert "the same in every g, as in a matched" in analysis.warnings()["matched_sets"].message
    assert "conditional logistic regression" in analysis.report()


@pytest.mark.parametrize(("sets", "size", "level"), [(10, 3, -1), (10, 50, -4), (30, 2, 0), (100, 4, 2)])
def test_independent_rows_rarely_pass_for_matched_ones(analyse, rng, sets, size, level):
    job = analyse(matched(rng, [size] * sets), model_of("bernoulli", "y ~ x + (1 | g)")).job
    # Balanced within each set, as treatments are in a crossover trial.
    risks = expit(level + np.tile(np.linspace(-1.5, 1.5, size), sets))

    def warns(y):
        return check_matched_sets(job.model, job.frame, replace(job.rows, y=y), risks)[0].status == "warn"

    assert warns(job.rows.y)
    assert np.mean([warns(y) for y in rng.binomial(1, risks, (2000, len(risks)))]) < 0.009


@pytest.mark.slow
def test_the_warning_reaches_a_candidate_that_leaves_the_sets_out(analyse, rng):
    models = [model_of("bernoulli", formula) for formula in ("y ~ x", "y ~ x + (1 | g)")]
    analysis = analyse(matched(rng, [3] * 40), *models)
    assert "as in a matched" in analysis.report().partition('<section id="paper">')[2].partition("</section>")[0]
    found = json.loads((analysis.results / "findings.json").read_text())
    assert [(own["model"], own["status"]) for own in found if own["check"] == "matched_sets"] == [
        ("a", "warn"),
        ("b", "warn"),
    ]
