"""A sentence claims only what was computed, and its advice suits the model that it is about."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.checks.prior_predictive import Statistic, check_prior_predictive
from eightstep.checks.replicates import check_replicates
from eightstep.validation.comparison import compare, standings
from eightstep.wording import to_precision
from harness import QUICK
from tables import model_of, sound

pytestmark = pytest.mark.slow


def text_of(page, section=None):
    page = re.search(rf'<section id="{section}">.*?</section>', page, re.DOTALL)[0] if section else page
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_the_methods_own_up_to_lost_rows_and_leave_the_choice_of_model_to_the_author(analyse, rng):
    table = sound(rng)
    table.loc[:59, "x"] = np.nan
    methods = text_of(analyse(table, "y ~ x + arm", "y ~ x").report(), "paper")
    assert "60 of 200 rows (30.0%) were dropped" in methods
    assert ("No check" in methods, "did not choose" in methods) == (False, False)


def test_each_model_is_warned_in_its_own_numbers(analyse, rng):
    table = sound(rng, 400).assign(y=lambda frame: frame["x"] ** 2 + 2 * (frame["arm"] == "b") + rng.normal(size=400))
    analysis = analyse(table, "y ~ x", "y ~ x + arm")
    attention = text_of(analysis.report(), "attention")
    for name in "ab":
        for finding in analysis.warnings(name).values():
            assert finding.message in attention
            assert re.sub(r"[` ]", "", finding.advice) in attention.replace(" ", "")
    assert analysis.warnings("a")["curvature"].advice != analysis.warnings("b")["curvature"].advice


@pytest.mark.parametrize(
    ("gap", "error", "units", "standing"),
    [
        (3.9, 0.1, 500, "level"),
        (1, 30, 500, "unclear"),
        (301, 174, 500, "unclear"),
        (4.1, 2, 500, "worse"),
        (30, 10, 4, "unclear"),
        (40, 10, 4, "worse"),
    ],
)
def test_a_winner_needs_four_elpd_and_enough_standard_errors(gap, error, units, standing):
    table = pd.DataFrame({"model": ["a", "b"], "elpd_diff": [0, -gap], "se_diff": [0, error], "n": units})
    assert standings(table) == {"a": "level", "b": standing}


@pytest.mark.parametrize("groups", [3, 4, 5])
def test_equal_models_rarely_get_a_winner_from_a_few_groups(rng, groups):
    tables = (compare("kfold", {name: rng.normal(0, 20, groups) for name in "ab"}, {}) for _ in range(600))
    assert np.mean(["worse" in standings(table).values() for table in tables]) < 0.07


def test_a_large_but_noisy_gap_is_not_called_equal(analyse, rng):
    table = sound(rng, 300, groups=4).assign(w=lambda frame: np.where(frame["g"] == "P9000Z", 5, 0) + frame["x"])
    table["y"] += 3 * (table["g"] == "P9000Z")
    report = text_of(analyse(table, "y ~ x + (1 | g)", "y ~ x", compare={"group": "g"}).report(), "answers")
    assert ("too noisily to rank" in report, "equally well" in report) == (True, False)


def test_a_modest_excess_of_zeros_is_found_in_a_large_table(analyse, rng):
    table = sound(rng, 4400).assign(
        y=lambda frame: rng.negative_binomial(1.2, 1.2 / (1.2 + np.exp(1.7 + 0.3 * frame.x)))
    )
    model, tasks = model_of("negative_binomial", "y ~ x") | {"sampler": QUICK}, ["check_predictions"]
    assert "zeros" not in analyse(table, model).warnings(tasks=tasks)
    table["y"] = rng.negative_binomial(1.8, 1.8 / (1.8 + np.exp(1.8 + 0.3 * table["x"]))) * (rng.random(4400) > 0.08)
    message = analyse(table, model).warnings(tasks=tasks)["zeros"].message
    observed, expected = map(int, re.findall(r"\d+", message))
    assert observed == (table["y"] == 0).sum()
    assert 1.05 < observed / expected < 1.2


@pytest.mark.parametrize(("t", "words"), [(1.85, "is 97%, and the 95% interval includes 0"), (0.6, "uncertain")])
def test_a_direction_is_called_uncertain_only_when_it_is(analyse, t, words):
    noise = stats.norm.ppf((np.arange(200) + 0.5) / 200)
    table = pd.DataFrame({"arm": ["a"] * 200 + ["b"] * 200, "y": np.append(noise, noise + t / 10)})
    answer = text_of(analyse(table, "y ~ arm", sampler={"draws": 8000}).report(), "answers")
    assert words in answer
    assert ("uncertain" in answer) == (t < 1)


def auc_of(analyse, table, terms):
    return analyse(table, model_of("bernoulli", f"y ~ {terms}")).job.result("check_predictions").classification.auc


def test_useless_predictors_neither_earn_nor_cost_an_auc(analyse, rng):
    table = sound(rng, 200).assign(site=rng.choice(list("abcdefghijklmnop"), 200))
    table["y"] = rng.binomial(1, np.where(table["arm"] == "b", 0.7, 0.3))
    table["x"] -= table.groupby(["arm", "y"])["x"].transform("mean")
    assert auc_of(analyse, table, "x") == 0.5
    assert "AUC is no better than chance" in analyse(table, model_of("bernoulli", "y ~ x")).report()
    events, others = (table.loc[table["y"] == y, "arm"].eq("b").mean() for y in (1, 0))
    assert auc_of(analyse, table, "arm") == pytest.approx((1 + events - others) / 2, abs=1e-9)
    aucs = [auc_of(analyse, table.assign(y=rng.permutation(table["y"])), "site") for _ in range(5)]
    assert np.mean(aucs) < 0.56  # The fitted values would give about 0.65.


def test_a_binomial_is_not_told_to_be_one_or_checked_as_binary(analyse, rng):
    table, model = sound(rng, 300, "binomial"), model_of("binomial", "y ~ x")
    steady = analyse(table.assign(y=rng.integers(5, 8, 300)), model).warnings()["dispersion"]
    assert "underdispersed" in steady.message
    assert "binomial" not in steady.advice
    rare = analyse(table.assign(n=500, y=rng.binomial(1, 0.2, 300)), model).job.result("check_predictions")
    assert rare.classification is None
    assert {"dispersion", "zeros"} <= {finding.check for finding in rare.findings}


def test_advice_on_priors_suits_the_priors(analyse, rng):
    def advice(table, model, **priors):
        return analyse(table, model, priors=priors).warnings(tasks=["simulate_prior"])["prior_predictive"].advice

    counts, model = sound(rng, 200, "poisson"), model_of("poisson")
    assert advice(counts, model, coefficients="normal(0, 1000)").startswith("Narrow or remove `priors.coefficients`")
    assert advice(counts, model, intercept="normal(30, 1)").startswith("Check the units of `priors.intercept`")
    outlier = sound(rng, 5000).assign(y=lambda frame: frame["y"] + 1234.5 * (frame.index == 7))
    assert advice(outlier, "y ~ 1").startswith("These are the default priors")


def test_sensitivity_with_nothing_to_vary_shows_no_shift(analyse, rng):
    analysis = analyse(sound(rng), "y ~ x", prior_alternatives={"same": {"nu": "exponential(1)"}})
    analysis.job.result("write_sensitivity")
    page = (analysis.results / "sensitivity.html").read_text()
    assert ("nothing to vary for a" in page, "<table" in page) == (True, False)
    assert pd.read_csv(analysis.results / "sensitivity.csv").empty


def test_the_comparison_refits_only_the_models_that_have_more_rows_and_says_so(analyse, rng):
    table = sound(rng).assign(z=np.where(np.arange(200) < 60, np.nan, rng.normal(size=200)))
    analysis, shared = analyse(table, "y ~ x", "y ~ x + z", focus="x"), table.dropna()
    assert analysis.plan["outline"]["refitted"] == ["a"]
    assert analysis.effects().at[0, "mean"] == pytest.approx(np.polyfit(table.x, table.y, 1)[0], abs=0.006)
    assert analysis.job.result("answer_shared")[0].mean == pytest.approx(
        np.polyfit(shared.x, shared.y, 1)[0], abs=0.006
    )
    assert analysis.comparison().equals(analyse(shared, "y ~ x", "y ~ x + z").comparison())
    answers = text_of(analysis.report(), "answers")
    assert "All 200 rows were used by the primary model" in answers
    assert "This table uses the 140 rows that all candidates share" in answers
    assert "to which a was fitted again" in answers
    assert "shared_rows" in analysis.warnings()


def test_a_ratio_shifts_on_the_log_scale_and_keeps_few_digits(analyse, rng):
    table = sound(rng, 400).assign(y=lambda frame: rng.binomial(1, np.where(frame["arm"] == "b", 0.8, 0.2)))
    tight = {"tight": {"coefficients": "normal(0, 0.001)"}}
    analysis = analyse(table, model_of("bernoulli", "y ~ arm"), prior_alternatives=tight)
    main, other = (variant.effects[0] for variant in analysis.job.result("refit_alternatives"))
    slope = analysis.summary().loc["arm[b]"]
    assert main.shift_to(other) == pytest.approx(-slope["mean"] / slope["sd"], rel=0.08)
    extreme = replace(main, low=1e-34, median=2e-11, high=0.62483916199)
    assert to_precision(extreme.high, extreme.error_of(extreme.high)) == "0.62"


@pytest.mark.parametrize(("family", "terms"), [("binomial", "x"), ("poisson", "x + offset(log(n))")])
def test_a_useless_predictor_gets_no_credit_for_trials_or_exposure(analyse, rng, family, terms):
    table = sound(rng).assign(n=rng.integers(5, 300, 200))
    analysis = analyse(table.assign(y=rng.binomial(table["n"], 0.2)), model_of(family, f"y ~ {terms}"))
    assert analysis.job.result("compare_models").accuracy["a"].r_squared == pytest.approx(0, abs=0.05)
    assert re.search(r"(given|left by) the (trials|offset)", analysis.report())


def test_events_in_person_time_are_checked_for_their_shape_and_not_as_counts(analyse, rng):
    def warnings(log_rate):
        time = rng.exponential(np.exp(-log_rate))
        rows = table.assign(y=(time < 2).astype(int), years=np.minimum(time, 2))
        analysis = analyse(rows, model_of("poisson", "y ~ x + offset(log(years))"))
        assert "checked as times to an event" in analysis.report()
        return set(analysis.warnings())

    table = sound(rng, 2000)
    assert warnings(table["x"] - 1) == set()
    assert warnings(table["x"] ** 2 / 2 - 1) == {"curvature"}


def test_the_paper_says_what_was_analysed(analyse, rng):
    data = {"where": "x > -2", "derive": {"x": "2 * x", "high": 'arm == "b"'}}
    contrast = {"of": "x", "from": 0, "to": 2, "at": {"high": "true"}}
    report = analyse(sound(rng), "y ~ x * high", data=data, contrasts={"k": contrast}).report()
    paper = text_of(report, "paper")
    for words in ("kept rows with x > -2", 'high stands for arm == "b"', "k: x 0 to 2 (high = true)"):
        assert words in paper
    assert "Here x stands for 2 * x." in text_of(report, "answers")


def test_a_prior_in_conflict_is_called_so_and_quoted_where_it_applies(analyse, rng):
    def message(**priors):
        return (
            analyse(table, "y ~ x", priors=priors).warnings(tasks=["summarise_posterior"])["prior_sensitivity"].message
        )

    table = sound(rng, 100).assign(x=lambda frame: frame["x"] + 20)
    level = table["y"].mean()
    found = message(intercept=f"normal({level - 1:.2f}, 0.15)")
    quoted = re.search(r"average predictors\) conflicts with the data: the estimate is (\S+) .* give (\S+)", found)
    here, free = (float(number.replace("−", "-")) for number in quoted.groups())
    assert level - 1 < here < free == pytest.approx(level, abs=0.02)
    # The posterior stays inside this prior, though the data alone put the slope six standard errors from it.
    for sd in (0.03, 0.0001):
        assert "prior on x conflicts with the data" in message(coefficients=f"normal(0, {sd})")
    assert "conflicts" not in message(coefficients=f"normal({np.polyfit(table.x, table.y, 1)[0]:.2f}, 0.03)")


@pytest.mark.parametrize(
    ("family", "same"),
    [
        ("gaussian", "difference"),
        ("poisson", "ratio"),
        ("bernoulli", "odds ratio"),
        ("beta", "difference on the logit scale"),
    ],
)
def test_what_a_model_takes_to_be_the_same_in_all_subgroups_is_named_rightly(analyse, rng, family, same):
    contrast = {"of": "arm", "from": "a", "to": "b", "at": {"x": 1}}
    page = analyse(sound(rng, 60, family), model_of(family), contrasts={"k": contrast}).report()
    assert f"the model assumes the same {same} whatever the x" in page


def test_each_of_two_contradicted_priors_is_named_and_replicates_that_miss_are_said_to(analyse, rng):
    x = rng.normal(2.7, 0.5, 144)
    table = pd.DataFrame({"x": x, "y": rng.normal(4 * x, 1.45)})
    analysis = analyse(table, "y ~ x", priors={"intercept": "normal(0, 0.5)", "coefficients": "normal(-2, 0.5)"})
    messages = " ".join(finding.message for finding in analysis.findings(tasks=["summarise_posterior"]))
    assert "predictors) conflicts" in messages
    assert "prior on x conflicts" in messages
    assert "see step 6" in analysis.warnings()["replicates"].advice


def test_a_statistic_beyond_all_replicates_is_missed_however_flat_they_lie(analyse, rng):
    job = analyse(sound(rng, 50), "y ~ x").job
    flat = {"mean": Statistic(1.2, rng.uniform(-1, 1, 1000))}
    replicates = replace(job.result("check_predictions").replicates, statistics=flat)
    assert check_replicates(job.model, replicates, job.rows.y)[0].status == "warn"


def test_small_counts_are_judged_by_their_pearson_dispersion(analyse, rng):
    table = sound(rng, 5000)
    table["y"] = rng.poisson(0.3 * rng.gamma(1, 1, 5000))
    message = analyse(table, model_of("poisson", "y ~ 1")).warnings(tasks=["check_predictions"])["dispersion"].message
    quoted = float(re.search(r"overdispersed \(Pearson's statistic is (\S+) times", message)[1])
    assert quoted == pytest.approx(table["y"].var() / table["y"].mean(), abs=0.02)


def test_the_coverage_stated_for_counts_is_that_of_their_whole_number_intervals(analyse, rng):
    table = sound(rng, 2000).assign(y=rng.poisson(0.4, 2000))
    page = analyse(table, model_of("poisson", "y ~ 1")).report()
    low, high = stats.poisson.interval(0.95, table["y"].mean())
    assert f"such intervals held {table['y'].between(low, high).mean():.0%} of" in page


def test_a_difference_under_a_curved_link_is_called_an_average(analyse, rng):
    assert "this difference is an average over the data" in analyse(sound(rng, 60, "beta"), model_of("beta")).report()


def test_sound_counts_with_an_effect_for_each_row_draw_no_warning(analyse, rng):
    rates = stats.lognorm(0.6, scale=20).ppf(np.arange(0.5, 360) / 360)
    table = pd.DataFrame({"y": rng.poisson(rates), "g": np.arange(360)})
    assert analyse(table, model_of("poisson", "y ~ (1 | g)")).warnings(tasks=["check_predictions"]) == {}


def test_a_fault_that_few_rows_cannot_show_is_not_said_to_be_absent(analyse, rng):
    table = sound(rng, 24).assign(y=lambda frame: rng.normal(frame["x"], np.where(frame["arm"] == "b", 1.3, 1)))
    found = {own.check: own for own in analyse(table, "y ~ x + arm").findings(tasks=["check_predictions"])}
    for check in ("unequal_spread", "curvature", "slopes_by_level", "skew", "tails"):
        assert (found[check].status, "clear" in found[check].message) == ("pass", True)


def test_a_row_with_a_group_to_itself_is_predicted_as_a_new_case(analyse, rng):
    rates = stats.lognorm(0.5, scale=200).ppf(np.arange(0.5, 300) / 300)
    table = pd.DataFrame({"y": rng.poisson(rates), "g": np.arange(300)})
    analysis = analyse(table, model_of("poisson", "y ~ (1 | g)"), sampler={"chains": 2})
    answers = text_of(analysis.report(), "answers")
    assert ("For a new case" in answers, "a known g" in answers) == (True, False)
    width = float(re.search(r"predictive interval is (\d+)", answers)[1])
    assert width == pytest.approx(np.ptp(np.quantile(rng.poisson(rates, (100, 300)), [0.025, 0.975])), rel=0.06)


def test_nested_groups_are_named_as_they_are_adjusted_for(analyse, rng):
    table = sound(rng, 120, groups=10)
    answers = text_of(analyse(table, "y ~ arm + (1 | g/arm)").report(), "answers")
    assert "g (groups) and g:arm (groups)" in answers


def test_a_long_tail_does_not_round_away_a_parameters_median(analyse, rng):
    analysis = analyse(sound(rng, 40, "poisson"), model_of("negative_binomial"))
    shape = analysis.summary().loc["shape"]
    assert shape["mcse_mean"] > shape["q2.5"] / 10
    row = re.search(
        r"<tr>\s*<t[dh][^>]*>shape<.*?</tr>", analysis.report().partition("prior sensitivity</th>")[2], re.DOTALL
    )
    shown = [float(cell.replace(",", "")) for cell in text_of(row[0]).split()[1:6]]
    assert shown == pytest.approx(list(shape[["mean", "sd", "q2.5", "q50", "q97.5"]]), rel=0.05)


def test_waic_is_not_tabulated_where_it_fails_to_approximate_loo(analyse, rng):
    table = sound(rng, 100).assign(case=np.arange(100), y=rng.poisson(np.exp(rng.normal(2, 1, 100))))
    analysis = analyse(
        table, model_of("negative_binomial", "y ~ x"), model_of("poisson", "y ~ x + (1 | case)"), sampler=QUICK
    )
    text = text_of(analysis.report())
    assert "misses it by 4 or more for b." in text
    assert "WAIC, for" not in text
    assert analysis.comparison("waic").at["b", "elpd"] > analysis.comparison().at["b", "elpd"] + 20


def test_waic_is_tabulated_where_it_agrees_with_loo(analyse, rng):
    text = text_of(analyse(sound(rng), "y ~ x", "y ~ x + arm").report())
    assert ("WAIC, for a new case" in text, "WAIC is only" in text) == (True, False)


@pytest.mark.parametrize(
    ("observed", "cause"), [(5, "favour very large outcomes"), (5000, "extreme values of the outcome")]
)
def test_default_priors_that_overshoot_do_not_blame_the_data(analyse, rng, observed, cause):
    model = analyse(sound(rng, family="poisson"), model_of("poisson")).job.model
    assert cause in check_prior_predictive(model, {"mean": Statistic(observed, np.linspace(100, 1000, 1000))}).advice
