"""Public tables, against R's survival package: means within a third of a standard error, and sds within 20%."""

import numpy as np
import pandas as pd
import pytest

from eightstep.model.survival import at_risk
from eightstep.validation.observed import aalen_johansen
from harness import DATA, assert_agrees, reference

R = reference("survival")
MGUS = {"derive": {"time": "ifelse(pstat == 1, ptime, futime)"}}
COMPETING = {"formula": "Surv(time, pstat) ~ sex + age", "competing": "death == 1 & pstat == 0"}
BY_AGE = "Surv(age, age + futime / 12, death) ~ sex + hgb"
COX = {
    "lung": ("lung", "Surv(time, status == 2) ~ sex + age + ph.ecog", {}),
    "veteran": ("veteran", "Surv(time, status) ~ trt + karno + age + strata(celltype)", {}),
    "heart": ("heart", "Surv(start, stop, event) ~ age + surgery + transplant", {"study": {"id": "id"}}),
    "rats": ("rats", "Surv(time, status) ~ rx + (1 | litter)", {"data": {"where": 'sex == "f"'}}),
    "by_age": ("mgus2", BY_AGE, {}),
}
VISITS = {
    "derive": {"lower": "60 * floor(time / 60)", "upper": "ifelse(status == 2, lower + 60, NA)"},
    "where": "!is_missing(ph.ecog) & (lower > 0 | status == 2)",
}
LIMIT = {"derive": {"lower": "ifelse(mspike < 1, NA, mspike)", "upper": "pmax(mspike, 1)"}}
SURVREG = {
    "lung": ("lung", "Surv(time, status == 2) ~ sex + age + ph.ecog", {}),
    "veteran": ("veteran", "Surv(time, status) ~ trt + karno + strata(prior)", {}),
    "visits": ("lung", "Interval(lower, upper) ~ sex + age", VISITS),
    "limit": ("mgus2", "Interval(lower, upper) ~ sex + age", LIMIT),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", COX)
def test_cox_agrees_with_coxph(analyse, name):
    table, formula, config = COX[name]
    fit = analyse(DATA / f"{table}.csv", formula, **config).job.fit
    assert fit.convergence.status == "pass"
    assert_agrees(fit.summary.iloc[1 : len(R["coxph"][name]) + 1], R["coxph"][name])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "family"), [(name, family) for name, own in R["survreg"].items() for family in own])
def test_the_other_families_agree_with_survreg(analyse, name, family):
    (table, formula, data), expected = SURVREG[name], R["survreg"][name][family]
    analysis = analyse(DATA / f"{table}.csv", formula, family=family, data=data)
    found = analysis.summary()
    assert_agrees(found.head(len(expected["coefficients"])), expected["coefficients"])
    if isinstance(expected["sigma"], list):
        ratio = found.loc["sigma_strata(prior)[10]"]
        assert abs(ratio["mean"] - np.diff(np.log(expected["sigma"]))[0]) < ratio["sd"] / 3
    elif "sigma" in found.index:
        assert abs(found.at["sigma", "q50"] - expected["sigma"]) < found.at["sigma", "sd"] / 2
    # On the scale of the outcome itself, and half a unit for each parameter under the maximum.
    totals, count = analysis.job.fit.statistics["log_likelihood"], len(found) - 1
    assert totals.mean() == pytest.approx(expected["log_likelihood"] - count / 2, abs=0.4)


@pytest.mark.slow
def test_competing_risks_agree_with_the_multi_state_coxph_and_survfit(analyse):
    found = analyse(DATA / "mgus2.csv", COMPETING, data=MGUS).summary()
    assert_agrees(found.loc[["sex[M]", "age", "competing_sex[M]", "competing_age"]], R["coxph"]["competing"])
    apart = COMPETING | {"formula": "Surv(time, pstat) ~ strata(sex)"}
    analysis = analyse(DATA / "mgus2.csv", apart, data=MGUS, times=[60, 120, 240], focus=["sex"])
    assert analysis.effects(scale="hazard_ratio").empty
    means = pd.read_csv(analysis.file("means.csv"))
    for level, name in {"F": "female", "M": "male"}.items():
        curve = R["survfit"][name]
        assert_agrees(means[means["value"] == level], np.transpose([curve["risk"], curve["error"]]), SMOOTHED)


SMOOTHED = 1.0
"""A smooth curve passes between the jumps of a step function, and so cannot stay within a third of its error."""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula", "arm", "times"),
    [
        ("lung", COX["lung"][1], "sex", [180, 365, 540]),
        ("veteran", "Surv(time, status) ~ trt + age", "trt", [30, 90, 180]),
    ],
)
def test_standardised_answers_agree_with_coxph_and_its_bootstrap(analyse, name, formula, arm, times):
    analysis, expected = (
        analyse(DATA / f"{name}.csv", formula, study={"arm": arm}, times=times),
        R["standardised"][name],
    )
    for scale in ("difference", "rmst_difference"):
        assert_agrees(analysis.effects(scale=scale), expected[scale])
    means = pd.read_csv(analysis.file("means.csv"))
    assert_agrees(means[means["value"] == 1], expected["first"], SMOOTHED)
    assert_agrees(means[means["value"] == 2], expected["second"], SMOOTHED)


@pytest.mark.slow
def test_a_time_varying_effect_follows_coxph(analyse):
    stiff = {"terms": {"tve(karno)": "normal(0, 0.001)"}}  # Linear in log time, as R's is.
    analysis = analyse(DATA / "veteran.csv", "Surv(time, status) ~ tve(karno)", priors=stiff)
    (course,) = analysis.job.result("summarise_posterior").courses
    times, *expected = np.array(R["varying"]).T
    low, middle, high = (
        np.interp(np.log(times), np.log(course.ratio_times), np.log(own)) for own in course.hazard_ratio
    )
    assert_agrees({"mean": middle, "sd": (high - low) / 3.92}, np.transpose(expected))
    assert set(pd.read_csv(analysis.file("effects.csv"))["scale"]) == {"difference", "ratio", "rmst_difference"}
    assert "no single one is given" in analysis.report()


@pytest.mark.parametrize(
    ("name", "table", "model", "data", "start"),
    [
        ("lung", "lung", COX["lung"][1], {}, 0),
        ("by_age", "mgus2", "Surv(age, age + futime / 12, death) ~ 1", {}, 60.001),
        ("female", "mgus2", COMPETING | {"formula": "Surv(time, pstat) ~ 1"}, MGUS | {"where": 'sex == "F"'}, 0),
    ],
)
def test_observed_curves_equal_survfit(analyse, name, table, model, data, start):
    rows, expected = analyse(DATA / f"{table}.csv", model, data=data).job.rows, R["survfit"][name]
    assert aalen_johansen(rows, start)(expected["times"]) == pytest.approx(expected["risk"], abs=1e-8)
    if not start:  # Otherwise R counts those who enter before its next event.
        assert list(at_risk(rows, np.array(expected["times"]))) == expected["at_risk"]
