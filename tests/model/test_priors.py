import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.model.distributions import draw_correlation_factors
from fixed import prior_of_eta
from tables import model_of, sound, trial


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "formula"),
    [
        ("gaussian", "y ~ x * arm"),
        ("gaussian", "y ~ x + I(x^2) + arm"),
        ("gaussian", "y ~ x * arm + (1 + x | g)"),
        ("bernoulli", "y ~ x * arm"),
        ("poisson", "y ~ cr(x, 3) + arm"),
    ],
)
def test_a_predictors_units_and_origin_change_no_effect_or_elpd(analyse, rng, family, formula):
    table = sound(rng, 40 if "g)" not in formula else 160, family, groups=8)  # So few rows that the priors matter.

    def results(scale, origin):
        step = {"step": {"of": "x", "from": origin, "to": origin + scale}}
        moved = table.assign(x=table["x"] * scale + origin)
        analysis = analyse(moved, model_of(family, formula), contrasts=step, focus=["arm"], sampler={"draws": 3000})
        return analysis.effects().iloc[[0, -1]], analysis.comparison().at["a", "elpd"]

    (effects, elpd), others = results(1, 0), [results(1, 2000), results(1000, -5)]
    for other, other_elpd in others:
        assert (np.abs(other["mean"] - effects["mean"]) < 4 * np.hypot(other["mcse_mean"], effects["mcse_mean"])).all()
        assert list(other["q97.5"] - other["q2.5"]) == pytest.approx(effects["q97.5"] - effects["q2.5"], rel=0.08)
        assert other_elpd == pytest.approx(elpd, abs=0.8)


@pytest.mark.parametrize("formula", ["y ~ x * z * arm + I(x^2)", "y ~ cr(x, 3) * arm + poly(z, 2)"])
def test_the_prior_on_what_a_model_predicts_is_exactly_free_of_origins(analyse, rng, formula):
    table = sound(rng, 50).assign(z=rng.normal(size=50))

    def prior_covariance(frame):
        return prior_of_eta(analyse(frame, formula).job)[1]

    moved = table.assign(x=table["x"] + 2000, z=table["z"] * 1e-3 - 7)
    assert prior_covariance(moved) == pytest.approx(prior_covariance(table), abs=1e-3)


def test_an_interaction_with_calendar_year_is_not_shrunk(analyse, rng):
    table = trial(rng, 200).assign(year=lambda frame: frame["week"] + 2015)
    table["y"] = rng.normal(0.5 * (table["arm"] == "drug") * table["week"])
    found = analyse(table, "y ~ year * arm").summary().loc["year:arm[drug]"]
    assert abs(found["mean"] - 0.5) < 3 * found["sd"] < 0.2


@pytest.mark.parametrize(
    ("written", "exact"),
    [
        ("normal(1, 0.5)", stats.norm(1, 0.5)),
        ("student_t(3, 0, 0.4)", stats.t(3, 0, 0.4)),
        ("cauchy(0.5, 0.2)", stats.cauchy(0.5, 0.2)),
        ("exponential(4)", stats.expon(scale=0.25)),
        ("gamma(6, 3)", stats.gamma(6, scale=1 / 3)),
        ("lognormal(-1, 0.4)", stats.lognorm(0.4, scale=np.exp(-1))),
    ],
)
def test_each_distribution_gives_the_posterior_of_quadrature(analyse, written, exact):
    y = np.array([0.2, 1.9, -0.7, 1.1])
    priors = {"intercept": "student_t(4, 1, 0.5)", "sigma": written}
    found = analyse(pd.DataFrame({"y": y}), "y ~ 1", priors=priors).summary()
    mu, sigma = np.meshgrid(np.linspace(-8, 9, 700), np.linspace(0.01, 15, 1500))
    weight = stats.t.pdf(mu, 4, 1, 0.5) * exact.pdf(sigma) * stats.norm.pdf(y[:, None, None], mu, sigma).prod(axis=0)
    for name, grid in {"Intercept": mu, "sigma": sigma}.items():
        assert abs(found.at[name, "mean"] - np.average(grid, weights=weight)) < 4 * found.at[name, "mcse_mean"]


def test_a_terms_prior_applies_to_the_coefficient_as_reported(analyse, rng):
    table = sound(rng).assign(x=lambda frame: frame["x"] + 50)
    found = analyse(table, "y ~ x * arm", priors={"terms": {"arm": "normal(3, 0.001)"}}).summary()
    assert list(found.loc["arm[b]", ["mean", "sd"]]) == pytest.approx([3, 0.001], abs=1e-4)


def test_lkj_draws_have_the_known_marginal(rng):
    factors = draw_correlation_factors(3, 2.0, 20_000, rng)
    correlations = (factors @ factors.swapaxes(1, 2))[:, [1, 2, 2], [0, 0, 1]]
    assert all(stats.kstest((pair + 1) / 2, stats.beta(2.5, 2.5).cdf).pvalue > 0.001 for pair in correlations.T)


def test_a_prior_for_one_level_is_that_levels_whole_prior(analyse):
    table = pd.DataFrame({"arm": ["a"] * 400 + ["b"] * 400 + ["c"] * 20, "y": [1, 0] * 400 + [0] * 20})
    priors = {"intercept": "normal(0, 100)", "terms": {"arm[c]": "normal(0, 20)"}}
    found = analyse(table, model_of("bernoulli", "y ~ arm"), priors=priors).summary()
    grid = np.linspace(-100, 5, 5000)
    exact = np.average(grid, weights=stats.norm.pdf(grid, 0, 20) * stats.logistic.sf(grid) ** 20)
    assert found.at["arm[c]", "mean"] == pytest.approx(exact, abs=4 * found.at["arm[c]", "mcse_mean"])
