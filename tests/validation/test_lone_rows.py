"""A row's own group effect, integrated out, against a fine grid over SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

from eightstep.model.families import FAMILIES
from eightstep.validation.lone_rows import integrated, without_lone_groups
from simulators import SIMULATORS, ZERO_SHARE, log_density, ordinal
from tables import PLAIN, model_of, sound

Z = np.linspace(-9, 9, 18_001)


def lone_rows(analyse, rng, family, sds, intercept):
    """Ten such rows, under a draw for each sd. Returns what is predicted, and the integrand and CDF at each of Z."""
    table = sound(rng, 40, family).assign(g=np.minimum(np.arange(40), 10))
    table["y"] = SIMULATORS[family](intercept + rng.normal(0, 1, 40)).rvs(random_state=rng)
    job = analyse(table, model_of(family, "y ~ (1 | g)")).job
    model, rows, (group,) = job.model, job.rows[:10], job.model.groups
    defaults = SIMULATORS[family.removeprefix("hurdle_").removeprefix("zero_inflated_")].__defaults__ or ()
    constants = dict(zip((term.name for term in model.constants), defaults, strict=False))
    draws = model.draw_prior(len(sds), rng) | {name: np.full(len(sds), own) for name, own in constants.items()}
    draws |= {model.coefficients[0].name: np.full((1, len(sds)), intercept), group.factor_name: sds[None, None]}
    eta = intercept + sds[:, None] * Z
    given = SIMULATORS[family](eta)
    if model.family.zero_part:
        draws |= {model.coefficients[1].name: np.full((1, len(sds)), logit(ZERO_SHARE))}
    if model.thresholds:
        given = ordinal(eta, model.thresholds.contribution(rows, draws).T[:, None])
    heights = np.exp(log_density(given, rows.y[:, None, None], model.family.has_atoms)) * stats.norm.pdf(Z)
    # Each draw's effect comes from its conditional posterior, as the sampler's would.
    own = np.array([[rng.choice(Z, p=height / height.sum()) for height in row] for row in heights]) * sds
    draws[group.name][:10, 0] = own
    return integrated(model, rows, without_lone_groups(job.rows)[:10], draws), heights, given.cdf(rows.y[:, None, None])


@pytest.mark.parametrize("family", [name for name in PLAIN if name != "categorical"])
def test_the_density_and_cdf_are_those_of_a_fine_grid(analyse, rng, family):
    intercept = 6.0 if FAMILIES[family].link.name == "log" else 0.5  # Large counts make a narrow likelihood.
    found, heights, below = lone_rows(analyse, rng, family, np.array([0.6, 1, 3]), intercept)
    weights = stats.norm.pdf(Z) * (Z[1] - Z[0])
    assert found.log_density() == pytest.approx(np.log(heights.sum(axis=2) * (Z[1] - Z[0])), abs=0.005)
    assert found.cdf_bounds()[1] == pytest.approx(below @ weights, abs=0.002)


def test_a_rare_large_sd_does_not_decide_the_mean(analyse, rng):
    found = lone_rows(analyse, rng, "poisson", np.append(np.linspace(0.99, 1.01, 99), 8), 1.0)[0]
    assert found.mean().mean(axis=1) == pytest.approx(np.exp(1.5), rel=0.01)
