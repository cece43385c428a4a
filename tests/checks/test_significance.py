"""The tests behind the checks keep their false-alarm rate, and their power."""

import numpy as np
import pytest

from eightstep.checks.significance import between_levels, spread_between_levels


def spread_alarms(rng, sizes, sds):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    tables = rng.normal(0, sds[codes], (2000, len(codes)))
    residuals = ((y - (np.bincount(codes, y) / sizes)[codes]) / np.sqrt(1 - 1 / sizes[codes]) for y in tables)
    return np.mean([spread_between_levels(np.abs(own), codes)[0] < 0.004 for own in residuals])


@pytest.mark.parametrize("sizes", [[2], [3], [6], [2, 3, 4, 9], [20]])
def test_small_levels_with_their_own_means_do_not_pass_for_unequal_spread(rng, sizes):
    assert spread_alarms(rng, np.resize(sizes, 100), np.ones(100)) < 0.009


def test_unequal_spread_is_found_among_small_levels(rng):
    assert spread_alarms(rng, np.full(40, 6), np.resize([1, 3], 40)) > 0.95


def test_levels_that_explain_everything_do_not_pass_for_none():
    codes = np.arange(40) % 4
    assert between_levels(codes * 1.0, codes) == pytest.approx((0, 1))
    assert between_levels(np.ones(40), codes) == (1, 0)
