"""Censored likelihoods against SciPy and against Stan, and their calibration."""

import numpy as np
import pytest
from scipy import integrate, stats

from eightstep.model.families import FAMILIES
from eightstep.validation.holdout import hold_out
from harness import FEW_DRAWS, calibration
from simulators import SIMULATORS
from tables import BOUNDED, OF_TIMES, cohort, split, with_competing, within_bounds

PRIORS = dict.fromkeys(["intercept", "coefficients"], "normal(0, 0.7)") | {"sigma": "lognormal(-0.3, 0.4)"}
PARAMETRIC = [name for name in OF_TIMES if name in BOUNDED]


def scipys(job, family, draws):
    eta = job.model.values(job.rows, draws).eta
    return SIMULATORS[family](eta, **{term.name: draws[term.name] for term in job.model.constants})


def assert_equals_stans(job):
    ours = job.model.predictive(job.rows, job.fit.draws).log_density().sum(axis=0)
    assert ours == pytest.approx(job.fit.statistics["log_likelihood"].ravel(), abs=1e-5)


@pytest.mark.parametrize("family", BOUNDED)
def test_bounds_give_scipys_probabilities(analyse, rng, family):
    table = within_bounds(rng, family, 60)
    job = analyse(table, "Interval(lower, upper) ~ x + arm", family=family).job
    draws = job.model.draw_prior(50, rng, narrowing=0.1)
    ours, theirs = job.model.predictive(job.rows, draws), scipys(job, family, draws)
    lower, upper = table[["lower"]].fillna(-np.inf).to_numpy(), table[["upper"]].fillna(np.inf).to_numpy()
    between = np.maximum(theirs.cdf(upper) - theirs.cdf(lower), theirs.sf(lower) - theirs.sf(upper))
    expected = np.where(lower == upper, theirs.pdf(np.where(lower == upper, lower, 0.5)), between)
    assert np.exp(ours.log_density()) == pytest.approx(expected, rel=1e-6)
    assert ours.cdf_bounds()[0] == pytest.approx(theirs.cdf(lower), abs=1e-9)
    assert ours.cdf_bounds()[1] == pytest.approx(theirs.cdf(upper), abs=1e-9)


@pytest.mark.parametrize("family", PARAMETRIC)
def test_delayed_entry_conditions_the_likelihood_and_the_replicates(analyse, rng, family):
    table = cohort(rng, 100, family, delayed=True)
    job = analyse(table, "Surv(entry, y, event) ~ x + arm", family=family).job
    draws = job.model.draw_prior(100, rng, narrowing=0.2)
    ours, theirs = job.model.predictive(job.rows, draws), scipys(job, family, draws)
    y, entry, event = (table[[name]].to_numpy() for name in ("y", "entry", "event"))
    assert ours.log_density() == pytest.approx(np.where(event, theirs.logpdf(y), theirs.logsf(y)) - theirs.logsf(entry))
    assert stats.kstest((theirs.sf(ours.simulate(rng)) / theirs.sf(entry)).ravel(), "uniform").pvalue > 0.001


def test_the_cox_density_integrates_to_its_cdf_and_simulates_it(analyse, rng):
    job = analyse(cohort(rng, 200, "cox"), "Surv(y, event) ~ tve(x) + strata(arm)").job
    family, draws = job.model.family.latent, job.model.draw_prior(1, rng, narrowing=0.4)
    times = np.linspace(1e-9, 1.5 * job.rows.y.max(), 200_001)[:, None]
    at = job.model.values(job.rows[np.zeros(len(times), int)], draws)
    below = integrate.cumulative_trapezoid(np.exp(family.log_density(times, at)), times, axis=0, initial=0)
    assert family.cdf(times, at) == pytest.approx(below, abs=1e-3)
    assert stats.kstest(family.cdf(family.simulate(rng, at), at).ravel(), "uniform").pvalue > 0.001


@pytest.mark.slow
@pytest.mark.parametrize("family", BOUNDED)
def test_stan_agrees_within_bounds(analyse, rng, family):
    spread = {"spread": "arm"} if FAMILIES[family].scale else {}
    model = {"formula": "Interval(lower, upper) ~ x + offset(x / 3) + (1 | g)"} | spread
    assert_equals_stans(analyse(within_bounds(rng, family, 60, 6), model, family=family, sampler=FEW_DRAWS).job)


@pytest.mark.slow
@pytest.mark.parametrize("family", OF_TIMES)
def test_stan_agrees_with_entries_strata_and_a_competing_event(analyse, rng, family):
    table = with_competing(rng, cohort(rng, 150, family, 8, delayed=True)).query("y > entry")
    terms = {"cox": "tve(x) + strata(arm)", "exponential": "x"}.get(family, "x + strata(arm)")
    model = {"formula": f"Surv(entry, y, event) ~ {terms} + offset(x / 3) + (1 | g)", "competing": "other"}
    assert_equals_stans(analyse(table, model, family=family, sampler=FEW_DRAWS).job)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "delayed"), [*((name, True) for name in OF_TIMES), ("cox", False), ("weibull", False)]
)
def test_ranks_are_uniform_for_times(analyse, rng, family, delayed):
    formula = f"Surv({'entry, ' * delayed}y, event) ~ x + arm"
    job = analyse(cohort(rng, 50, family, delayed=delayed), formula, family=family, priors=PRIORS).job
    finding = calibration(job)
    assert finding.status == "pass", finding.message


@pytest.mark.slow
@pytest.mark.parametrize("family", [name for name in BOUNDED if name not in OF_TIMES])
def test_ranks_are_uniform_within_bounds(analyse, rng, family):
    priors = PRIORS | {"shape": "lognormal(1, 0.5)", "phi": "lognormal(2, 0.5)"}
    job = analyse(within_bounds(rng, family, 16), "Interval(lower, upper) ~ x", family=family, priors=priors).job
    finding = calibration(job)
    assert finding.status == "pass", finding.message


@pytest.mark.slow
def test_ranks_are_uniform_with_several_rows_a_varying_effect_and_a_competing_event(analyse, rng):
    table = with_competing(rng, cohort(rng, 40, "cox"))
    rows = split(table, table["y"].quantile([0.5]))
    rows["other"] *= ~rows["id"].duplicated(keep="last")
    model = {"formula": "Surv(entry, y, event) ~ tve(arm)", "competing": "other"}
    finding = calibration(analyse(rows, model, study={"id": "id"}, priors=PRIORS).job)
    assert finding.status == "pass", finding.message


@pytest.mark.slow
def test_people_are_scored_and_held_out_whole(analyse, rng):
    table = cohort(rng, 120)
    whole = analyse(table, "Surv(y, event) ~ x + arm", family="weibull")
    parts = analyse(split(table, [0.5, 1.5]), "Surv(entry, y, event) ~ x + arm", family="weibull", study={"id": "id"})
    assert list(parts.comparison()["n"]) == [120]
    assert parts.comparison().at["a", "elpd"] == pytest.approx(whole.comparison().at["a", "elpd"], abs=0.3)
    job, scores = parts.job, parts.job.result("score_rows")
    person = int(np.bincount(job.rows.persons).argmax())
    exact = hold_out(job.model, job.rows, [np.flatnonzero(job.rows.persons == person)], job.sampler)
    assert scores.elpd[person] == pytest.approx(exact.elpd[0], abs=0.05)
    page = parts.report()
    assert "They are of 120 people" in page
    assert "for a new person" in page


@pytest.mark.slow
def test_held_out_groups_integrate_the_frailties_of_both_causes(analyse, rng):
    table, known = with_competing(rng, cohort(rng, 160, "exponential", 8)), {"group_sd": "normal(0.7, 0.01)"}
    settings = {"family": "exponential", "priors": known, "sampler": {"chains": 2}}
    models = [{"formula": "Surv(y, event) ~ x + (1 | g)", "competing": "other"}]
    models += [f"Surv(y, {status}) ~ x + (1 | g)" for status in ("event", "other")]
    jobs = [analyse(table, model, **settings).job for model in models]
    both, *each = (hold_out(job.model, job.rows, [np.arange(0, 160, 8)], job.sampler).elpd[0] for job in jobs)
    assert both == pytest.approx(sum(each), abs=0.2)
