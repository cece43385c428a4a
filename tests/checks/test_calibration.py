from dataclasses import replace

import pytest

from eightstep.checks.recovery import recover
from harness import calibration
from tables import PLAIN, model_of, sound

pytestmark = pytest.mark.slow

PRIORS = dict.fromkeys(["intercept", "coefficients"], "normal(0, 0.7)") | {"group_sd": "normal(0, 0.7)"}
MODELS = {family: model_of(family) for family in PLAIN} | {
    "spread": {"formula": "y ~ x", "spread": "arm"},
    "unequal odds": model_of("ordinal") | {"unequal_odds": "x", "link": "probit"},
    "smooth": model_of("poisson", "y ~ s(x, k = 6)") | {"priors": {"terms": {"sd(s(x))": "normal(0, 0.7)"}}},
    "known errors": {"formula": "y ~ x + (1 | g)", "se": "se"},
    "correlated slopes": model_of("gaussian", "y ~ x + (1 + x | g)"),
    "crossed counts": model_of("poisson", "y ~ x + (1 | g) + (1 | h)"),
}


@pytest.mark.parametrize("name", MODELS)
def test_ranks_are_uniform(analyse, rng, name):
    table = sound(rng, 40, MODELS[name].get("family", "gaussian"), groups=8).assign(
        h=rng.integers(4, size=40), se=rng.uniform(0.2, 2, 40)
    )
    job = analyse(table, MODELS[name], priors=PRIORS).job
    finding = calibration(job)
    assert finding.status == "pass", finding.message


def test_a_model_that_confuses_sd_and_variance_is_caught(analyse, rng):
    job = analyse(sound(rng, 200), "y ~ x", priors={"sigma": "normal(3, 0.5)"}).job

    class Confused(type(job.model.family)):
        def simulate(self, rng, at):
            return rng.normal(at.eta, at["sigma"] ** 0.5)

    wrong = Confused()
    finding = calibration(job, replace(job.model, family=wrong))
    assert finding.status == "warn"
    assert "sigma" in finding.message
    sampler = job.sampler
    assert recover(replace(job.model, family=wrong), job.rows, sampler).findings[0].status == "warn"
    assert recover(job.model, job.rows, sampler).findings[0].status == "pass"
