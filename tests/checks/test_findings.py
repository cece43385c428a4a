"""Each check fires on a table made to have its fault, and is quiet on the sound table beside it."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from harness import advised
from tables import PLAIN, model_of, sound, trial

pytestmark = pytest.mark.slow


def is_b(table):
    return (table["arm"] == "b").to_numpy()


FAULTS = {
    "skew": ("gaussian", lambda t, rng: rng.lognormal(1 + 0.1 * t["x"], 0.6), "skewed to the right"),
    "tails": ("gaussian", lambda t, rng: t["x"] + rng.standard_t(2.5, len(t)), "heavy tails"),
    "curvature": ("gaussian", lambda t, rng: t["y"] + 0.5 * t["x"] ** 2, "curvature in x"),
    "unequal_spread": ("gaussian", lambda t, rng: rng.normal(t["x"], 1 + is_b(t)), "changes with arm"),
    "slopes_by_level": ("gaussian", lambda t, rng: t["y"] + t["x"] * is_b(t), "x differs by arm"),
    "loo_pit": ("gaussian", lambda t, rng: t["x"] + rng.standard_t(2, len(t)), "not uniform"),
    "coverage": ("gaussian", lambda t, rng: t["x"] + rng.standard_t(2, len(t)), "more than chance"),
    "replicates": ("gaussian", lambda t, rng: rng.lognormal(1, 0.8, len(t)), "2.5% quantile"),
    "dispersion": ("poisson", lambda t, rng: rng.negative_binomial(2, 0.2, len(t)), "overdispersed"),
    "zeros": ("poisson", lambda t, rng: rng.negative_binomial(0.7, 0.2, len(t)), "share of zeros"),
}


@pytest.mark.parametrize("check", FAULTS)
def test_a_predictive_check_fires_and_its_advice_mends_the_fault(analyse, rng, check):
    family, outcome, words = FAULTS[check]
    table, tasks = sound(rng, 500, family), ["check_predictions"]
    assert {f.check: f.status for f in analyse(table, model_of(family)).findings(tasks=tasks)}[check] == "pass"
    table["y"] = outcome(table, rng)
    finding = analyse(table, model_of(family)).warnings(tasks=tasks)[check]
    assert words in finding.message
    assert check not in analyse(table, model_of(family) | advised(finding)).warnings(tasks=tasks)


def test_binary_calibration(analyse, rng):
    table = sound(rng, 2000, "bernoulli")
    analysis = analyse(table, model_of("bernoulli"))
    assert not analysis.warnings()
    found, risk = (
        analysis.job.result("check_predictions").classification,
        expit(0.5 + 0.6 * table.x + 0.4 * is_b(table)),
    )
    events, others = (risk[table["y"] == value].to_numpy() for value in (1, 0))
    assert found.auc == pytest.approx(np.mean(events[:, None] > others), abs=0.01)
    assert found.brier == pytest.approx(np.mean((table["y"] - risk) ** 2), abs=0.002)
    table["y"] = rng.binomial(1, expit(table["x"] + table["x"] ** 2 - 1))
    assert {"binary_calibration", "curvature"} <= set(analyse(table, model_of("bernoulli")).warnings())


def test_a_model_without_predictors_has_an_auc_of_one_half(analyse, rng):
    analysis = analyse(sound(rng, 100, "bernoulli"), model_of("bernoulli", "y ~ 1"))
    assert analysis.job.result("check_predictions").classification.auc == 0.5


def test_groups_that_a_model_leaves_out(analyse, rng):
    formulas = "y ~ x + arm", "y ~ x + arm + (1 | g)"
    assert advised(analyse(sound(rng, 300, groups=20), *formulas).warnings()["by_group"]) == {"formula": formulas[1]}
    assert "by_group" not in analyse(sound(rng, 300).assign(g=np.arange(300) % 20), *formulas).warnings()


def test_missing_rows_are_counted_by_column_and_warn_above_five_percent(analyse, rng):
    table = sound(rng)
    table.loc[:9, "x"] = np.nan
    assert "missing_rows" not in _first_step(analyse, table)
    table.loc[10, "y"] = np.nan
    assert "11 of 200 rows (5.5%)" in _first_step(analyse, table)["missing_rows"].message
    analysis = analyse(table, "y ~ x", "y ~ arm")
    assert list(analysis.comparison()["n"]) == [189, 189]
    assert "189 of 200 rows were used" in analysis.report()
    assert "dropped rows" in analysis.report()


def _first_step(analyse, table):
    findings = analyse(table, "y ~ x", "y ~ arm").job.result("describe_data").findings
    return {finding.check: finding for finding in findings if finding.status != "pass"}


def test_exact_collinearity_names_the_columns(analyse, rng):
    table = sound(rng).assign(z=rng.normal(size=200)).assign(total=lambda frame: frame["x"] + frame["z"])
    analysis = analyse(table, "y ~ x + arm + z + total", "y ~ x + z")
    assert "columns x, z and total are" in analysis.warnings("a")["collinearity"].message
    assert not analysis.job.fit.failed
    assert "collinearity" not in analysis.warnings("b")


@pytest.mark.parametrize(("family", "value"), [("bernoulli", 1), ("poisson", 0)])
def test_separation_gives_a_finite_answer_and_a_finding(analyse, rng, family, value):
    table = sound(rng, 100, family)
    assert "separation" not in analyse(table, model_of(family)).warnings(tasks=["specify_model"])
    table.loc[is_b(table), "y"] = value
    analysis = analyse(table, model_of(family))
    assert "arm[b] predicts the outcome perfectly" in analysis.warnings()["separation"].message
    assert not analysis.job.fit.failed
    assert np.isfinite(analysis.effects()[["mean", "q2.5", "q97.5"]]).all(axis=None)


def test_priors_in_the_wrong_units(analyse, rng):
    table = sound(rng).assign(y=lambda frame: 100 + frame["y"])
    priors = dict.fromkeys(["intercept", "coefficients", "sigma"], "normal(0, 1)")
    assert {"prior_predictive", "prior_sensitivity"} <= set(analyse(table, "y ~ x", priors=priors).warnings())
    assert not analyse(table, "y ~ x + arm").warnings()


def test_the_slopes_that_the_checks_advise_restore_a_trials_coverage(analyse):
    first, quick = "y ~ week * arm + (1 | patient)", {"chains": 2, "draws": 400, "retries": 0}
    tables = [trial(np.random.default_rng(seed), 40) for seed in range(60)]
    advice = advised(analyse(tables[0], first).warnings(tasks=["check_predictions"])["group_slopes"])
    assert advice == {"formula": "y ~ week * arm + (1 + week | patient)"}
    assert not analyse(tables[0], advice).warnings(tasks=["check_predictions"])

    def coverage(model, tables):
        found = [analyse(table, model, sampler=quick).summary().loc["week:arm[drug]"] for table in tables]
        return np.mean([row["q2.5"] < -0.5 < row["q97.5"] for row in found])

    assert coverage(first, tables[:30]) < 0.85
    assert coverage(advice, tables) >= 0.9


def test_at_most_one_sound_analysis_in_ten_has_any_warning(analyse):
    warned = {}
    cases = list(product([80, 200, 600], PLAIN))
    for seed, (rows, family) in enumerate(cases):
        groups = 20 * (seed % 5 == 0)
        table = sound(np.random.default_rng(seed), rows, family, groups)
        if found := analyse(table, model_of(family, "y ~ x + arm" + " + (1 | g)" * bool(groups))).warnings():
            warned[seed, family, rows, groups] = [finding.message for finding in found.values()]
    assert len(warned) <= len(cases) / 10, warned
