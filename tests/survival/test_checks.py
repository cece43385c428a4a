"""Planted faults are found, the advice mends them, and sound analyses are left in peace."""

import re
from itertools import cycle

import numpy as np
import pytest
import yaml
from scipy import optimize

from eightstep.checks.advice import with_curve
from eightstep.validation.observed import turnbull
from eightstep.validation.replication import replicated_rows
from fixed import draws_near
from harness import DATA
from tables import OF_TIMES, censored, cohort, sound, split, with_competing, within_bounds

FORMULA = "Surv(y, event) ~ x + arm"
STEP_7 = ["check_predictions"]


def advised(finding):
    return yaml.safe_load("\n".join(re.findall(r"`(\w+: [^`]+)`", finding.advice)))


def is_b(table):
    return (table["arm"] == "b").to_numpy()


FAULTS = {
    "crossing hazards": ("cox", "proportional_hazards", lambda t, rng: rng.weibull(np.where(is_b(t), 2, 0.9)), "arm"),
    "unequal shapes": ("weibull", "proportional_hazards", lambda t, rng: rng.weibull(np.where(is_b(t), 2, 0.9)), "arm"),
    "rising hazard": ("exponential", "baseline_shape", lambda t, rng: rng.weibull(1.6, len(t)), "wrong shape"),
    "bathtub": (
        "weibull",
        "baseline_shape",
        lambda t, rng: np.minimum(8 * rng.weibull(0.5, len(t)), rng.weibull(5, len(t))),
        "wrong shape",
    ),
    "curve": ("cox", "curvature", lambda t, rng: rng.exponential(np.exp(-0.5 * t["x"] ** 2)), "curvature in x"),
    "interaction": ("cox", "slopes_by_level", lambda t, rng: rng.exponential(np.exp(t["x"] * is_b(t))), "x differs"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_and_its_advice_mends_it(analyse, rng, fault):
    (family, check, times, words), table = FAULTS[fault], sound(rng, 500)
    table, model = censored(rng, table.assign(y=times(table, rng))), {"formula": FORMULA, "family": family}
    analysis = analyse(table, model)
    finding = analysis.warnings(tasks=STEP_7)[check]
    assert words in finding.message
    assert finding.message in analysis.report()
    assert check not in analyse(table, model | advised(finding)).warnings(tasks=STEP_7)


@pytest.mark.slow
def test_a_fault_in_the_competing_cause_is_found(analyse, rng):
    table = sound(rng, 600)
    table = with_competing(rng, censored(rng, table.assign(y=rng.weibull(np.where(is_b(table), 2.5, 0.9)))))
    found = analyse(table, {"formula": "Surv(y, other) ~ x + arm", "competing": "event"}).warnings(tasks=STEP_7)
    assert "arm for the competing event" in found["proportional_hazards"].message


@pytest.mark.slow
def test_the_wrong_family_within_bounds_is_found(analyse, rng):
    table = sound(rng, 600, "lognormal").assign(y=lambda own: own["y"] ** 2)
    table = table.assign(lower=table["y"].where(table["y"] > 1), upper=table["y"].clip(lower=1))
    analysis = analyse(
        table,
        "Interval(lower, upper) ~ x + arm",
        {"formula": "Interval(lower, upper) ~ x + arm", "family": "lognormal"},
    )
    assert "loo_pit" in analysis.warnings("a", STEP_7)
    assert not analysis.warnings("b", STEP_7)
    assert "The model b predicts a new case best" in analysis.report()


@pytest.mark.slow
@pytest.mark.parametrize(("family", "level"), [("cox", "a"), ("weibull", "b")])
def test_a_level_without_events_is_a_finding(analyse, rng, family, level):
    table = cohort(rng, 100, family)
    analysis = analyse(table.assign(event=table["event"] * (table["arm"] != level)), FORMULA, family=family)
    assert f"no events where arm = {level}" in analysis.warnings()["no_events"].message
    assert not analysis.job.fit.failed
    assert "The data leave a term in arm unbounded" in analysis.report()


@pytest.mark.parametrize("outcome", ["time", "log(time)", "years"])
def test_a_plain_model_of_a_censored_time_draws_a_warning(analyse, rng, outcome):
    job = analyse(DATA / "lung.csv", f"{outcome} ~ sex", data={"derive": {"years": "time / 365"}}).job
    (finding,) = (own for own in job.read("reading").findings if own.check == "censoring")
    assert "status == 2)`" in finding.advice
    sound_one = analyse(DATA / "lung.csv", "meal.cal ~ sex").job
    assert "censoring" not in {own.check for own in sound_one.read("reading").findings}


def test_replicates_are_censored_as_the_data_were(analyse, rng):
    table = cohort(rng, 3000)
    rows = split(table, [1])
    job = analyse(rows, "Surv(entry, y, event) ~ x + arm", family="weibull", study={"id": "id"}).job
    draws = draws_near(job, (0.5 + 0.6 * rows["x"] + 0.4 * is_b(rows)).to_numpy()[:, None]) | {"sigma": np.array([0.7])}
    _, replicate = next(replicated_rows(job.model, job.rows, draws, rng))
    last = replicate[replicate.firsts(last=True)]
    assert (len(last), last.has_event.sum()) == (3000, replicate.has_event.sum())
    assert last.has_event.mean() == pytest.approx(table["event"].mean(), abs=0.03)
    assert last.y[~last.has_event].mean() == pytest.approx(table.query("event == 0")["y"].mean(), rel=0.08)


def test_replicates_keep_the_limit_of_detection(analyse, rng):
    table = sound(rng, 2000)
    job = analyse(table.assign(y=table["y"].clip(lower=0)), "Interval(ifelse(y > 0, y, NA), y) ~ x + arm").job
    draws = draws_near(job, (0.5 + 0.6 * table["x"] + 0.4 * is_b(table)).to_numpy()[:, None]) | {"sigma": np.ones(1)}
    _, replicate = next(replicated_rows(job.model, job.rows, draws, rng))
    assert set(replicate.known["upper"][~replicate.is_exact]) == {0}
    assert replicate.y.min() == 0
    assert np.mean(~replicate.is_exact) == pytest.approx(np.mean(table["y"] <= 0), abs=0.04)


def test_turnbull_is_isotonic_regression_for_one_visit_each(rng):
    visits = np.sort(rng.uniform(0, 2, 200))
    has_had = rng.exponential(size=200) < visits
    found = turnbull(np.where(has_had, -np.inf, visits), np.where(has_had, visits, np.inf), 20_000)
    assert found(visits) == pytest.approx(optimize.isotonic_regression(has_had).x, abs=0.01)


def sound_analysis(seed, family):
    rng, rows, model = (
        np.random.default_rng(seed),
        [80, 200, 500][seed // 5 % 3],
        {"formula": FORMULA, "family": family},
    )
    match seed % 6:
        case 1:
            return cohort(rng, rows, family, delayed=True), model | {"formula": "Surv(entry, y, event) ~ x + arm"}
        case 2:
            return cohort(rng, rows, family, 20), model | {"formula": f"{FORMULA} + (1 | g)"}
        case 3 if family != "cox":
            return within_bounds(rng, family, rows), model | {"formula": "Interval(lower, upper) ~ x + arm"}
        case 4 if family in ("cox", "weibull", "exponential"):
            return with_competing(rng, cohort(rng, rows, family)), model | {"competing": "other"}
    return cohort(rng, rows, family), model


@pytest.mark.slow
def test_at_most_one_sound_analysis_in_ten_has_any_warning(analyse):
    warned = {}
    for seed, family in zip(range(40), cycle(OF_TIMES), strict=False):
        if found := analyse(*sound_analysis(seed, family), sampler={"chains": 2}).warnings():
            warned[seed, family] = [finding.message for finding in found.values()]
    assert len(warned) <= 4, warned


def test_dropped_rows_that_hold_the_events_are_a_finding(analyse, rng):
    table = cohort(rng, 400).assign(event=lambda own: own["event"] * (rng.random(400) < 0.3))
    for blank, status in [(table.index[table["event"] == 1][:15], "warn"), (table.index[:15], "pass")]:
        job = analyse(table.assign(x=table["x"].drop(blank)), FORMULA).job
        assert [own.status for own in job.read("reading").findings if own.check == "lost_events"] == [status]


def test_advice_on_a_curve_always_changes_the_formula(analyse, rng):
    model = analyse(cohort(rng).assign(z=rng.normal(size=200)), "Surv(y, event) ~ I(x + z) + tve(arm)").job.model
    assert "I(x + z) + tve(arm) + s(x)`" in with_curve(model, "x")
