"""LOO and WAIC against R's loo, on one fixed matrix."""

import numpy as np
import pytest
from scipy import stats

from eightstep.validation.comparison import compare, stacking_weights
from eightstep.validation.psis import smooth
from harness import reference

R = reference("r")


def log_lik(shift=0.0):
    def spread(count, step):
        return stats.norm.ppf(np.arange(1, count + 1) * step % 1)

    y = np.append(spread(39, 2**0.5), 7)
    mu, sigma = 0.2 + 0.2 * spread(2000, 3**0.5), 1.4 * np.exp(0.15 * spread(2000, 5**0.5))
    return stats.norm.logpdf(y[:, None], mu + shift, sigma)


def test_pointwise_values_and_pareto_k_equal_those_of_r():
    terms = smooth(log_lik())
    assert terms.elpd == pytest.approx(R["pointwise"], abs=1e-8)
    assert terms.pareto_k == pytest.approx(R["pareto_k"], abs=1e-7)
    assert terms.pareto_k.max() > 0.7


@pytest.mark.parametrize("criterion", ["loo", "waic"])
def test_totals_and_standard_errors_equal_those_of_r(criterion):
    terms = smooth(log_lik())
    elpd = terms.elpd if criterion == "loo" else terms.lppd - terms.p_waic
    row = compare(criterion, {"a": elpd}, {"a": terms.lppd - elpd}).iloc[0]
    assert list(row[["elpd", "se_elpd", "p", "se_p", "ic", "se_ic"]]) == pytest.approx(np.ravel(R[criterion]), abs=1e-7)


def test_difference_equals_that_of_r():
    worse = compare("loo", {"a": smooth(log_lik()).elpd, "b": smooth(log_lik(0.3)).elpd}, {}).iloc[1]
    assert [worse["elpd_diff"], worse["se_diff"]] == pytest.approx(R["difference"], abs=1e-7)
    assert worse["p_worse"] == pytest.approx(stats.norm.cdf(-R["difference"][0] / R["difference"][1]))


def test_a_row_whose_likelihoods_underflow_is_flagged_and_spoils_no_other():
    terms = smooth(np.vstack([log_lik(), 1000 * log_lik()[-1]]))
    assert terms.elpd[:-1] == pytest.approx(R["pointwise"], abs=1e-8)
    assert np.isfinite(terms.elpd[-1])
    assert terms.pareto_k[-1] > 1


def test_a_constant_row_has_its_own_value():
    terms = smooth(np.full((1, 1000), -2.0))
    assert (terms.elpd[0], terms.pareto_k[0]) == pytest.approx((-2, 0))


def test_stacking_finds_the_best_mixture_despite_one_hopeless_row(rng):
    y = rng.normal(np.where(rng.random(500) < 0.8, 0, 3))
    first, second = stats.norm.logpdf(y, 0), stats.norm.logpdf(y, 3)
    first[0], second[0] = -800, -801
    grid = np.linspace(0.001, 0.999, 999)
    scores = np.logaddexp(np.log(grid)[:, None] + first, np.log1p(-grid)[:, None] + second).sum(axis=1)
    assert stacking_weights([first, second])[0] == pytest.approx(grid[scores.argmax()], abs=0.001)
