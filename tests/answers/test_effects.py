"""Effects against the same averages written out by hand from the parameters' draws."""

import re

import numpy as np
import pytest
from scipy.special import expit

from eightstep.errors import UserError
from harness import QUICK
from tables import model_of, sound, trial


def draws_of(analysis):
    return {name: values.ravel() for name, values in analysis.job.fit.parameters.items()}


def assert_summarises(row, values, rel=1e-6):
    expected = [values.mean(), values.std(ddof=1), *np.quantile(values, [0.025, 0.975])]
    assert list(row[["mean", "sd", "q2.5", "q97.5"]]) == pytest.approx(expected, rel=rel, abs=rel * values.std())


@pytest.mark.parametrize("term", ["site", "C(site)"])
def test_each_level_is_set_against_the_reference(analyse, rng, term):
    analysis = analyse(sound(rng).assign(site=rng.choice(list("pqr"), 200)), f"y ~ x + {term}", focus="site")
    for (_, row), level in zip(analysis.effects().iterrows(), "qr", strict=True):
        assert_summarises(row, draws_of(analysis)[f"{term}[{level}]"])


def test_an_interaction_is_averaged_over_the_data_and_split_by_level(analyse, rng):
    table = sound(rng).assign(x=lambda frame: frame["x"] + 40)
    analysis = analyse(table, "y ~ x * arm")
    b, effects = draws_of(analysis), analysis.effects().set_index(["change", "at"])
    assert_summarises(effects.loc["+1", ""], b["x"] + (table["arm"] == "b").mean() * b["x:arm[b]"])
    assert_summarises(effects.loc["+1", "arm = a"], b["x"])
    assert_summarises(effects.loc["+1", "arm = b"], b["x"] + b["x:arm[b]"])
    assert_summarises(effects.loc["b vs a", ""], contrast := b["arm[b]"] + table["x"].mean() * b["x:arm[b]"])
    assert effects.loc[("b vs a", ""), "p_increase"] == pytest.approx(np.mean(contrast > 0))


@pytest.mark.parametrize("terms", ["poly(x, 2)", "x + I(x^2)", "x + square", "bs(x, 4)", "cr(x, 5)"])
def test_a_curve_is_answered_between_its_quartiles(analyse, rng, terms):
    table = sound(rng, 2000).assign(x=rng.beta(2, 8, 2000) * 20)
    table["y"] = rng.normal(table["x"] ** 2, 0.5)
    analysis = analyse(table, f"y ~ {terms}", data={"derive": {"square": "x^2"}})
    ((change, mean),) = analysis.effects()[["change", "mean"]].to_numpy()
    start, end = map(float, change.split(" to "))
    assert [start, end] == pytest.approx(list(table["x"].quantile([0.25, 0.75])), abs=0.06)
    assert mean == pytest.approx(end**2 - start**2, rel=0.01)
    assert ("The model curves in x" in analysis.report(), "ach extra" in analysis.report()) == (True, False)


@pytest.mark.parametrize("model", ["log(y) ~ x + arm", model_of("lognormal")])
def test_the_mean_of_a_logged_outcome_includes_its_variance(analyse, rng, model):
    analysis = analyse(table := sound(rng, 150, "lognormal"), model, focus=["arm"])
    b = draws_of(analysis)
    untreated = np.exp(b["Intercept"] + np.outer(table["x"], b["x"]) + b["sigma"] ** 2 / 2).mean(axis=0)
    assert_summarises(analysis.effects().iloc[0], untreated * np.expm1(b["arm[b]"]))
    assert_summarises(analysis.effects(scale="ratio").iloc[0], np.exp(b["arm[b]"]))


@pytest.mark.slow
def test_a_logged_heavy_tailed_outcome_is_answered_in_medians(analyse, rng):
    analysis = analyse(sound(rng, 150, "lognormal"), model_of("student_t", "log(y) ~ arm"))
    b = draws_of(analysis)
    assert_summarises(analysis.effects().iloc[0], np.exp(b["Intercept"]) * np.expm1(b["arm[b]"]))
    assert "ratio of medians" in analysis.report()


@pytest.mark.parametrize(("rows", "rel"), [(200, 1e-6), (12_000, 1e-3)])
def test_odds_ratios_are_conditional_and_risks_are_averaged(analyse, rng, rows, rel):
    analysis = analyse(table := sound(rng, rows, "bernoulli"), model_of("bernoulli"), focus=["arm"], sampler=QUICK)
    b = draws_of(analysis)
    risks = [expit(b["Intercept"] + np.outer(table["x"], b["x"]) + arm * b["arm[b]"]).mean(axis=0) for arm in (0, 1)]
    assert_summarises(analysis.effects().iloc[0], risks[1] - risks[0], rel)
    assert_summarises(analysis.effects(scale="ratio").iloc[0], risks[1] / risks[0], rel)
    assert_summarises(analysis.effects(scale="odds_ratio").iloc[0], np.exp(b["arm[b]"]))
    assert "conditional odds ratio" in analysis.report()


def test_the_population_counts_each_group_once_and_integrates_its_effects(analyse, rng):
    table = sound(rng, 600, "bernoulli", groups=40)
    table = table[(table["g"] < "P9010") | (table.index < 120)].copy()
    table["x"] += 2 * (table["g"] < "P9010")
    analysis = analyse(table, model_of("bernoulli", "y ~ x + arm + (1 | g)"), focus=["arm"])
    b, (nodes, weights) = draws_of(analysis), np.polynomial.hermite_e.hermegauss(40)
    eta = b["Intercept"] + np.outer(table["x"], b["x"])
    change = sum(
        weight * (expit(eta + node * b["sd(Intercept|g)"] + b["arm[b]"]) - expit(eta + node * b["sd(Intercept|g)"]))
        for node, weight in zip(nodes, weights / weights.sum(), strict=True)
    )
    once_each = 1 / table.groupby("g")["y"].transform("size")
    assert_summarises(analysis.effects().iloc[0], np.average(change, axis=0, weights=once_each), 1e-3)
    assert "each g counts once" in analysis.report()


def test_a_contrast_with_a_margin(analyse, rng):
    question = {"lower": {"of": "arm", "from": "control", "to": "drug", "at": {"week": 4}, "below": -2}}
    analysis = analyse(trial(rng), "y ~ arm * week", "y ~ week", "y ~ arm", contrasts=question)
    b, row = draws_of(analysis), analysis.effects().set_index("name").loc["lower"]
    assert_summarises(row, difference := b["arm[drug]"] + 4 * b["arm[drug]:week"])
    assert row["p_margin"] == pytest.approx(np.mean(difference < -2))
    assert "lower" not in set(analysis.effects("b")["name"])
    assert "lower" not in set(analysis.effects("c")["name"])


@pytest.mark.slow
def test_a_subgroup_that_the_model_does_not_tell_apart_is_not_given_an_effect_of_its_own(analyse, rng):
    question = {"late": {"of": "arm", "from": "control", "to": "drug", "at": {"week": 4}}}
    formulas = "y ~ arm + week", "y ~ arm * week", "y ~ arm"
    analysis = analyse(table := trial(rng), *formulas, contrasts=question, focus="week")
    assert "is not that subgroup&#39;s own effect" in analysis.report()
    assert "Where week = 4" not in analysis.report()
    assert ("subgroups" in analysis.warnings("a"), "subgroups" in analysis.warnings("b")) == (True, False)
    assert (
        "gives no answer: the model lacks week" in analyse(table, *formulas, contrasts=question, primary="c").report()
    )
    with pytest.raises(UserError, match="contrasts.late: no formula can answer it. In a, the model lacks week"):
        analyse(table, "y ~ arm", contrasts=question)


@pytest.mark.slow
@pytest.mark.parametrize("model", [model_of("poisson", "y ~ arm + (1 | g)"), "log(y + 1) ~ arm + (1 | g)"])
def test_three_groups_on_a_log_scale_are_averaged_as_observed(analyse, rng, model):
    table = sound(rng, 300, groups=3).assign(level=np.tile([10, 20, 45], 100))
    table["y"] = rng.poisson(table["level"] * np.where(table["arm"] == "b", 1.4, 1))
    analysis = analyse(table, model, predict=table[["arm"]].head(1), compare={"group": "g"})
    found, predicted = analysis.effects().iloc[0], analysis.predictions().iloc[0]
    assert abs(found["mean"] - 0.4 * 25) < 3 * found["sd"] < 4
    assert 15 < predicted["mean"] < 80
    assert "median" in predicted["note"]
    assert "observed groups of g" in analysis.report()
    plain = model_of("poisson", "y ~ arm") if isinstance(model, dict) else "y ~ arm"
    assert "For b it is an average over the observed groups" in analyse(table, plain, model).report()


def test_a_long_tailed_ratio_is_written_as_its_median_with_both_ends_legible(analyse, rng):
    table = sound(rng, 60, "bernoulli")
    table.loc[table["arm"] == "b", "y"] = 1
    analysis = analyse(table, model_of("bernoulli", "y ~ arm"))
    written = re.search(r"with (\S+) times the odds.*?interval (\S+) to ([\d,.]+)", analysis.report()).groups()
    expected = analysis.effects(scale="odds_ratio").loc[0, ["q50", "q2.5", "q97.5"]]
    assert [float(number.replace(",", "")) for number in written] == pytest.approx(list(expected), rel=0.05)


def test_only_a_contrast_follows_a_curve_past_the_data(analyse, rng):
    table = sound(rng, 300).assign(dose=np.tile([0.5, 1, 2], 100))
    table["y"] = rng.normal(40 * table["dose"] - 10 * table["dose"] ** 2)
    far = {"far": {"of": "dose", "from": 1, "to": 20}}
    analysis = analyse(table, "y ~ poly(dose, 2)", "y ~ dose", contrasts=far)
    assert list(analysis.effects().loc[0, ["change", "mean"]]) == ["0.5 to 2", pytest.approx(22.5, abs=0.5)]
    assert analysis.effects("b").at[0, "change"] == "+1"
    assert [effect.question.change for effect in analysis.of("b").result("answer_shared")] == ["0.5 to 2", "1 to 20"]
    assert "dose = 20" in analysis.warnings()["extrapolation"].message
    assert "This is an extrapolation" in analysis.report()
    assert "extrapolation" not in analyse(table, "y ~ dose", contrasts={"near": far["far"] | {"to": 2}}).warnings()


@pytest.mark.slow
def test_trials_and_exposures_may_be_predictors_too(analyse, rng):
    table = sound(rng).assign(n=rng.integers(12, 30, 200))
    table["y"] = rng.binomial(table["n"], 0.3)
    assert "odds of y per trial" in analyse(table, model_of("binomial", "y ~ n")).report()
    report = analyse(table, model_of("poisson", "y ~ log(n) + offset(log(n))")).report()
    assert ("rate ratio" in report, "offsets, which move with n" in report) == (False, True)
    derived = analyse(table, model_of("poisson", "y ~ n + offset(time)"), data={"derive": {"time": "log(n)"}}).report()
    assert ("rate ratio" in derived, "offsets, which move with n" in derived) == (False, True)
    total = model_of("binomial", "y ~ n") | {"trials": "total"}
    assert "odds of y per trial" in analyse(table, total, data={"derive": {"total": "2 * n"}}).report()


def test_a_margin_in_percentage_points_is_refused(analyse, rng):
    with pytest.raises(UserError, match="for 5 points write 0.05"):
        contrast = {"of": "arm", "from": "a", "to": "b", "below": -5}
        analyse(sound(rng, 50, "bernoulli"), model_of("bernoulli"), contrasts={"c": contrast})


def test_the_spread_of_a_logged_outcome_and_an_offset_may_be_asked_about(analyse, rng):
    table, model = sound(rng, 200, "lognormal").assign(n=rng.integers(5, 30, 200)), {"spread": "arm"}
    model |= model_of("lognormal", "y ~ x + offset(log(n))")
    asked = {"arm": {"of": "arm", "from": "a", "to": "b"}, "time": {"of": "n", "from": 10, "to": 20}}
    analysis = analyse(table, model, contrasts=asked)
    b, found = draws_of(analysis), analysis.effects(scale="ratio").set_index("name")
    low, high = (b["sigma"] * np.exp(b["sigma_arm[b]"] * (arm - (table["arm"] == "b").mean())) for arm in (0, 1))
    assert_summarises(found.loc["arm"], np.exp((high**2 - low**2) / 2))
    assert found.at["time", "mean"] == pytest.approx(2)
