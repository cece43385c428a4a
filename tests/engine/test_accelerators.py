"""Each accelerator against the plain path, which has none."""

from dataclasses import replace

import numpy as np
import pytest

from eightstep.config import Sampler
from eightstep.engine.accelerators import compression
from eightstep.engine.convergence import summarise
from eightstep.engine.fitting import fit_model
from eightstep.engine.problem import Problem
from eightstep.engine.targets import ACCELERATORS
from eightstep.model.families import FAMILIES
from eightstep.model.family import SIGMA, Family
from tables import ONE_OF_A_KIND, model_of, sound

pytestmark = pytest.mark.slow

SAMPLER = Sampler(chains=2, warmup=400, draws=1000)
OF_NORMALS = ["compression", "laplace", "integration"]
PRIORS = {"group_sd": "normal(0, 1)"}


def table_for(rng, family):
    return sound(rng, 120, family, groups=15).assign(h=rng.integers(6, size=120))


def fitted(model, rows, accelerators=ACCELERATORS):
    """The bounds follow the Monte Carlo error, so a mere warning is not worth another run."""
    return fit_model(model, rows, SAMPLER, retry_on=("fail",), accelerators=accelerators)


def assert_same_posterior(first, second):
    """Means and sds, within five Monte Carlo errors. The total log-likelihood stands for all the effects."""
    assert not first.failed
    assert not second.failed
    found = [summarise(fit.parameters | {"total": fit.statistics["log_likelihood"]}) for fit in (first, second)]
    means, errors = ([own[column] for own in found] for column in ("mean", "mcse_mean"))
    assert (np.abs(means[0] - means[1]) < 5 * np.hypot(*errors)).all(), found
    widths = [own["q97.5"] - own["q2.5"] for own in found]
    allowed = 5 * 1.2 * np.sqrt(sum(1 / own["ess_tail"] for own in found))  # 1.2 / √ESS is its relative error.
    assert (np.abs(np.log(widths[0] / widths[1])) < allowed).all(), found


@pytest.mark.parametrize("accelerator", OF_NORMALS)
@pytest.mark.parametrize("terms", ["(1 + x | g)", "(1 | h) + (1 | g)"])
def test_each_alone_gives_the_plain_posterior(analyse, rng, accelerator, terms):
    job = analyse(table_for(rng, "gaussian"), f"y ~ x + offset(x / 3) + {terms}", priors=PRIORS).job
    plain, quick = (fitted(job.model, job.rows, own) for own in ([], [accelerator]))
    assert (plain.accelerated_by, quick.accelerated_by) == ([], [accelerator])
    assert_same_posterior(plain, quick)


@pytest.mark.parametrize("family", ONE_OF_A_KIND)
def test_all_that_apply_give_the_plain_posterior(analyse, rng, family):
    spread = {"spread": "arm"} if SIGMA in FAMILIES[family].parameters and family != "lognormal" else {}
    # Slopes make the plain path slow, and their algebra is the same for every family.
    formula = "y ~ x + (1 + x | g)" if family in ("gaussian", "bernoulli") else "y ~ x + (1 | g)"
    job = analyse(table_for(rng, family), model_of(family, formula) | spread, priors=PRIORS).job
    plain, quick = (fitted(job.model, job.rows, own) for own in ([], ACCELERATORS))
    assert quick.accelerated_by == (OF_NORMALS if family == "lognormal" else ["laplace"])
    assert_same_posterior(plain, quick)


@pytest.mark.parametrize("terms", ["", " + s(x, k = 6) + (1 | g)", " + (1 + x + arm | g)", " + (1 | h) + (0 + x | g)"])
def test_compression_keeps_the_likelihood_everywhere(analyse, rng, terms):
    job = analyse(sound(rng, 600, groups=9).assign(h=rng.integers(3, size=600)), "y ~ x * arm" + terms).job
    whole = Problem.of(job.model, job.rows)
    fewer = compression.compress(whole)
    assert len(fewer.rows) < 60
    for _ in range(3):
        point = [rng.normal(size=size) for size in (4, 1, whole.effect_count)]
        assert fewer.log_likelihood(fewer.values(*point)) == pytest.approx(whole.log_likelihood(whole.values(*point)))


@pytest.mark.parametrize("family", [name for name, family in FAMILIES.items() if family.takes_cases])
def test_merging_keeps_the_likelihood(analyse, rng, family):
    table = sound(rng, 900, family, groups=5).assign(x=lambda frame: frame["x"] > 0, w=rng.integers(2, size=900))
    model = model_of(family, "y ~ x + (1 | g)" + " + offset(w)" * (family != "categorical"))
    job = analyse(table, model, sampler={"chains": 2, "draws": 50, "retries": 0}).job
    assert "merging" in job.fit.accelerated_by
    ours = job.model.predictive(job.rows, job.fit.draws).log_density().sum(axis=0)
    assert ours == pytest.approx(job.fit.statistics["log_likelihood"].ravel(), abs=1e-6)


def with_derivatives(model, derivatives):
    return replace(model, family=type("Other", (type(model.family),), {"derivatives": derivatives})())


@pytest.mark.parametrize("family", ["student_t", "poisson"])
def test_a_family_needs_no_derivatives_and_is_not_misled_by_wrong_ones(analyse, rng, family):
    def halved(self, y, at, name):
        slope, information = Family.derivatives(self, y, at, name)
        return slope + 0.2, information / 2

    job = analyse(table_for(rng, family), model_of(family, "y ~ x + (1 | g)"), priors=PRIORS).job
    written = fitted(job.model, job.rows)
    cases = {Family.derivatives: ["laplace"], halved: ["laplace"], lambda _, y, at, name: (np.nan * y, np.nan): []}
    for derivatives, accelerators in cases.items():
        other = fitted(with_derivatives(job.model, derivatives), job.rows)
        assert other.accelerated_by == accelerators
        assert_same_posterior(written, other)
