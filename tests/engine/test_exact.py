"""Gaussian fits against values that need no sampling."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from tables import sound


@pytest.fixture
def analyse(analyse):
    """With so many draws, each bound is over six Monte Carlo errors."""
    return partial(analyse, sampler={"draws": 4000})


def least_squares(design, y):
    inverse = np.linalg.pinv(design)
    residuals = y - design @ (inverse @ y)
    return inverse @ y, np.sqrt(residuals @ residuals / (len(y) - design.shape[1] - 3) * (inverse**2).sum(axis=1))


def assert_agrees(summary, estimate, error):
    assert np.abs((summary["mean"] - estimate) / error).max() < 0.1
    assert summary["sd"].to_numpy() == pytest.approx(error, rel=0.06)
    assert summary["ess_bulk"].min() > 4000
    assert summary["r_hat"].max() < 1.01


@pytest.mark.parametrize("x_unit", [1e-6, 1, 1e12])
@pytest.mark.parametrize("y_unit", [1e-6, 1e12])
def test_extreme_units(analyse, rng, x_unit, y_unit):
    table = sound(rng, 300)
    estimate, error = least_squares(np.column_stack([np.ones(300), table["x"]]), table["y"])
    found = analyse(table.assign(x=table["x"] * x_unit, y=table["y"] * y_unit), "y ~ x").summary()
    units = np.array([y_unit, y_unit / x_unit])
    assert_agrees(found.head(2), estimate * units, error * units)


@pytest.mark.parametrize("column", ["x", "y"])
def test_small_differences_between_huge_values(analyse, rng, column):
    table = sound(rng, 300)
    estimate, error = least_squares(np.column_stack([np.ones(300), table["x"]]), table["y"])
    analysis = analyse(table.assign(**{column: table[column] + 1e12}), "y ~ x")
    assert_agrees(analysis.summary().loc[["x"]], estimate[1:], error[1:])
    plain = analyse(table, "y ~ x")
    assert analysis.comparison().at["a", "elpd"] == pytest.approx(plain.comparison().at["a", "elpd"], abs=0.3)


def test_nearly_collinear_predictors(analyse, rng):
    table = sound(rng, 300).assign(twin=lambda frame: frame["x"] + rng.normal(0, 1e-4, 300))
    flat = dict.fromkeys(["intercept", "coefficients"], "normal(0, 1e6)")
    found = analyse(table, "y ~ x + twin", priors=flat).summary()
    assert_agrees(found.head(3), *least_squares(np.column_stack([np.ones(300), table[["x", "twin"]]]), table["y"]))


@pytest.mark.parametrize(
    ("formula", "columns"), [("y ~ 1", ["one"]), ("y ~ 0 + x", ["x"]), ("y ~ arm - 1", ["a", "b"])]
)
def test_models_without_predictors_or_an_intercept(analyse, rng, formula, columns):
    table = sound(rng, 300)
    design = table.assign(one=1).join(pd.get_dummies(table["arm"]))[columns].to_numpy(float)
    analysis = analyse(table, formula)
    assert_agrees(analysis.summary().head(len(columns)), *least_squares(design, table["y"]))
    assert "Provenance" in analysis.report()


def test_more_columns_than_rows(analyse, rng):
    table = pd.DataFrame(rng.normal(size=(8, 13))).add_prefix("x").rename(columns={"x12": "y"})
    priors = {"intercept": "normal(0, 1)", "coefficients": "normal(0, 1)", "sigma": "normal(1, 0.0001)"}
    found = analyse(table, "y ~ " + " + ".join(table.columns[:-1]), priors=priors).summary()
    x = (table - table.mean()).iloc[:, :-1].to_numpy()
    covariance = np.linalg.inv(x.T @ x + np.eye(12))
    assert_agrees(found.iloc[1:13], covariance @ x.T @ table["y"], np.sqrt(np.diag(covariance)))


@pytest.mark.parametrize("rows", [200, 800, 2000])
def test_priors_in_the_wrong_units_give_two_modes_and_the_larger_is_found(analyse, rng, rows):
    y = rng.normal(100, 0.5, rows)
    found = analyse(pd.DataFrame({"y": y}), "y ~ 1", priors={"intercept": "normal(0, 1)", "sigma": "normal(0, 1)"})
    sigma = np.geomspace(0.1, 200, 100_000)
    of_mean = 1 + sigma**2 / rows
    log_weight = -(sigma**2 + rows * y.var() / sigma**2 + y.mean() ** 2 / of_mean + np.log(of_mean)) / 2
    log_weight -= (rows - 2) * np.log(sigma)
    exact = np.average(sigma, weights=np.exp(log_weight - log_weight.max()))
    assert found.summary().at["sigma", "mean"] == pytest.approx(exact, rel=0.003)
