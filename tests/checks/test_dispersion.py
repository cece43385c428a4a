"""The size of overdispersion, and the advice on it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from eightstep.checks.dispersion import check_dispersion
from eightstep.checks.residuals import Residuals
from tables import model_of

pytestmark = pytest.mark.slow


def dispersion(analysis):
    return next(own for own in analysis.findings(tasks=["check_predictions"]) if own.check == "dispersion")


@pytest.mark.parametrize(("sd", "status"), [(0, "pass"), (1, "warn")])
def test_the_size_quoted_is_that_of_quasi_likelihood_in_a_small_table(analyse, rng, sd, status):
    table = pd.DataFrame({"arm": list("abc") * 4, "n": rng.integers(50, 800, 12)})
    table["y"] = rng.binomial(table["n"], expit(rng.normal(0, sd, 12)))
    totals = table.groupby("arm")[["y", "n"]].transform("sum")
    risk = totals["y"] / totals["n"]
    exact = ((table["y"] - table["n"] * risk) ** 2 / (table["n"] * risk * (1 - risk))).sum() / (12 - 3)
    finding = dispersion(analyse(table, model_of("binomial", "y ~ arm")))
    assert finding.status == status
    assert float(re.search(r"statistic is (\S+) times", finding.message)[1]) == pytest.approx(exact, rel=0.03)


def test_studies_whose_effects_differ_are_advised_a_slope_that_mends_it(analyse, rng):
    table = pd.DataFrame({"study": np.arange(40) // 2, "arm": ["control", "drug"] * 20, "n": 400})
    own = rng.normal([-1, -0.5], 0.6, (20, 2))[table["study"]]
    table["y"] = rng.binomial(400, expit(own[:, 0] + own[:, 1] * (table["arm"] == "drug")))
    mended = "y ~ arm + (1 + arm | study)"
    assert f"`formula: {mended}`" in dispersion(analyse(table, model_of("binomial", "y ~ arm + (1 | study)"))).advice
    assert dispersion(analyse(table, model_of("binomial", mended))).status == "pass"


def test_rows_that_predict_themselves_are_not_called_underdispersed(analyse, rng):
    job = analyse(pd.DataFrame({"y": rng.integers(9, 12, 200)}), model_of("poisson", "y ~ 1")).job
    distances = job.result("check_predictions").replicates.distances

    def message(scores):
        residuals = Residuals.of(scores, job.model, job.rows.y, rng)
        return check_dispersion(job.model, job.frame, job.rows, job.fit.draws, residuals, distances).message

    assert "are underdispersed" in message(job.result("score_rows"))
    assert "to judge underdispersion" in message(replace(job.result("score_rows"), pareto_k=np.ones(200)))
