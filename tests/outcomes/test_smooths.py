import numpy as np
import pytest
from scipy import integrate

from eightstep.errors import UserError
from eightstep.model.terms.smooth import Bends
from simulators import outcome
from tables import model_of, sound

CURVES = {"straight": lambda x: x, "bent": lambda x: np.abs(x), "waves": lambda x: np.sin(4 * x)}


def test_the_prior_of_the_bends_is_the_penalty_on_curvature(rng):
    x = rng.gamma(2, 50, 300) + 2000
    bends, grid = Bends.learn(x, np.ones(300), 12), np.linspace(x.min(), x.max(), 20_001)
    curvature = np.diff(bends(grid), 2, axis=0)
    penalty = integrate.trapezoid(curvature[:, :, None] * curvature[:, None], axis=0)
    assert penalty / penalty[0, 0] == pytest.approx(np.eye(10), abs=1e-3)
    assert np.column_stack([np.ones(300), x - x.mean()]).T @ bends(x) == pytest.approx(np.zeros((2, 10)), abs=1e-6)
    assert np.mean(bends(x) ** 2, axis=0).sum() == pytest.approx(1)


def test_the_bends_know_no_units_origins_or_order(rng):
    x = rng.lognormal(size=80)
    first, second = (Bends.learn(own, np.ones(80), 20)(own) for own in (x, 1e6 - 300 * x[::-1]))
    assert second[::-1] @ second[::-1].T == pytest.approx(first @ first.T, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "curve"), [*(("gaussian", name) for name in CURVES), ("poisson", "waves"), ("bernoulli", "straight")]
)
def test_it_finds_its_own_smoothness_without_divergences(analyse, rng, family, curve):
    table = sound(rng, 400, family).assign(x=rng.uniform(-2, 2, 400))
    truth = CURVES[curve](table["x"].to_numpy())
    job = analyse(table.assign(y=outcome(family, rng, truth)), model_of(family, "y ~ s(x)"), sampler={"retries": 0}).job
    low, high = np.quantile(job.model.values(job.rows, job.fit.draws).eta, [0.025, 0.975], axis=1)
    assert job.fit.convergence.status == "pass"
    assert np.mean((low < truth) & (truth < high)) > 0.8
    freedom = np.sum(job.result("score_rows").p_waic)
    assert (freedom < 6) if curve == "straight" else (freedom > 6)


@pytest.mark.slow
def test_each_level_has_its_own_curve_and_answer(analyse, rng):
    table = sound(rng, 600).assign(x=rng.uniform(-2, 2, 600))
    table["y"] = rng.normal(np.where(table["arm"] == "b", 3 + table["x"] ** 2, table["x"]), 0.3)
    at_levels = {arm: {"of": "x", "from": 0, "to": 1.5, "at": {"arm": arm}} for arm in "ab"}
    analysis = analyse(table, "y ~ s(x, by = arm)", contrasts=at_levels)
    assert list(analysis.effects().set_index("name").loc[["a", "b"], "mean"]) == pytest.approx([1.5, 2.25], abs=0.2)
    sds = analysis.summary()["q50"]
    assert sds["sd(s(x):arm[b])"] > 10 * sds["sd(s(x):arm[a])"]
    assert not analysis.warnings()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("y ~ s(x) * arm", "must stand alone"),
        ("y ~ s(x) - x", "needs its straight part"),
        ("y ~ s(x, n)", "takes one predictor"),
        ('y ~ s(x, bs = "cc")', "takes one predictor"),
        ("y ~ s(x, by = z)", r"by = C\(z\)"),
        ("y ~ s(z)", "3 distinct values"),
        ("y ~ s(arm)", "arm"),
        ({"formula": "y ~ x", "spread": "s(x)"}, "elsewhere use cr"),
    ],
)
def test_what_a_smooth_cannot_be_is_refused(analyse, rng, model, words):
    with pytest.raises(UserError, match=words):
        analyse(sound(rng, 50).assign(z=np.arange(50) % 2), model)
