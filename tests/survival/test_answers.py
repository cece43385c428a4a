"""Answers under fixed draws, against integrals of SciPy's distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.answers import risks
from eightstep.answers.predictions import predict
from eightstep.checks.data import check_times
from eightstep.errors import UserError
from fixed import answers, assert_same_answers, draws_near, prior_of_eta
from harness import DATA
from simulators import SIMULATORS
from tables import BOUNDED, OF_TIMES, cohort, split, with_competing, within_bounds

TIME = 3.0
FORMULA = "Surv(y, event) ~ x + arm"
ARM = "arm b vs a"


def etas(table, arm=None):
    is_b = table["arm"] == "b" if arm is None else arm == "b"
    return np.outer(0.5 + 0.6 * table["x"] + 0.4 * is_b, [1, 1.3])


def constants(job, draws, prefix=""):
    return {term.name: draws[prefix + term.name] for term in job.model.constants}


def by_quadrature(first, second=None, start=0.0):
    """Rows × draws of the risk by TIME, and of the mean event-free time."""
    edges = start + (TIME - start) * np.linspace(0, 1, 801)[:, None, None] ** 2
    own, other = (one.sf(edges) / one.sf(start) if one else np.ones((801, 1, 1)) for one in (first, second))
    risk = np.sum(-np.diff(own, axis=0) * (other[1:] + other[:-1]) / 2, axis=0)
    return np.array([risk, np.trapezoid(own * other, edges, axis=0)])


def assert_standardised(found, by_arm, tolerance=0.005):
    before, after = (own.mean(axis=1) for own in by_arm)
    assert found[ARM, "difference"] == pytest.approx(after[0] - before[0], rel=tolerance)
    assert found[ARM, "ratio"] == pytest.approx(after[0] / before[0], rel=tolerance)
    assert found[ARM, "rmst_difference"] == pytest.approx(after[1] - before[1], rel=tolerance)


@pytest.mark.parametrize("late", [0, 1])
@pytest.mark.parametrize("family", [name for name in OF_TIMES if name in BOUNDED])
def test_risks_and_restricted_means_are_standardised(analyse, rng, family, late):
    table = cohort(rng, 120, family).query("y > @late").assign(entry=late)
    job = analyse(table, "Surv(entry, y, event) ~ x + arm", family=family, times=[TIME]).job
    draws = draws_near(job, etas(table))
    found, given = answers(job, draws), constants(job, draws)
    assert job.asked.horizon.start == late
    assert found[ARM, "time_ratio"] == pytest.approx(np.exp([0.4, 0.52]))
    assert_standardised(
        found, [by_quadrature(SIMULATORS[family](etas(table, arm), **given), start=late) for arm in "ab"]
    )


def test_competing_risks_give_cumulative_incidences_and_event_free_time(analyse, rng):
    table = with_competing(rng, cohort(rng, 120))
    analysis = analyse(table, {"formula": FORMULA, "competing": "other"}, family="weibull", times=[TIME], predict=table)
    job, name = analysis.job, analysis.job.model.coefficients[0].name
    draws = draws_near(job, etas(table))
    draws |= {f"competing_{name}": -0.3 * draws[name], "competing_sigma": np.array([1.2, 0.6])}

    def exact(arm):
        first = SIMULATORS["weibull"](etas(table, arm), draws["sigma"])
        return by_quadrature(first, SIMULATORS["weibull"](-0.3 * etas(table, arm), draws["competing_sigma"]))

    assert_standardised(answers(job, draws), [exact(arm) for arm in "ab"], 0.02)
    found = predict(job.model, job.read("new_rows")[1], job.frame, draws, 1, 1, job.asked.horizon)
    assert list(found) == ["mean[3]", "mean_q2.5[3]", "mean_q97.5[3]", "extrapolated", "note"]
    assert list(found["mean[3]"]) == pytest.approx(exact(None)[0].mean(axis=1), abs=0.003)


def test_frailties_are_integrated_out(analyse, rng):
    table = cohort(rng, 60, groups=6)
    job = analyse(table, f"{FORMULA} + (1 | g)", family="weibull", times=[TIME]).job
    draws = draws_near(job, etas(table)) | {job.model.groups[0].factor_name: np.full((1, 1, 2), 0.8)}
    z = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    shifted = [(etas(table, arm) + 0.8 * z[:, None, None]).reshape(-1, 2) for arm in "ab"]
    exact = [by_quadrature(SIMULATORS["weibull"](eta, draws["sigma"])) for eta in shifted]
    assert_standardised(answers(job, draws), exact, 0.01)


@pytest.mark.slow
def test_a_subset_of_many_people_gives_the_answer_of_all(analyse, rng, monkeypatch):
    job = analyse(cohort(rng, 1500, "cox", 50), f"{FORMULA} + (1 | g)", focus=["arm"], sampler={"chains": 2}).job
    draws = job.fit.draws.thinned(100)
    monkeypatch.setattr(risks, "MOST_AVERAGED", risks.FEWEST_AVERAGED)
    some = answers(job, draws)
    monkeypatch.setattr(risks, "MOST_AVERAGED", 10**6)
    for key, exact in answers(job, draws).items():
        assert np.abs(some[key] - exact).max() < 0.1 * exact.std(), key


@pytest.mark.parametrize("family", OF_TIMES)
def test_rows_that_split_a_persons_time_change_nothing(analyse, rng, family):
    table, terms = cohort(rng, 80, family), "~ cr(x, 3) + arm"
    rows = split(table, [0.4, 1, 2]).sample(frac=1, random_state=1)
    whole = analyse(table, f"Surv(y, event) {terms}", family=family).job
    parts = analyse(rows, f"Surv(entry, y, event) {terms}", family=family, study={"id": "id"}).job
    assert [str(own.distribution) for own in parts.model.priors] == [
        str(own.distribution) for own in whole.model.priors
    ]
    draws = draws_near(whole, etas(table))
    assert_same_answers(answers(whole, draws), answers(parts, draws))
    totals = [job.model.predictive(job.rows, draws).log_density().sum(axis=0) for job in (whole, parts)]
    assert totals[1] == pytest.approx(totals[0])


def test_changing_covariates_hold_each_persons_first_values(analyse, rng):
    table = cohort(rng, 80)
    rows = split(table, [1]).assign(x=lambda own: own["x"] + 2 * own["entry"]).iloc[::-1]
    job = analyse(rows, "Surv(entry, y, event) ~ x + arm", family="weibull", study={"id": "id"}, times=[TIME]).job
    draws = draws_near(job, etas(rows))
    exact = [by_quadrature(SIMULATORS["weibull"](etas(table, arm), draws["sigma"])) for arm in "ab"]
    assert_standardised(answers(job, draws), exact)
    assert job.asked.horizon.changing == ["x"]


@pytest.mark.parametrize("family", OF_TIMES)
def test_the_unit_of_time_changes_no_prior_and_no_answer(analyse, rng, family):
    table, formula = cohort(rng, 150, family), FORMULA + " + tve(x)" * (family == "cox")
    years, days = (
        analyse(table.assign(y=table["y"] * unit), formula, family=family, times=[unit]).job for unit in (1, 365)
    )
    shift = np.log(365) * (-1 if family == "cox" else 1)
    assert prior_of_eta(days)[0] == pytest.approx(prior_of_eta(years)[0] + shift)
    assert [own.distribution for own in days.model.priors[1:]] == [own.distribution for own in years.model.priors[1:]]
    expected = answers(years, draws_near(years, etas(table)))
    expected = {key: own * (365 if key[1] == "rmst_difference" else 1) for key, own in expected.items()}
    assert_same_answers(expected, answers(days, draws_near(days, etas(table) + shift)))


@pytest.mark.parametrize(
    ("table", "formula", "units", "expected"),
    [
        ("lung", "Surv(time, status == 2) ~ sex", {"time": "days"}, (0, [365])),
        ("lung", "Surv(time, status == 2) ~ sex", {}, (0, [400])),
        ("mgus2", "Surv(futime, death) ~ sex", {"futime": "months"}, (0, [156])),
        ("mgus2", "Surv(age, age + futime / 12, death) ~ sex", {}, (45, [80])),
    ],
)
def test_without_times_a_round_one_inside_the_follow_up_is_chosen(analyse, table, formula, units, expected):
    horizon = analyse(DATA / f"{table}.csv", formula, data={"units": units}).job.asked.horizon
    assert (horizon.start, horizon.times) == expected


def test_a_time_before_enough_are_at_risk_is_refused(analyse):
    with pytest.raises(UserError, match="times: 10 is too early. Entry is delayed"):
        analyse(DATA / "mgus2.csv", "Surv(age, age + futime / 12, death) ~ sex", times=[10])


def test_strata_are_not_asked_about_and_cross_each_other(analyse, rng):
    job = analyse(cohort(rng).assign(h=rng.integers(3, size=200)), "Surv(y, event) ~ x + strata(arm) + strata(h)").job
    assert job.asked.focus == ["x"]
    assert len(job.model.baseline.profiles(job.rows)[0]) == 6


def test_lognormal_bounds_are_times_only_when_times_are_asked_for(analyse, rng):
    table, formula = within_bounds(rng, "lognormal"), "Interval(lower, upper) ~ arm"
    jobs = [analyse(table, formula, family="lognormal", **config).job for config in ({}, {"times": [2]})]
    assert [job.model.is_time for job in jobs] == [False, True]


@pytest.mark.slow
def test_the_report_owns_up_to_entry_changes_and_extrapolation(analyse, rng):
    table = cohort(rng, 150).query("y > 0.5")
    rows = split(table, [0.5, 1.5]).query("entry > 0").assign(x=lambda own: own["x"] + own["entry"])
    contrast = {"c": {"of": "arm", "from": "a", "to": "b", "below": -0.05}}
    settings = {"study": {"id": "id", "arm": "arm"}, "times": [2, 500], "contrasts": contrast, "predict": rows.head(2)}
    analysis = analyse(rows, "Surv(entry, y, event) ~ x + arm", **settings)
    page = analysis.report()
    for words in (
        "count from time 0.5",
        "first values",
        "had x never changed, the risk would be",
        "This is an extrapolation",
        "in risk by time 2 is below −5",
    ):
        assert words in page
    assert "500" in analysis.warnings()["extrapolation"].message
    assert analysis.predictions()["extrapolated"].all()
    effects, means = (pd.read_csv(analysis.file(name)) for name in ("effects.csv", "means.csv"))
    assert list(effects)[-2:] == ["time", "level"]
    assert list(means) == ["name", "predictor", "value", "at", "time", "level", "mean", "sd", "q2.5", "q97.5"]
    assert analysis.effects()["mean"][0] == pytest.approx(means["mean"][1] - means["mean"][0])
    assert not any(str(label) in page.split('id="explorer"')[0].split("base64")[0] for label in rows["id"])


def test_curves_have_names_that_no_predictor_has(analyse, rng):
    table = cohort(rng).assign(grade=rng.integers(1, 4, 200), baseline=rng.normal(size=200))
    settings = {"data": {"levels": {"arm": ["b", "a"]}}, "priors": {"terms": {"baseline": "normal(0, 9)"}}}
    for strata, level in {"grade": 2, "arm": "a"}.items():
        priors = analyse(table, f"Surv(y, event) ~ baseline + strata({strata})", **settings).job.model.priors
        assert [own.parameter for own in priors if own.key] == ["baseline"]
        assert priors[2].parameter == f"strata({strata})[{level}]"


def test_risks_start_when_each_arm_has_people_at_risk(analyse, rng):
    table = cohort(rng, 300)
    table = table.assign(entry=np.where(table["arm"] == "b", 1, 0), y=table["y"] + (table["arm"] == "b"))
    table.loc[(table["arm"] == "b").idxmax(), "entry"] = 0
    assert analyse(table, "Surv(entry, y, event) ~ arm").job.asked.horizon.start == 1


def test_a_stratum_is_extrapolated_past_its_own_follow_up(analyse, rng):
    table = cohort(rng).query("arm == 'a' or y < 1")
    for terms, status in {"strata(arm)": "warn", "arm": "pass"}.items():
        asked = analyse(table, f"Surv(y, event) ~ {terms}", focus=["arm"], times=[2]).job.asked
        assert check_times(asked.horizon, asked.questions).status == status


def test_crossed_strata_show_no_label_of_a_group(analyse, rng):
    job = analyse(cohort(rng, groups=6), "Surv(y, event) ~ x + strata(g, arm)", "Surv(y, event) ~ x + (1 | g)").job
    names = [own.parameter for own in job.model.priors]
    assert "strata(g, arm)[#B × a]" in names
    assert "P900" not in "".join(names)
