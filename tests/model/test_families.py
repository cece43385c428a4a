import numpy as np
import pytest
from scipy import stats

from eightstep.model.families import CONSTANTS, FAMILIES
from eightstep.model.family import SIGMA, Family
from harness import DATA, FEW_DRAWS, reference
from simulators import log_density, truth
from tables import PLAIN, model_of, sound

VARIANTS = [(family, terms, {}) for family in FAMILIES for terms in ("", " + offset(x / 3) + (1 + x | g)")]
VARIANTS += [(family, " + (1 | g)", {"spread": "x + arm"}) for family in PLAIN if SIGMA in FAMILIES[family].parameters]
VARIANTS += [("gaussian", " + (1 | g) + (0 + x | arm)", {}), ("gaussian", " + s(x, by = arm)", {})]
VARIANTS += [("gaussian", " + (1 | g)", {"se": "n"}), ("ordinal", " + (1 | g)", {"unequal_odds": "x + arm"})]
VARIANTS += [("zero_inflated_poisson", " + (1 | g)", {"zeros": zeros}) for zeros in ("1", "s(x) + (1 + x | g)")]
VARIANTS += [
    (family, "", {"link": link})
    for family in ("bernoulli", "binomial", "beta_binomial", "beta", "ordinal")
    for link in ("probit", "cloglog")
]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "terms", "keys"), VARIANTS)
def test_the_numpy_log_density_equals_stans(analyse, rng, family, terms, keys):
    terms = terms.replace("offset(x / 3)", "s(x, k = 5)") if family == "categorical" else terms
    model = model_of(family, "y ~ x + arm" + terms) | keys
    job = analyse(sound(rng, 120, family, groups=12), model, sampler=FEW_DRAWS).job
    ours = job.model.predictive(job.rows, job.fit.draws).log_density().sum(axis=0)
    assert ours == pytest.approx(job.fit.statistics["log_likelihood"].ravel(), abs=1e-6)


@pytest.mark.parametrize("family", PLAIN)
def test_density_cdf_mean_and_replicates_equal_scipys(analyse, rng, family):
    job = analyse(sound(rng, 60, family), model_of(family)).job
    draws = job.model.draw_prior(100, rng, narrowing=0.3)
    ours, y, discrete = job.model.predictive(job.rows, draws), job.rows.y[:, None], job.model.discrete
    theirs, step = truth(job.model, ours.at, draws), 1 if discrete else 1e-300
    assert ours.log_density() == pytest.approx(log_density(theirs, y, job.model.family.has_atoms))
    assert ours.cdf_bounds()[0] == pytest.approx(theirs.cdf(y - step), abs=1e-10)
    assert ours.cdf_bounds()[1] == pytest.approx(theirs.cdf(y))
    assert ours.mean() == pytest.approx(theirs.mean())
    new = ours.simulate(rng)
    share = rng.uniform(theirs.cdf(new - step), theirs.cdf(new))
    assert stats.kstest(share.ravel(), "uniform").pvalue > 0.001


@pytest.mark.parametrize("family", PLAIN)
def test_derivatives_are_the_log_densitys_slope_and_its_variance(analyse, rng, family):
    job = analyse(sound(rng, 20, family), model_of(family, "y ~ 1")).job
    own, draws = job.model.family, job.model.draw_prior(1, rng, narrowing=0)
    at = job.model.values(
        job.rows[np.zeros(200_000, int)], draws | {term.name: np.array([5.0]) for term in job.model.constants}
    )
    y = own.simulate(rng, at)
    for name in [*at.linear, *(term.name for term in job.model.constants)]:
        expected = (own.log_density(y, at.moved(name, 1e-6)) - own.log_density(y, at.moved(name, -1e-6))) / 2e-6
        for slope, _ in (own.derivatives(y, at, name), Family.derivatives(own, y, at, name)):
            assert np.allclose(slope, expected, atol=1e-5, rtol=1e-5)
    if own.is_joint or type(own).derivatives is not Family.derivatives:
        slopes, pairs = own.joint_derivatives(y, at)
        for first, second, information in pairs:
            products = slopes[first] * slopes[second]
            error = 0 if first == second else 4 * stats.sem(products, axis=None)  # These may be 0.
            assert np.mean(information) == pytest.approx(products.mean(), rel=0.03, abs=error)


def test_a_poisson_model_with_an_offset_agrees_with_glm(analyse):
    analysis = analyse(DATA / "epil.csv", model_of("poisson", "y ~ trt + age + offset(log(base))"))
    summary, (estimate, error) = analysis.summary().head(3), np.array(reference("r")["poisson_with_offset"]).T
    assert np.abs((summary["mean"] - estimate) / error).max() < 0.1
    assert summary["sd"].to_numpy() == pytest.approx(error, rel=0.06)


def test_spread_gives_each_level_its_own_sd(analyse, rng):
    table = sound(rng, 2000)
    table["y"] = rng.normal(0, np.where(table["arm"] == "b", 3, 1))
    sds = table.groupby("arm")["y"].std()
    found = analyse(table, {"formula": "y ~ arm", "spread": "arm"}).summary()
    assert found.at["sigma_arm[b]", "mean"] == pytest.approx(np.log(sds["b"] / sds["a"]), abs=0.005)


@pytest.mark.parametrize("outcome", ["log(y)", "log10(y)", "log2(y)"])
def test_a_logged_outcome_is_scored_on_the_scale_of_y(analyse, rng, outcome):
    table = sound(rng, 200, "lognormal")
    both = analyse(table, f"{outcome} ~ x", "y ~ x").comparison()["elpd"]
    logged = analyse(table.assign(y=np.log(table["y"])), "y ~ x").comparison()["elpd"]
    assert both["a"] == pytest.approx(logged["a"] - np.log(table["y"]).sum(), abs=0.3)
    assert both["a"] > both["b"]


@pytest.mark.parametrize(
    ("labels", "levels"),
    [(["no", "yes"], {}), ([False, True], {}), (["N", "Y"], {}), (["well", "dead"], {"y": ["well", "dead"]})],
)
def test_every_spelling_of_a_binary_outcome_has_the_same_event(analyse, rng, labels, levels):
    table = sound(rng, 100, "bernoulli")
    job = analyse(table.assign(y=np.array(labels)[table["y"]]), model_of("bernoulli"), data={"levels": levels}).job
    assert list(job.rows.y) == list(table["y"])
    assert job.model.event == str(labels[1])


@pytest.mark.slow
@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "gamma", "lognormal"])
def test_very_wide_priors_on_a_log_scale_still_give_a_report(analyse, rng, family):
    wide = {"intercept": "normal(0, 1000)", "coefficients": "cauchy(0, 1000)"}
    analysis = analyse(sound(rng, 100, family), model_of(family), priors=wide)
    assert "is associated with" in analysis.report()
    assert analysis.summary().at["x", "mean"] == pytest.approx(0.6, abs=0.3)


@pytest.mark.parametrize("name", CONSTANTS)
def test_a_predictor_may_have_the_name_of_a_parameter(analyse, rng, name):
    family = next(family for family, own in FAMILIES.items() if name in own.links)
    job = analyse(sound(rng, 40, family).rename(columns={"x": name}), model_of(family, f"y ~ {name}")).job
    assert {f"`{name}`", name} <= set(job.model.reported(job.model.draw_prior(2, rng)))
