"""Refits and folds against exact values. A needle-sharp prior fixes each variance, so that all is normal."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from eightstep.model.families import FAMILIES
from eightstep.validation.holdout import fold_of_units
from eightstep.validation.unseen_groups import integrated_log_density
from harness import QUICK
from tables import model_of, sound

pytestmark = pytest.mark.slow

PRIORS = {
    "intercept": "normal(0, 2)",
    "coefficients": "normal(0, 2)",
    "sigma": "normal(1, 0.0001)",
    "group_sd": "normal(0.7, 0.0001)",
}


def covariance_of(table, columns):
    x = pd.get_dummies(table[columns], drop_first=True, dtype=float)
    x = (x - x.mean()).to_numpy()
    return 4 + 4 * x @ x.T + np.eye(len(table))


def exact(covariance, y, scored, held_out):
    """The log-density of y[scored] given the rows that are not held out, and its mean."""
    gain = np.linalg.solve(covariance[np.ix_(~held_out, ~held_out)], covariance[np.ix_(~held_out, scored)]).T
    mean, left = gain @ y[~held_out], covariance[np.ix_(scored, scored)] - gain @ covariance[np.ix_(~held_out, scored)]
    return stats.multivariate_normal.logpdf(y[scored], mean, left), mean


def with_lone_levels(rng, count):
    table = sound(rng, 80).assign(kind=[f"rare {row}" if row < count else "common" for row in range(80)])
    table.loc[: count - 1, "y"] += 3
    return table, covariance_of(table, ["x", "kind"]), table["y"].to_numpy()


def test_rows_with_a_high_pareto_k_are_refitted_exactly(analyse, rng):
    table, covariance, y = with_lone_levels(rng, 3)
    analysis = analyse(table, "y ~ x + kind", priors=PRIORS, sampler={"draws": 8000})
    scores, expected = analysis.job.result("score_rows"), [exact(covariance, y, row, row) for row in np.eye(80) > 0]
    assert scores.refitted == len(scores.high_k) > 0
    assert scores.elpd[scores.high_k] == pytest.approx([expected[row][0] for row in scores.high_k], abs=0.12)
    assert scores.elpd[3:] == pytest.approx([value for value, _ in expected[3:]], abs=0.03)
    assert analysis.comparison("kfold").empty
    errors = y - np.concatenate([mean for _, mean in expected])
    accuracy = analysis.job.result("compare_models").accuracy["a"]
    assert accuracy.rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.02)
    assert accuracy.r_squared == pytest.approx(1 - np.mean(errors**2) / y.var(), abs=0.02)


@pytest.mark.parametrize("terms", ["(1 | g)", "(1 + x || g)", "(1 | g/arm)"])
def test_rows_alone_in_their_groups_are_scored_exactly_without_refits(analyse, rng, terms):
    group = np.minimum(np.arange(120), 60 + np.arange(120) // 20)
    table = sound(rng, 120).assign(g=group)
    table["y"] += rng.normal(0, 3, 66)[group]
    priors = PRIORS | {"group_sd": "normal(3, 0.0001)"}
    scores = analyse(table, f"y ~ x + {terms}", priors=priors, sampler={"draws": 4000}).job.result("score_rows")
    x, arm, y = (table[name].to_numpy() for name in ("x", "arm", "y"))
    shared = 1 + ("||" in terms) * np.outer(x, x) + ("/" in terms) * (arm[:, None] == arm)
    precision = np.linalg.inv(covariance_of(table, ["x"]) + 9 * (group[:, None] == group) * shared)
    left_out = stats.norm(y - precision @ y / np.diag(precision), np.diag(precision) ** -0.5)
    assert scores.pareto_k[:60].max() < 0.5
    assert scores.elpd[:60] == pytest.approx(left_out.logpdf(y)[:60], abs=0.03)
    assert scores.pit_high[:60] == pytest.approx(left_out.cdf(y)[:60], abs=0.015)
    assert scores.mean[:60] == pytest.approx(left_out.mean()[:60], abs=0.15)


def test_many_such_rows_bring_ten_folds_for_all_candidates(analyse, rng):
    table, covariance, y = with_lone_levels(rng, 30)
    analysis = analyse(table, "y ~ x + kind", "y ~ x", priors=PRIORS, sampler={"draws": 6000})
    assert analysis.job.result("compare_models").criterion == "kfold"
    folds = fold_of_units(80, analysis.config.sampler.seed)
    for name, own in {"a": covariance, "b": covariance_of(table, ["x"])}.items():
        expected = [exact(own, y, row, folds == folds[row])[0] for row in np.eye(80) > 0]
        assert analysis.of(name).result("cross_validate").elpd == pytest.approx(expected, abs=0.3)
        assert analysis.comparison("kfold").at[name, "elpd"] == pytest.approx(sum(expected), abs=1)


@pytest.mark.parametrize("rows", [48, 1200])
@pytest.mark.parametrize("terms", ["", " + (1 | g)", " + (1 + x || g)", " + (1 | g/arm)"])
def test_held_out_groups_are_integrated_over_their_effects(analyse, rng, terms, rows):
    table = sound(rng, rows, groups=12)
    analysis = analyse(table, "y ~ x" + terms, priors=PRIORS, compare={"group": "g"})
    group, x, arm = pd.factorize(table["g"])[0], table["x"].to_numpy(), table["arm"].to_numpy()
    shared = bool(terms) + ("||" in terms) * np.outer(x, x) + ("/" in terms) * (arm[:, None] == arm)
    covariance = covariance_of(table, ["x"]) + 0.49 * (group[:, None] == group) * shared
    folds = fold_of_units(12, analysis.config.sampler.seed)[group]
    expected = np.array([exact(covariance, table["y"].to_numpy(), group == g, folds == folds[g])[0] for g in range(12)])
    row = analysis.comparison("kfold").loc["a"]
    assert analysis.job.result("cross_validate").elpd == pytest.approx(expected, abs=0.1 if terms else 0.5)
    assert (row["n"], row["se_elpd"]) == (12, pytest.approx(np.sqrt(12) * expected.std(ddof=1), rel=0.03))


@pytest.mark.parametrize(
    "family", [name for name, own in FAMILIES.items() if not own.is_normal and name != "categorical"]
)
def test_other_families_integrate_as_quadrature_does(analyse, rng, family):
    job = analyse(sound(rng, 400, family, groups=10), model_of(family, "y ~ x + (1 | g)"), sampler=QUICK).job
    (group,) = job.model.groups
    rows, draws = job.rows[job.rows.members[group.name] == 0], job.fit.draws.thinned(500)
    found = integrated_log_density(job.model, rows, rows.in_new_groups(), draws, rng)
    base, nodes = job.model.predictive(rows.in_new_groups(), draws), np.linspace(-6, 6, 601)
    heights = [
        base.moved(z * draws[group.factor_name][0, 0]).log_density().sum(axis=0) + stats.norm.logpdf(z) for z in nodes
    ]
    expected = np.log(integrate.trapezoid(np.exp(heights), nodes, axis=0))
    assert special.logsumexp(found) == pytest.approx(special.logsumexp(expected), abs=0.03)
