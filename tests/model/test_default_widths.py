"""Default priors leave the data free. The flat prior's posterior comes from quadrature or least squares."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from eightstep.model.families import FAMILIES
from harness import QUICK, calibration
from simulators import outcome as simulated
from tables import PLAIN, model_of, sound

pytestmark = pytest.mark.slow


def skewed(rng, rows):
    x = rng.lognormal(0, 3, rows)
    return pd.DataFrame({"x": x, "z": rng.normal(size=rows)}), -1 + 0.5 * x


def collinear(rng, rows):
    x = rng.normal(size=rows)
    z = x + rng.normal(0, 0.01, rows)
    return pd.DataFrame({"x": x, "z": z}), 80 * (x - z)


def strong(rng, rows):
    x, z = rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "z": z}), 5 * x


def flat_posterior(table, log_likelihood, rng):
    """Means and sds by importance sampling around the maximum."""
    design = np.column_stack([np.ones(len(table)), table[["x", "z"]]])

    def height(coefficients):
        return log_likelihood(table["y"].to_numpy(), coefficients @ design.T).sum(axis=-1)

    draws = optimize.minimize(lambda b: -height(b), np.zeros(3), method="Nelder-Mead", tol=1e-9).x[None]
    centre, root = draws[0], np.linalg.cholesky(np.linalg.inv(design.T * np.exp(-np.abs(design @ draws[0])) @ design))
    for _ in range(4):
        z = rng.standard_t(5, (20_000, 3))
        draws = centre + 1.3 * z @ root.T
        weights = special.softmax(height(draws) + 3 * np.log1p(z**2 / 5).sum(axis=1))
        centre, root = weights @ draws, np.linalg.cholesky(np.cov(draws.T, aweights=weights))
    return centre, np.linalg.norm(root, axis=1)


@pytest.mark.parametrize("rows", [120, 600])
@pytest.mark.parametrize("shape", [skewed, collinear, strong])
def test_a_logistic_fit_is_near_that_under_a_flat_prior(analyse, rng, shape, rows):
    table, eta = shape(rng, rows)
    table["y"] = simulated("bernoulli", rng, eta)
    assert 40 <= table["y"].sum() <= rows - 40
    analysis = analyse(table, model_of("bernoulli", "y ~ x + z"))
    mean, sd = flat_posterior(table, lambda y, eta: y * eta - np.logaddexp(0, eta), rng)
    found = analysis.summary().head(3)
    assert np.abs((found["mean"] - mean) / found["sd"]).max() < 0.5
    assert found["sd"].to_numpy() == pytest.approx(sd, rel=0.2)
    assert not {"prior_sensitivity", "recovery"} & set(analysis.warnings())


@pytest.mark.parametrize("groups", ["", " + (1 | g)"])
@pytest.mark.parametrize("family", [name for name in PLAIN if not FAMILIES[name].zero_part or name == "hurdle_gamma"])
def test_nearly_collinear_predictors_are_not_shrunk(analyse, rng, family, groups):
    table, eta = collinear(rng, 120)
    table = table.assign(y=simulated(family, rng, eta.clip(-3, 3)), n=12, g=np.arange(120) % 10)
    flat = dict.fromkeys(["intercept", "coefficients"], "normal(0, 1e5)")
    model = model_of(family, "y ~ x + z" + groups)
    found, free = (analyse(table, model, priors=priors, sampler=QUICK).summary().head(3) for priors in ({}, flat))
    assert np.abs((found["mean"] - free["mean"]) / found["sd"]).max() < 0.5


@pytest.mark.parametrize("family", FAMILIES)
def test_an_ordinary_model_keeps_its_priors(analyse, rng, family):
    assert analyse(sound(rng, 100, family), model_of(family)).job.model.widths == {}


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_separated_level_does_not_hold_back_a_skewed_predictor(analyse, rng, outcome):
    table, eta = skewed(rng, 400)
    table = table.assign(y=simulated("bernoulli", rng, eta), rare=np.arange(400) < 15)
    table.loc[table["rare"], "y"] = outcome
    analysis = analyse(table, model_of("bernoulli", "y ~ x + z + rare"))
    mean, sd = flat_posterior(table[~table["rare"]], lambda y, eta: y * eta - np.logaddexp(0, eta), rng)
    assert abs(analysis.summary().at["x", "mean"] - mean[1]) < 0.5 * sd[1]
    assert outcome == 0 or set(analysis.job.model.widths) <= {"Intercept", "x"}
    assert "widened" in analysis.report()


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson"])
def test_more_columns_than_rows_still_give_a_proper_fit(analyse, rng, family):
    table = pd.DataFrame(rng.normal(size=(15, 25))).add_prefix("x")
    formula = "y ~ " + " + ".join(table)
    analysis = analyse(table.assign(y=simulated(family, rng, table["x0"].to_numpy())), model_of(family, formula))
    assert not analysis.job.fit.failed
    assert set(analysis.job.model.widths) <= {"Intercept"}


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_a_model_with_widened_priors_is_calibrated(analyse, rng, family):
    table, eta = collinear(rng, 100)
    job = analyse(table.assign(y=simulated(family, rng, eta)), model_of(family, "y ~ x + z")).job
    assert job.model.widths
    finding = calibration(job)
    assert finding.status == "pass", finding.message


@pytest.mark.parametrize("labels", [[0, 1], ["usual", "rare"]])
def test_three_people_without_an_event_show_no_effect(analyse, rng, labels):
    table = pd.DataFrame({"y": np.arange(600) % 8 == 7, "kind": np.where(np.arange(600) < 3, *labels[::-1])})
    analysis = analyse(table, model_of("bernoulli", "y ~ kind"))
    assert analysis.job.model.priors[1].distribution.arguments == pytest.approx((0, 5))
    found = analysis.effects(scale="odds_ratio").iloc[0]
    assert found["q2.5"] < 1 < found["q97.5"]  # Fisher's test gives p = 1.
    assert "The data leave a term in kind unbounded" in analysis.report()
    written = analyse(table, model_of("bernoulli", "y ~ kind"), priors={"terms": {"kind": "normal(0, 2.5)"}})
    finding = written.warnings()["prior_sensitivity"]
    assert ("conflicts" in finding.message, "Widen" in finding.advice) == (False, False)


def test_nearly_collinear_predictors_of_the_zeros_are_widened_and_those_of_no_zeros_are_not(analyse, rng):
    table, eta = collinear(rng, 300)
    hurdle = table.assign(y=rng.gamma(3, size=300) * simulated("bernoulli", rng, eta))
    assert {"zero_x", "zero_z"} & set(analyse(hurdle, model_of("hurdle_gamma", "y ~ x + z")).job.model.widths)
    for zeros in ("1", "x", "x + z"):
        model = model_of("zero_inflated_poisson", "y ~ x") | {"zeros": zeros}
        assert analyse(table.assign(y=rng.poisson(2, 300)), model).job.model.widths == {}
