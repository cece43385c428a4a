import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.config_file import merged
from eightstep.data.visits import visits_in_order
from eightstep.engine.fitting import fit_model
from eightstep.errors import UserError
from eightstep.steps.answering import Answering
from eightstep.validation.holdout import hold_out
from eightstep.validation.unseen_groups import integrated_log_density
from harness import DATA, QUICK, advised, assert_agrees, calibration, reference
from tables import BTHEB, dropouts

R = reference("missing")
FORMULA = "bdi ~ bdi_pre + drug + treatment * C(month)"
COVARIANCES = ["unstructured", "ar1", "exchangeable"]


def mmrm(formula="y ~ baseline + arm * C(week)", covariance="unstructured", visit="week"):
    return {"formula": formula, "repeated": {"subject": "patient", "visit": visit, "covariance": covariance}}


@pytest.mark.parametrize("case", [*COVARIANCES, "with_holes"])
def test_it_agrees_with_r(analyse, case):
    table = pd.read_csv(DATA / "btheb.csv")
    for place, name in enumerate(BTHEB["stack"]["columns"] if case == "with_holes" else [], 1):
        table[name] = table[name].mask((table["patient"] + place) % 5 == 0)
    model = mmrm(FORMULA, case if case in COVARIANCES else "unstructured", "month")
    analysis, expected = analyse(table, model, data=BTHEB, focus="treatment"), R[case]

    assert_agrees(analysis.summary().iloc[:10], expected["coefficients"], within=0.2)
    assert list(analysis.effects()["at"]) == ["", "month = 2", "month = 4", "month = 6", "month = 8"]
    assert_agrees(analysis.effects()[1:], expected["by_month"], within=0.2)
    factor = analysis.job.fit.draws[analysis.job.model.visits.name]
    assert np.einsum("iks,jks->ij", factor, factor) / 4000 == pytest.approx(np.array(expected["covariance"]), rel=0.2)


@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("formula", ["y ~ baseline + arm * week", "log(y) ~ arm + (1 | site)"])
def test_stan_and_python_give_the_multivariate_normal_density(analyse, rng, covariance, formula):
    table = dropouts(rng, 40, holes=0.15).sample(frac=1, random_state=0)
    job = analyse(table, mmrm(formula, covariance), sampler={"chains": 2, "draws": 10, "warmup": 40, "retries": 0}).job
    one, rows = job.fit.draws.take(slice(1)), job.rows
    factor, eta = one[job.model.visits.name][:, :, 0], job.model.values(rows, one).eta[:, 0]
    y, expected = (np.log(rows.y), -np.log(rows.y).sum()) if "log" in formula else (rows.y, 0)
    for own in job.frame.groupby("patient").indices.values():
        seen = np.searchsorted([1, 2, 4, 12], job.frame["week"].to_numpy()[own])
        expected += stats.multivariate_normal(eta[own], factor[seen] @ factor[seen].T).logpdf(y[own])
    assert job.model.predictive(rows, one).log_density().sum() == pytest.approx(expected)
    assert job.fit.statistics["log_likelihood"][0, 0] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_it_is_calibrated(analyse, rng, covariance):
    job = analyse(dropouts(rng, 20, holes=0.1), mmrm("y ~ arm", covariance), priors={"correlation": "lkj(2)"}).job
    assert calibration(job).status == "pass"


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_the_sampler_has_the_priors_that_are_stated(analyse, rng, covariance):
    """So few rows say little, and so show a wrong Jacobian. Prior draws, weighted by the likelihood, are exact."""
    table = pd.DataFrame({"patient": np.repeat(range(3), 3), "week": [1, 2, 3] * 3, "y": rng.normal(size=9)})
    priors = {"intercept": "normal(0, 0.3)", "sigma": "gamma(6, 6)", "correlation": "lkj(2)"}
    job = analyse(table, mmrm("y ~ 1", covariance), priors=priors, sampler={"draws": 2500}).job
    prior = job.model.draw_prior(200_000, rng)
    weights = np.exp(job.model.predictive(job.rows, prior).log_density().sum(axis=0))
    for name, values in job.model.reported(prior).items():
        found = job.fit.parameters[name]
        assert found.mean() == pytest.approx(np.average(values, weights=weights), abs=0.07 * found.std()), name


def test_leaving_a_patient_out_agrees_with_a_refit(analyse, rng):
    job = analyse(dropouts(rng, 80), mmrm()).job
    scores = job.result("score_rows")
    assert len(scores.elpd) == 80
    own = np.flatnonzero(job.rows.persons == np.argsort(scores.elpd)[8])
    exact = hold_out(job.model, job.rows, [own], job.sampler)
    assert np.sort(scores.elpd)[8] == pytest.approx(exact.elpd[0], abs=0.08)
    assert scores.pit_low[own] == pytest.approx(exact.pit_low, abs=0.02)


def test_a_new_site_is_scored_by_its_exact_density(analyse, rng):
    job = analyse(dropouts(rng, 40, holes=0.15), mmrm("y ~ arm + (1 | site)", "ar1")).job
    draws, (site,) = job.model.draw_prior(3, rng, 0.3), job.model.groups
    rows = job.rows[job.rows.members[site.name] == 0]
    found = integrated_log_density(job.model, rows, rows.in_new_groups(), draws, rng)
    for draw, eta in enumerate(job.model.values(rows.in_new_groups(), draws).eta.T):
        factor = draws[job.model.visits.name][rows.known["visit"], :, draw]
        covariance = (
            factor @ factor.T * (rows.persons[:, None] == rows.persons) + draws[site.factor_name][0, 0, draw] ** 2
        )
        assert found[draw] == pytest.approx(stats.multivariate_normal(eta, covariance).logpdf(rows.y))


@pytest.mark.parametrize("keeps_blank_rows", [True, False])
def test_answers_are_over_all_patients(analyse, rng, keeps_blank_rows):
    """The sicker leave, and the treatment helps them most."""
    table = dropouts(rng, 120)
    given = table if keeps_blank_rows else table.dropna()
    data = {"derive": {"time": "log(week)"}}
    job = analyse(given, mmrm("y ~ arm * baseline + arm * time"), data=data, focus="arm").job
    draws = job.model.draw_prior(3, rng)
    question = next(own for own in job.asked.questions if own.within == {"week": 12})
    found = Answering.of(job).averager.answer(question, [draws], False)[0]

    beta, baseline = job.model.reported(draws), table["baseline"].mean()
    assert abs(table.dropna().query("week == 12")["baseline"].mean() - baseline) > 0.3
    assert found.values["difference", ""] == pytest.approx(
        beta["arm[drug]"] + beta["arm[drug]:baseline"] * baseline + beta["arm[drug]:time"] * np.log(12)
    )
    assert found.means[""][0] == pytest.approx(
        beta["Intercept"] + beta["baseline"] * baseline + beta["time"] * np.log(12)
    )


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["week 10", "week 2", "week 0.5"], ["week 0.5", "week 2", "week 10"]),
        (["visit-1", "visit-2"], ["visit-1", "visit-2"]),
        (["day -1", "day -7", "day 3"], ["day -7", "day -1", "day 3"]),
        (["end", "start"], None),
        (["month 1", "week 2"], None),
        (["baseline", "week 2"], None),
    ],
)
def test_visits_go_by_number_and_never_by_the_alphabet(labels, expected):
    assert visits_in_order(pd.Series(labels, dtype="category")) == expected


def test_named_visits_need_their_order(analyse, rng):
    table, names = dropouts(rng), ["start", "early", "late", "end"]
    table["visit"] = table["week"].map(dict(zip([1, 2, 4, 12], names, strict=True)))
    model = mmrm("y ~ arm * visit", "ar1", "visit")
    with pytest.raises(UserError, match="order of the visits .* data.levels"):
        analyse(table, model)
    assert analyse(table, model, data={"levels": {"visit": names}}).job.model.visits.levels == names


@pytest.mark.parametrize("visit", ["label", "week"])
def test_the_last_visit_is_found_under_either_of_its_names(analyse, rng, visit):
    table = dropouts(rng).assign(label=lambda own: "week " + own["week"].astype(str))
    analysis = analyse(table, mmrm("y ~ arm * label", visit=visit), study={"arm": "arm"}, sampler=QUICK)
    assert list(analysis.effects()["at"][1:]) == [f"label = week {week}" for week in (1, 2, 4, 12)]
    assert "At the last visit, label = week 12," in analysis.report()


@pytest.mark.parametrize("correlation", [0.97, 0.2])
def test_many_visits_of_few_patients_give_the_interval_of_a_t_test(analyse, rng, correlation):
    """With every visit observed, the answer at one of them rests on that visit alone."""
    steps, treated = np.arange(11), np.arange(40) % 2
    y = rng.multivariate_normal(0 * steps, correlation ** np.abs(steps - steps[:, None]), 40) * (1 + steps)
    table = pd.DataFrame({"patient": np.arange(440) // 11, "week": [*steps] * 40, "y": y.ravel()})
    found = analyse(table.assign(arm=np.where(table["patient"] % 2, "b", "a")), mmrm("y ~ arm * C(week)"), focus="arm")
    low, high = stats.ttest_ind(y[treated == 1, -1], y[treated == 0, -1]).confidence_interval()
    last = found.effects().iloc[-1]
    assert 0.92 < (last["q97.5"] - last["q2.5"]) / (high - low) < 1.15


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"family": "student_t"}, "needs family: gaussian"),
        ({"spread": "arm"}, "cannot be combined with 'spread'"),
        ({"formula": "y ~ arm + (1 | patient)"}, "Remove that term"),
        ({"repeated": {"visit": "weak"}}, "no column 'weak'"),
        ({"repeated": {"visit": "arm"}}, "rows 2 and 3 have the same 'patient' and the same 'arm'"),
        ({"repeated": {"visit": "day"}}, "the limit is 50"),
        ({"repeated": {"visit": "odd"}}, "only 1 had an outcome at odd = 1.5"),
    ],
)
def test_refusals(analyse, rng, change, message):
    table = dropouts(rng)
    table = table.assign(day=7 * table["week"] + rng.random(len(table)), odd=table["week"].mask(table.index == 0, 1.5))
    with pytest.raises(UserError, match=message):
        analyse(table, merged(mmrm(), change))


def test_a_sound_model_draws_no_warning_under_heavy_dropout(analyse, rng):
    analysis = analyse(dropouts(rng, 400), mmrm(), study={"arm": "arm"})
    assert analysis.warnings() == {}
    page = analysis.report()
    assert "At the last visit, week = 12, it is a decrease" in page
    assert "averaged over all 400 patients" in page
    assert "For a new person" in page
    assert "P9001Z" not in page


@pytest.mark.parametrize(
    "model",
    ["y ~ baseline + arm * C(week)", "y ~ baseline + arm * C(week) + (1 | patient)", mmrm(covariance="exchangeable")],
)
def test_correlation_that_is_left_out_is_found_and_the_advice_runs(analyse, rng, model):
    table, checking = dropouts(rng, 300), ["check_predictions"]
    found = analyse(table, model, study={"id": "patient"}, sampler=QUICK).warnings(tasks=checking)["visit_correlation"]
    mended = analyse(table, {"formula": mmrm()["formula"]} | advised(found)).job.model
    assert mended.visits.written.is_unstructured
    assert not mended.groups


@pytest.mark.parametrize("model", ["y ~ baseline + arm * C(week) + (1 | patient)", mmrm(covariance="exchangeable")])
def test_equal_correlations_pass(analyse, rng, model):
    findings = analyse(dropouts(rng, 300, lag_matters=False), model, sampler=QUICK).findings(
        tasks=["check_predictions"]
    )
    assert [own.status for own in findings if own.check == "visit_correlation"] == ["pass"]


@pytest.mark.slow
def test_candidates_with_and_without_it_are_compared_by_whole_patients(analyse, rng):
    plain = "y ~ baseline + arm * C(week)"
    analysis = analyse(dropouts(rng, 150), mmrm(covariance="ar1"), f"{plain} + (1 | patient)", plain, sampler=QUICK)
    table = analysis.job.result("compare_models").table
    assert table[["model", "criterion", "n"]].to_numpy().tolist() == [[name, "kfold", 150] for name in "abc"]
    assert table["elpd"][0] == pytest.approx(analysis.job.result("score_rows").elpd.sum(), abs=5)


def test_the_plain_path_gives_the_same_posterior(analyse, rng):
    job = analyse(dropouts(rng, 60), mmrm("y ~ arm + week")).job
    plain = fit_model(job.model, job.rows, job.sampler, accelerators=()).summary
    assert_agrees(job.fit.summary, plain[["mean", "sd"]].to_numpy(), within=0.15)
