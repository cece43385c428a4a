import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.config_file import merged
from eightstep.engine.convergence import missing_information, summarise
from eightstep.errors import UserError
from eightstep.imputation.chain import impute
from eightstep.imputation.support import Tails
from eightstep.model.families import FAMILIES
from eightstep.model.rows import members_of
from eightstep.validation.holdout import hold_out
from eightstep.validation.loo import person_log_densities
from gappy import CASES
from harness import DATA, QUICK, advised, assert_agrees, reference
from tables import dropouts, model_of, sound, with_competing, within_bounds

R = reference("missing")
FEW = {"impute": {"imputations": 10}, "sampler": QUICK}
PUBLIC = {
    "pima": {"formula": "type ~ glu + bp + skin + bmi + age", "family": "bernoulli"},
    "students": "Span ~ Height + Sex + Pulse + Clap",
    "lung": "Surv(time, status == 2) ~ sex + ph.ecog + meal.cal + wt.loss",
}


def blanked(rng, table, *names, share=0.3):
    return table.assign(**{name: table[name].mask(rng.random(len(table)) < share) for name in names})


def tables_of(job, count=5):
    return [job.gaps.filled(own) for own in impute(job.model, job.gaps, count, np.random.default_rng(0))]


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_it_agrees_with_mice(analyse, name):
    analysis, expected = analyse(DATA / f"{name}.csv", PUBLIC[name], impute=True), R[name]
    first, fit = int(name == "lung"), analysis.job.fit
    found = analysis.summary().iloc[first : first + len(expected["coefficients"])]
    assert_agrees(found, expected["coefficients"], within=0.5)
    shares = [missing_information(fit.parameters[own], 50) for own in found.index]
    assert shares == pytest.approx(expected["missing_share"], abs=0.2)
    assert analysis.warnings(tasks=["diagnose_fit"]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_it_finds_what_the_whole_table_says_where_the_complete_cases_do_not(analyse, rng, case):
    """tests/benchmarks/coverage_of_imputation.py has the intervals' coverage, which needs hundreds of tables."""
    whole, table, config, truth = CASES[case](rng, 3000)
    analysis = analyse(table, **merged(FEW, config), focus=[])
    full = analyse(whole, **merged(FEW, config), focus=[]).summary().loc[list(truth)]

    def distances(fit):
        own = fit.summary.set_index("parameter").loc[list(truth)]
        return (own["mean"] - full["mean"]).abs() / analysis.summary().loc[list(truth), "sd"]

    if case == "schools":  # Its complete cases are sound, and `using` all but gives the missing values.
        assert distances(analysis.job.fit).max() < 1.2
        return
    assert distances(analysis.job.fit).max() < 2
    assert distances(analysis.job.result("fit_complete")).max() > 2.5


def test_imputations_follow_the_exact_posterior_of_a_normal_pair(analyse, rng):
    x = rng.normal(10, 2, 4000)
    table = pd.DataFrame({"x": x, "y": rng.normal(x, 1)})
    table.loc[(table["y"] > 11) & (rng.random(4000) < 0.6), "x"] = np.nan
    gaps = table["x"].isna().to_numpy()
    drawn = np.array([own["x"][gaps] for own in tables_of(analyse(table, "y ~ x", **FEW).job, 10)])
    scores = (drawn - 10 - 0.8 * (table["y"][gaps].to_numpy() - 10)) / 0.8**0.5
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.1)
    assert abs(np.corrcoef(scores[:-1].ravel(), scores[1:].ravel())[0, 1]) < 0.1


MODELS = {family: (family, model_of(family)) for family in FAMILIES} | {
    "smooth": ("gaussian", "y ~ s(x) + arm"),
    "slopes": ("poisson", model_of("poisson", "y ~ x + arm + (1 + x | g)")),
    "spread": ("gaussian", {"formula": "y ~ x + arm", "spread": "x"}),
    "time_varying": ("cox", model_of("cox", "y ~ tve(x) + strata(arm)")),
    "competing": ("weibull", model_of("weibull") | {"competing": "other"}),
    "bounds": ("gaussian", "Interval(lower, upper) ~ x + arm"),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_outcome_informs_the_imputations_of_every_kind_of_model(analyse, rng, name):
    """x is independent of all else, so only the outcome can tie its imputations to y as its observed values are."""
    family, model = MODELS[name]
    table = within_bounds(rng, family, 600) if name == "bounds" else sound(rng, 600, family, 6 * (name == "slopes"))
    table = with_competing(rng, table) if name == "competing" else table
    gappy = blanked(rng, table, "x", "arm", share=0.4)
    job, gaps = analyse(gappy, model, **FEW, focus=[]).job, gappy["x"].isna().to_numpy()
    imputed = np.mean([stats.spearmanr(own["x"][gaps], job.rows.y[gaps])[0] for own in tables_of(job, 8)])
    assert len(job.frame) == 600
    assert imputed == pytest.approx(stats.spearmanr(table["x"][~gaps], job.rows.y[~gaps])[0], abs=0.12)
    assert np.isfinite(
        job.blind.predictive(job.model, job.rows[:9], job.model.draw_prior(2, rng, 0.1)).log_density()
    ).all()


def test_a_value_of_a_person_is_imputed_once_and_carried_where_known(analyse, rng):
    table = dropouts(rng, 240)
    truth, lacks = table["baseline"].copy(), table.index // 4 % 4 == 0
    table["baseline"] = table["baseline"].mask(lacks | (table["week"] > 1))
    table.loc[4, "y"] = np.nan  # The row that holds this patient's baseline is not fitted.
    table["dose"] = pd.Series(rng.poisson(3, len(table))).mask(rng.random(len(table)) < 0.2)
    model = {"formula": "y ~ baseline + dose + arm * C(week)", "repeated": {"subject": "patient", "visit": "week"}}
    job, kept = analyse(table, model, **FEW).job, table["y"].notna().to_numpy()
    tables = tables_of(job)
    for own in tables:
        assert own.groupby("patient")["baseline"].nunique().max() == 1
        assert own["baseline"][~lacks[kept]].tolist() == truth[kept & ~lacks].tolist()
        assert own.groupby("patient")["dose"].nunique().max() > 1
    assert (
        np.corrcoef(np.mean([own["baseline"] for own in tables], axis=0)[lacks[kept]], truth[kept & lacks])[0, 1] > 0.3
    )


def test_derived_columns_follow_and_values_are_ones_that_the_column_could_hold(analyse, rng):
    table = pd.DataFrame({"kg": rng.normal(75, 12, 300).round(1), "cm": rng.normal(170, 9, 300).round()})
    table = table.assign(packs=rng.poisson(4, 300) * rng.integers(2, size=300), stage=rng.choice([1, 2, 4], 300))
    table = table.assign(grade=rng.choice(["low", "mid", "high"], 300), y=rng.normal(table["kg"] / 10))
    data = {"derive": {"bmi": "kg / (cm / 100)^2", "heavy": "bmi > 30", "excess": "log(kg - 30)"}}
    formula = "y ~ bmi + heavy + excess + packs + C(stage) + grade"
    job = analyse(blanked(rng, table, "kg", "cm", "packs", "stage", "grade"), formula, data=data, **FEW).job
    for own in tables_of(job):
        assert not own.isna().any(axis=None)
        assert own["bmi"].to_numpy() == pytest.approx(own["kg"] / (own["cm"] / 100) ** 2)
        assert ((own["heavy"] == "true") == (own["bmi"] > 30)).all()
        assert own["kg"].equals(own["kg"].round(1))
        assert (own["cm"] % 1 == 0).all()
        assert all(set(own[name]) <= set(table[name]) for name in ("packs", "stage", "grade"))
        assert np.mean(own["packs"] == 0) == pytest.approx(np.mean(table["packs"] == 0), abs=0.08)


@pytest.mark.parametrize(
    ("observed", "lowest", "highest"),
    [
        (np.linspace(0.01, 0.99, 99), 0.01, 0.99),
        (np.arange(5.0, 100, 2), 1, 99),
        (np.r_[[18.0] * 9, 19:40, [40] * 9], 18, 40),
        (np.arange(1.0, 8), 1, 7),
    ],
)
def test_limits_are_kept(observed, lowest, highest):
    assert Tails.of(observed).support(observed)[[0, -1]] == pytest.approx([lowest, highest])


def test_a_derive_that_makes_or_tests_blanks_is_imputed_as_it_comes_out(analyse, rng):
    table = blanked(rng, sound(rng).assign(spare=lambda own: own["x"] + 0.01), "x", "spare", share=0.5)
    data = {"derive": {"best": "ifelse(is_missing(x), spare, x)", "sound": "ifelse(best > 2, NA, best)"}}
    job, known = analyse(table, "y ~ sound", data=data, **FEW).job, table["x"].fillna(table["spare"])
    assert [own.name for own in job.gaps.imputed] == ["sound"]
    assert job.frame["sound"][known <= 2].tolist() == pytest.approx(known[known <= 2].tolist())


def test_outcomes_groups_and_offsets_are_not_imputed(analyse, rng):
    table = blanked(
        rng, sound(rng, 300, "poisson", 10).assign(time=rng.uniform(1, 2, 300)), "x", "y", "g", "time", share=0.1
    )
    analysis = analyse(table, model_of("poisson", "y ~ x + offset(log(time)) + (1 | g)"), **FEW)
    kept, found = table[["y", "g", "time"]].notna().all(axis=1), analysis.job.read("reading").selection
    assert (found.used, found.imputed_rows) == (kept.sum(), table["x"][kept].isna().sum())
    assert set(found.missing) == {"y", "g", "time"}


@pytest.mark.parametrize(
    ("seen", "config", "message"),
    [
        (0, {}, "'x' is missing in all 200 rows"),
        (20, {}, r"'x' is missing in 180 of 200 rows \(90%\)"),
        (150, {"impute": {"using": ["empty"]}}, "'empty' is missing in all 200 rows.*impute.using"),
        (150, {"impute": {"using": ["wieght"]}}, "impute.using: the table has no column 'wieght'"),
        (150, {"impute": {"using": ["name"]}}, "'name' is a date, or has over 30 levels"),
        (150, {"models": {"a": "y ~ x + is_missing(x)"}}, r"is_missing\(x\) would never be true"),
    ],
)
def test_refusals(analyse, rng, seen, config, message):
    table = sound(rng).assign(empty=np.nan, name=[f"N{own}" for own in range(200)])
    with pytest.raises(UserError, match=message):
        analyse(table.assign(x=table["x"].mask(table.index >= seen)), "y ~ x", **merged(FEW, config))


def test_a_column_that_is_mostly_missing_draws_a_warning(analyse, rng):
    found = analyse(blanked(rng, sound(rng), "x", share=0.65), "y ~ x", **FEW).warnings(tasks=["specify_model"])
    assert "Most values of x" in found["mostly_missing"].message


def test_the_warning_of_dropped_rows_advises_it_only_where_it_helps(analyse, rng):
    def warning(name, **config):
        found = analyse(blanked(rng, sound(rng), name), "y ~ x", **config).job.result("describe_data").findings
        return next(own for own in found if own.check == "missing_rows")

    assert warning("x", **advised(warning("x"))).status == "pass"
    assert advised(warning("y")) is None


def test_differences_between_imputations_are_error_and_not_poor_mixing(rng):
    middles = rng.normal(size=(50, 1))
    values = (middles + rng.normal(size=(2, 50, 40))).reshape(2, -1)
    found = summarise({"a": values}, 50).iloc[0]
    assert found["r_hat"] < 1.01
    assert found["ess_bulk"] > 3000
    assert found["mcse_mean"] == pytest.approx(middles.std() / 50**0.5, rel=0.1)
    assert missing_information(values, 50) == pytest.approx(middles.var() / (1 + middles.var()), abs=0.04)

    apart = rng.choice([-1, 1], (1, 50, 1)) * np.array([-1, 1])[:, None, None]
    assert summarise({"a": (apart + rng.normal(size=(2, 50, 40))).reshape(2, -1)}, 50)["r_hat"][0] > 1.05


@pytest.fixture
def half_known(analyse, rng):
    """y given nothing is N(0, 5), and given x it is N(2x, 1)."""
    x = rng.normal(size=600)
    table = blanked(rng, pd.DataFrame({"x": x, "y": rng.normal(2 * x)}), "x", share=0.5)
    table["copy"] = table["y"] + rng.normal(0, 0.1, 600)
    exact = np.where(table["x"].isna(), stats.norm.logpdf(table["y"], 0, 5**0.5), stats.norm.logpdf(table["y"], 2 * x))
    return analyse(table, "y ~ x", **merged(FEW, {"impute": {"using": "copy"}})), table, exact


def test_no_score_is_flattered_by_its_own_outcome(half_known):
    analysis, table, exact = half_known
    job, gaps = analysis.job, table["x"].isna().to_numpy()
    scores = job.result("score_rows")
    assert scores.elpd[gaps].mean() == pytest.approx(exact[gaps].mean(), abs=0.1)
    assert scores.elpd[~gaps].mean() == pytest.approx(exact[~gaps].mean(), abs=0.03)
    assert abs(np.corrcoef(scores.mean[gaps], table["y"][gaps])[0, 1]) < 0.2
    check = job.result("check_predictions")
    assert check.accuracy.rmse == pytest.approx(
        np.sqrt(np.mean((table["y"] - 2 * table["x"].fillna(0)) ** 2)), rel=0.03
    )
    assert check.coverage == pytest.approx(0.95, abs=0.03)
    assert [own.check for own in check.findings if own.status != "pass"] == []

    units = np.split(np.arange(120), 12)
    held_out = hold_out(job.model, job.rows, units, job.sampler, blind=job.blind)
    assert held_out.elpd.sum() == pytest.approx(exact[:120].sum(), abs=10)


def test_the_auc_gets_no_credit_for_imputed_rows(analyse, rng):
    table = sound(rng, 800).assign(y=lambda own: 1 * (rng.logistic(4 * own["x"]) > 0))
    table = blanked(rng, table, "x", share=0.6)
    found = analyse(table, model_of("bernoulli", "y ~ x"), **FEW).job.result("check_predictions").classification
    score, events = table["x"].fillna(0), table["y"] == 1
    assert found.auc == pytest.approx(
        stats.mannwhitneyu(score[events], score[~events])[0] / events.sum() / (~events).sum(), abs=0.04
    )


def test_a_new_group_with_gaps_is_scored_by_its_exact_density(analyse, rng):
    whole, _, config, _ = CASES["groups"](rng, 1500)
    table = whole.assign(w=whole["w"].mask(whole["id"] % 3 == 0), x=rng.normal(size=1500))
    table["y"] = whole["y"] + 0.8 * (table["x"] - whole["x"])
    job, units = analyse(table, **merged(FEW, config)).job, np.split(np.arange(150), 30)
    exact = [
        stats.multivariate_normal(0.8 * own["x"] + own["w"].fillna(0), np.eye(5) + 1 + own["w"].hasnans).logpdf(
            own["y"]
        )
        for own in map(table.take, units)
    ]
    found = hold_out(job.model, job.rows, units, job.sampler, blind=job.blind).elpd
    assert found[::3].mean() == pytest.approx(np.mean(exact[::3]), abs=0.2)


def test_an_answer_is_averaged_over_each_imputations_own_table(analyse, rng):
    _, table, config, _ = CASES["interaction"](rng, 300)
    analysis = analyse(table, **merged(FEW, config), focus="arm")
    job = analysis.job
    means = np.array([job.gaps.filled(own)["x"].mean() for own in job.fit.completions])
    values = job.fit.parameters["arm"] + job.fit.parameters["x:arm"] * np.repeat(means, 50)
    assert analysis.effects().loc[0, ["mean", "sd"]].tolist() == pytest.approx([values.mean(), values.std(ddof=1)])

    beside, plain = pd.read_csv(analysis.file("missing.csv")), analyse(table, **config, focus="arm").effects()
    assert beside["complete_mean"][0] == pytest.approx(plain["mean"][0], abs=0.2 * plain["sd"][0])
    page = analysis.report()
    assert f"The {table['x'].count()} complete rows alone give" in page
    assert f"About {beside['missing_information'][0]:.0%} of the information" in page
    assert 'id="imputed-1-1"' in page
    assert 'id="pattern-1"' in page


def test_without_gaps_it_changes_nothing(analyse, rng):
    table = sound(rng)
    keys = [
        analyse(table, "y ~ x", **config).plan["keys"]["fit_model"]
        for config in ({}, {"impute": True}, {"impute": False})
    ]
    assert keys[0] == keys[1] == keys[2]


def test_questions_and_other_candidates_leave_the_imputations_alone(analyse, rng):
    table = blanked(rng, sound(rng).assign(z=rng.normal(size=200), g=np.arange(200) % 8), "x", "z", "g")
    other = {"models": {"b": "y ~ z + (1 | g)"}, "contrasts": {"c": {"of": "x", "from": 0, "to": 1}}, "focus": "z"}
    alone, beside = (analyse(table, "y ~ x + arm", **FEW, **config) for config in ({}, other))
    assert alone.plan["keys"]["fit_model"]["a"] == beside.plan["keys"]["fit_model"]["a"]
    assert set(beside.comparison()["n"]) == {table["g"].count()}


def test_a_patients_score_does_not_depend_on_others_who_share_an_imputed_value(analyse, rng):
    table = dropouts(rng, 60).assign(site=np.arange(240) // 12)
    table["beds"] = (table["site"] * 7 % 11).mask(table["site"] < 4)
    model = {"formula": "y ~ beds + (1 | site)", "repeated": {"subject": "patient", "visit": "week"}}
    job = analyse(table, model, **FEW).job
    draws, people = job.model.draw_prior(3, rng), members_of(job.rows.persons)[:6]
    assert [own.belongs_to for own in job.gaps.imputed] == ["site"]
    assert person_log_densities(job.model, job.rows, draws, people, job.blind) == pytest.approx(
        np.vstack([person_log_densities(job.model, job.rows, draws, [own], job.blind) for own in people])
    )
