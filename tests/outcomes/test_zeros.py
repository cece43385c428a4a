"""Outcomes with many zeros, and proportions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from eightstep.errors import UserError
from eightstep.model.families import FAMILIES
from eightstep.model.family import MU, Values
from fixed import answers, draws_near
from harness import QUICK, advised
from simulators import SIMULATORS
from tables import model_of, sound

WITH_ZEROS = [name for name, family in FAMILIES.items() if family.zero_part]
PREDICTIVE = ["check_predictions"]


@pytest.mark.parametrize("family", WITH_ZEROS)
def test_the_mean_and_its_parts_are_averaged_over_groups_in_both(analyse, rng, family):
    table = sound(rng, 40, family, 8)
    job = analyse(table, model_of(family, "y ~ x + arm + (1 | g)") | {"zeros": "x + arm + (1 | g)"}, focus="arm").job
    draws = draws_near(job, (0.3 * table["x"] + 0.5 * (table["arm"] == "b")).to_numpy()[:, None])
    draws |= {group.factor_name: np.full((1, 1, 1), sd) for group, sd in zip(job.model.groups, (0.7, 1.2), strict=True)}
    z, weights = np.polynomial.hermite_e.hermegauss(31)
    weights, constants, parts = weights / weights.sum(), {own.name: 0.5 for own in job.model.constants}, []
    for arm in (0, 0.5):
        eta = 0.3 * table["x"].to_numpy()[:, None] + arm
        zero, rest = (
            expit(-0.6 * eta + 1.2 * z) @ weights,
            SIMULATORS[family](eta + 0.7 * z, 0, **constants).mean() @ weights,
        )
        parts.append([np.mean((1 - zero) * rest), zero.mean(), rest.mean()])
    (mean, zero, rest), level = np.transpose(parts), job.model.family.zero_part
    expected = {
        "ratio": mean[1] / mean[0],
        "difference": mean[1] - mean[0],
        f"difference of {level}": zero[1] - zero[0],
        f"odds_ratio of {level}": np.exp(-0.3),
        "conditional_ratio": rest[1] / rest[0],
    }
    found = {scale: values[0] for (_, scale), values in answers(job, draws).items()}
    assert list(found) == list(expected)
    assert found == pytest.approx(expected, rel=1e-3)


def test_the_zero_part_takes_the_fixed_terms_and_smooths_unless_it_is_written(analyse, rng):
    table, model = sound(rng, 80, "hurdle_poisson", 8), model_of("hurdle_poisson", "y ~ s(x) + offset(x) + (1 | g)")

    def of_zeros(**keys):
        return [own.parameter for own in analyse(table, model | keys).job.model.priors if "zero_" in own.parameter]

    assert of_zeros() == ["zero_Intercept", "zero_x", "sd(zero_s(x))"]
    assert of_zeros(zeros=1) == ["zero_Intercept"]
    assert of_zeros(zeros="arm + (1 | g)") == ["zero_Intercept", "zero_arm[b]", "sd(zero_Intercept|g)"]


@pytest.mark.slow
def test_a_predictor_of_the_zeros_alone_has_an_answer_that_says_so(analyse, rng):
    analysis = analyse(sound(rng, 200, "hurdle_gamma"), model_of("hurdle_gamma", "y ~ x") | {"zeros": "arm"})
    page = analysis.report()
    assert "assumes that arm has no bearing on the other values" in page
    assert "assumes that x has no bearing on the probability of a zero" in page
    assert list(analysis.effects(scale="conditional_ratio")["predictor"]) == ["x"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("true", "fitted", "check"),
    [
        ("zero_inflated_poisson", "poisson", "zeros"),
        ("zero_inflated_negative_binomial", "zero_inflated_poisson", "dispersion"),
        ("hurdle_gamma", "gaussian", "zeros"),
        ("beta_binomial", "binomial", "dispersion"),
    ],
)
def test_the_checks_advise_a_family_that_fits(analyse, rng, true, fitted, check):
    table, tasks = sound(rng, 400, true), ["specify_model", *PREDICTIVE]
    finding = analyse(table, model_of(fitted)).warnings(tasks=tasks)[check]
    assert f"`family: {true}`" in finding.advice
    assert check not in analyse(table, model_of(fitted) | advised(finding)).warnings(tasks=tasks)


@pytest.mark.slow
def test_zeros_that_cluster_are_found_and_mended(analyse, rng):
    table, model = sound(rng, 400, "gamma", 25), model_of("hurdle_gamma", "y ~ x + (1 | g)") | {"sampler": QUICK}
    table.loc[rng.random(400) < expit(rng.normal(-1, 1.5, 25))[np.arange(400) % 25], "y"] = 0
    advice = advised(analyse(table, model).warnings(tasks=PREDICTIVE)["zeros_by_group"])
    assert advice == {"zeros": "x + (1 | g)"}
    assert not analyse(table, model | advice).warnings(tasks=PREDICTIVE)


@pytest.mark.slow
def test_a_mixture_is_never_ranked_against_a_density(analyse, rng):
    analysis = analyse(
        sound(rng, 100, "hurdle_gamma"), *map(model_of, ["hurdle_gamma", "gaussian", "hurdle_lognormal"])
    )
    ranking = analysis.comparison()
    assert ranking["kind"].to_dict() == {"a": "mixture", "b": "density", "c": "mixture"}
    assert (ranking.at["b", "elpd_diff"], ranking.at["b", "weight"]) == (0, 1)


@pytest.mark.parametrize(
    ("family", "value", "words"),
    [("beta", 1, "is 1 in row 7.*beta_binomial.*ordinal"), ("beta", 0, "is 0 in row 7"), ("gamma", 0, "hurdle_gamma")],
)
def test_an_impossible_end_is_refused_by_row_with_what_to_use(analyse, rng, family, value, words):
    table = sound(rng, 30, family)
    table.loc[5, "y"] = value
    with pytest.raises(UserError, match=words):
        analyse(table, model_of(family))


def test_the_beta_binomial_cdf_holds_for_many_trials():
    y, eta = np.array([0, 40, 99, 400, 700, 1950, 2000.0])[:, None], np.array([[-3, -1, 2.0]] * 7)
    family = FAMILIES["beta_binomial"]
    found = family.cdf(y, Values(family.links, {MU: eta}, {"phi": np.full(3, 30.0), "trials": np.full((7, 1), 2000.0)}))
    assert found == pytest.approx(stats.betabinom.cdf(y, 2000, 30 * expit(eta), 30 * expit(-eta)), abs=1e-3)
