from dataclasses import replace

import numpy as np
import pytest

from eightstep.checks.sampling import check_sampling
from eightstep.engine.convergence import Convergence, Worst, summarise
from tables import sound


@pytest.fixture
def fit(analyse, rng):
    return analyse(sound(rng), "y ~ x").job.fit


@pytest.mark.parametrize(
    ("change", "check", "status"),
    [
        ({"r_hat": Worst(1.011, "x")}, "r_hat", "warn"),
        ({"r_hat": Worst(1.051, "x")}, "r_hat", "fail"),
        ({"ess_bulk": Worst(399, "x")}, "ess_bulk", "warn"),
        ({"ess_bulk": Worst(99, "x")}, "ess_bulk", "fail"),
        ({"ess_tail": Worst(399, "x")}, "ess_tail", "warn"),
        ({"ess_tail": Worst(99, "x")}, "ess_tail", "fail"),
        ({"divergent": 1}, "divergences", "warn"),
        ({"divergent": 41}, "divergences", "fail"),
        ({"lowest_bfmi": 0.29}, "e_bfmi", "warn"),
    ],
)
def test_each_threshold(fit, change, check, status):
    assert {finding.status for finding in check_sampling(fit)} == {"pass"}
    worse = replace(fit, attempts=[replace(fit.attempts[0], convergence=replace(fit.convergence, **change))])
    faults = [finding for finding in check_sampling(worse) if finding.status != "pass"]
    assert [(finding.check, finding.status) for finding in faults] == [(check, status)]
    assert faults[0].advice
    assert worse.failed == (status == "fail")


def test_a_short_run_is_lengthened_and_says_so(analyse, rng):
    analysis = analyse(sound(rng), "y ~ x", sampler={"draws": 70})
    assert analysis.job.fit.convergence.status != "fail"
    assert analysis.job.fit.settings.draws > 70
    assert any("more time" in finding.message for finding in analysis.findings(tasks=["diagnose_fit"]))


def test_divergences_raise_adapt_delta(analyse, rng):
    first, *_, last = analyse(sound(rng, 30, groups=4), "y ~ (1 | g)", sampler={"adapt_delta": 0.2}).job.fit.attempts
    assert first.convergence.divergent > last.convergence.divergent
    assert last.settings.adapt_delta > 0.8


def test_a_shallow_tree_and_few_draws_are_flagged(analyse, rng):
    analysis = analyse(sound(rng), "y ~ x", sampler={"draws": 100, "max_treedepth": 1, "retries": 0})
    assert {"tree_depth", "mcse", "ess_bulk"} <= set(analysis.warnings(tasks=["diagnose_fit"]))


def test_retries_are_bounded(analyse, rng):
    fit = analyse(sound(rng), "y ~ x", sampler={"chains": 2, "draws": 10}).job.fit
    assert (len(fit.attempts), fit.failed) == (3, True)


def test_constants_and_indicators_pass_but_stuck_chains_fail(fit, rng):
    moving = rng.normal(size=(4, 1000))
    others = {"constant": np.full((4, 1000), 0.1 + 0.2), "rare": 1.0 * (moving > 3), "usual": 1.0 * (moving > -3)}
    assert Convergence.of(summarise({"x": moving} | others), fit.statistics, 10).status == "pass"
    for stuck in ({"x": moving, "stuck": moving[:, :1] + 0 * moving}, {"constant": others["constant"]}):
        assert Convergence.of(summarise(stuck), fit.statistics, 10).status == "fail"
