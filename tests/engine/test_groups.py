import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.model.families import FAMILIES
from eightstep.validation.loo import leave_one_out
from harness import DATA, QUICK, reference
from tables import ONE_OF_A_KIND, PLAIN, model_of, sound

pytestmark = pytest.mark.slow

BRMS = reference("brms")


@pytest.mark.parametrize("name", BRMS)
def test_the_posterior_and_elpd_agree_with_brms(analyse, name):
    analysis, expected = analyse(DATA / f"{name}.csv", BRMS[name]["model"], sampler={"draws": 5000}), BRMS[name]
    for parameter, (mean, sd) in expected["posterior"].items():
        assert abs(analysis.summary().at[parameter, "mean"] - mean) < 0.15 * sd, parameter
        assert analysis.summary().at[parameter, "sd"] == pytest.approx(sd, rel=0.12), parameter
    job = analysis.job
    # The Monte Carlo error of the difference of two runs of 20,000 draws. A high Pareto k makes it much larger.
    error = 0.5 if expected["rows_with_high_k"] else 0.05
    assert leave_one_out(job.model, job.rows, job.fit).elpd.sum() == pytest.approx(expected["elpd_loo"], abs=3 * error)
    assert job.fit.convergence.status == "pass"


def test_group_estimates_agree_with_lme4(analyse):
    analysis = analyse(DATA / "sleepstudy.csv", "Reaction ~ Days + (1 + Days | Subject)")
    groups = analysis.job.result("summarise_posterior").groups
    assert np.abs((groups["mean"] - np.array(reference("r")["subject_effects"]).T.ravel()) / groups["sd"]).max() < 0.3
    assert groups["unpooled"].std() > groups["mean"].std()


@pytest.mark.parametrize(
    ("terms", "effects"),
    [
        ("(1 | g)", [("g", "one")]),
        ("(1 + x || g)", [("g", "one"), ("g", "x")]),
        ("(1 | h) + (1 | g)", [("h", "one"), ("g", "one")]),
        ("(1 | h/k)", [("h", "one"), ("hk", "one")]),
    ],
)
def test_gaussian_groups_agree_with_quadrature(analyse, rng, terms, effects):
    table = sound(rng, 48, groups=8).assign(h=np.arange(48) // 8, k=rng.integers(3, size=48), one=1)
    table = table.assign(y=table["y"] + rng.normal(size=6)[table["h"]], hk=3 * table["h"] + table["k"])
    priors = dict.fromkeys(["intercept", "coefficients", "sigma", "group_sd"], "normal(0, 1)")
    found = analyse(table, f"y ~ x + {terms}", priors=priors).summary()

    y, x = table["y"].to_numpy(), (table["x"] - table["x"].mean()).to_numpy()
    loadings = [pd.get_dummies(table[group]).to_numpy(float) * table[[column]].to_numpy() for group, column in effects]
    parts = np.array([*(z @ z.T for z in loadings), np.eye(48)])
    axes = [*[np.arange(0.05, 3.2, 0.1)] * len(effects), np.arange(0.5, 2.3, 0.1)]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(parts))
    covariance = 1 + np.outer(x, x) + np.tensordot(grid**2, parts, 1)
    solved = np.linalg.solve(covariance, y)
    log_weight = stats.norm.logpdf(grid).sum(axis=1) - (np.linalg.slogdet(covariance)[1] + solved @ y) / 2
    exact = np.average(np.column_stack([solved @ x, grid]), axis=0, weights=np.exp(log_weight - log_weight.max()))
    compared = found.iloc[1 : len(exact) + 1]
    assert (np.abs(compared["mean"] - exact) < 4 * compared["mcse_mean"]).all()


SIZES = [(family, 80, 3) for family in PLAIN if family in ONE_OF_A_KIND]
LARGE_GROUPS = dict.fromkeys(["gaussian", "lognormal", "bernoulli", "poisson"], 2000) | {"categorical": 100}
SIZES += [(family, 6, LARGE_GROUPS.get(family, 300)) for family, *_ in SIZES]


@pytest.mark.parametrize(("family", "groups", "each"), SIZES)
def test_groups_sample_without_divergences(analyse, rng, family, groups, each):
    table = sound(rng, groups * each, family, groups)
    fit = analyse(table, model_of(family, "y ~ x + (1 | g)"), sampler=QUICK).job.fit
    assert fit.convergence.divergent == 0
    assert not fit.failed
    slope = fit.summary.set_index("parameter").loc["2_x" if family == "categorical" else "x"]
    assert abs(slope["mean"] - 0.6) < 4 * slope["sd"] + 0.01


@pytest.mark.parametrize("terms", ["(1 | g)", "(1 | g/arm)"])
def test_shrinkage_is_the_textbook_pooling_factor_with_few_groups_too(analyse, rng, terms):
    table = pd.DataFrame({"g": np.repeat(list("pqrst"), 20), "arm": np.tile(["a", "b"], 50)})
    table["y"] = rng.normal(np.repeat([-3, -1, 0, 1, 3], 20))
    priors = {"sigma": "normal(1, 0.0001)", "group_sd": "normal(2, 0.0001)"}
    analysis = analyse(table, f"y ~ {terms}", priors=priors)
    found = analysis.job.result("summarise_posterior").groups.query("grouping == 'g'")
    noise = 1 / 20 + ("/" in terms) * 4 / 2
    assert list(found["shrinkage"]) == pytest.approx([noise / (noise + 4)] * 5, rel=1e-3)
    own = table.groupby("g")["y"].mean() - analysis.summary().at["Intercept", "mean"]
    assert list(found["unpooled"]) == pytest.approx(list(own), abs=1e-6)


def test_shrinkage_with_few_groups_is_that_at_the_median_sd(analyse, rng):
    table = pd.DataFrame({"g": np.repeat(list("pqrs"), 5), "y": rng.normal(np.repeat([-1.5, -0.5, 0.5, 1.5], 5))})
    job = analyse(table, "y ~ (1 | g)", priors={"sigma": "normal(1, 0.0001)"}).job
    by_draw = 0.2 / (0.2 + job.fit.parameters["sd(Intercept|g)"] ** 2)
    assert list(job.result("summarise_posterior").groups["shrinkage"]) == pytest.approx([np.median(by_draw)] * 4, 1e-3)


@pytest.mark.parametrize(
    "family", [name for name, family in FAMILIES.items() if family.discrete and not family.is_joint]
)
def test_a_group_at_one_end_of_the_range_has_no_finite_value_of_its_own(analyse, rng, family):
    table = sound(rng, 300, family, 10)
    low, high = table["g"].unique()[:2]
    table.loc[table["g"] == low, "y"] = 0
    expected = {low: -np.inf}
    if FAMILIES[family].counts_events:
        table["y"] = table["y"].mask(table["g"] == high, table[model_of(family).get("trials", "y")].clip(lower=1))
        expected[high] = np.inf
    job = analyse(table, model_of(family, "y ~ x + (1 | g)"), sampler=QUICK).job
    own = job.result("summarise_posterior").groups.set_index("group")["unpooled"]
    assert own[~np.isfinite(own)].to_dict() == expected
