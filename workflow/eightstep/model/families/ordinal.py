"""Ordered levels: P(y ≤ k) is the inverse link at cut[k] − η. terms/thresholds.py holds the cuts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import MU, Parameter, Values, mean_with
from eightstep.model.levels import LevelFamily
from eightstep.model.links import LOG, LOGIT, NormalNoise, bounded_exp

CUTS = Parameter("cut", LOG, "")


def stretch_parameter(place: int) -> Parameter:
    """Under unequal odds, the factor on one stretch of the gaps between thresholds. It is 1 at average predictors."""
    return Parameter(f"gap{place + 1}", LOG, "", default="1", terms_key="unequal_odds")


def middle_cut(counts: Array) -> int:
    """The threshold that comes nearest to halving the rows."""
    return int(np.abs(np.cumsum(counts)[:-1] - counts.sum() / 2 + 0.1).argmin())


class Ladder:
    """The thresholds of some rows, less their eta. `at` holds each stretch's part of every threshold."""

    def __init__(self, at: Values) -> None:
        self.eta, self.parts = at.eta, at[CUTS.name]
        names = [stretch_parameter(place).name for place in range(len(self.parts))]
        self.scales = [bounded_exp(at.linear[name]) for name in names if name in at.linear]

    def __getitem__(self, cut: int | Array) -> Array:
        def taken(part: Array) -> Array:
            if isinstance(cut, int) or cut.ndim == 1:
                return part[cut]
            return part[cut[:, 0]] if cut.shape[1] == 1 else np.take_along_axis(part, cut, 0)

        if not self.scales:
            return taken(self.parts[0]) - self.eta
        return sum((taken(part) * scale for part, scale in zip(self.parts, self.scales, strict=True)), -self.eta)


class Ordinal(LevelFamily):
    name = "ordinal"
    parameters = (mean_with(LOGIT), CUTS)
    maths = "ordered levels, with P(level k or lower) = F(cut[k] − η)"
    is_ordered = True
    most_levels = 500

    @property
    def effect_scales(self) -> tuple[str, ...]:
        return *["odds_ratio"] * (self.link == LOGIT), "superiority", "difference", "ratio"

    def ends(self, y: Array, at: Values) -> tuple[Array, Array]:
        """The thresholds below and above each row's level, less eta."""
        codes, last, ladder = self.codes(y), len(self.values) - 1, Ladder(at)
        low, high = ladder[np.maximum(codes - 1, 0)], ladder[np.minimum(codes, last - 1)]
        return np.where(codes == 0, -np.inf, low), np.where(codes == last, np.inf, high)

    def log_density(self, y: Array, at: Values) -> Array:
        return self.probability_link.log_between(*self.ends(y, at))

    def cdf(self, y: Array, at: Values) -> Array:
        return self.cdf_bounds(y, at)[1]

    def cdf_bounds(self, y: Array, at: Values) -> tuple[Array, Array]:
        low, high = self.ends(y, at)
        return self.link.inverse(low), self.link.inverse(high)

    def probabilities(self, at: Values, variance: Any = 0.0) -> Iterator[Array]:
        ladder, before = Ladder(at), np.zeros(at.eta.shape)
        noise = NormalNoise(variance, at.eta.shape, self.probability_link.steepness)
        for cut in range(len(self.values) - 1):
            through = noise.mean(self.link.inverse, ladder[cut])
            yield through - before
            before = through
        yield 1 - before

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        """By bisection, for the number of thresholds below a latent value."""
        ladder, latent, last = Ladder(at), self.link.forward(rng.random(at.eta.shape)), len(self.values) - 1
        passed = np.zeros(at.eta.shape, int)
        for step in 2 ** np.arange(last.bit_length())[::-1]:
            passed += step * ((passed + step <= last) & (ladder[np.minimum(passed + step, last) - 1] < latent))
        return self.values[passed]

    def typical(self, y: Array, offset: Array, trials: Array) -> float:
        counts = self.counts(y)
        below = (counts[: middle_cut(counts) + 1].sum() + 0.5) / (len(y) + 1)
        return float(-self.link.forward(below) - offset.mean())

    def sides(self, y: Array, trials: Array) -> Array:
        return 1.0 * (y == self.values[-1]) - (y == self.values[0])

    def along_ends(self, y: Array, at: Values) -> tuple[Array, Array, Array, Array, Array]:
        """The log-density's slopes in the lower and the upper threshold, its curvature in each, and that in both."""
        link, ends = self.probability_link, self.ends(y, at)
        log_mass, finite = link.log_between(*ends), [np.where(np.isinf(end), 0, end) for end in ends]
        low, high = (
            sign * np.isfinite(end) * bounded_exp(link.log_pdf(own) - log_mass)
            for sign, end, own in zip((-1, 1), ends, finite, strict=True)
        )
        bends = [slope * (slope - link.log_pdf_slope(own)) for slope, own in zip((low, high), finite, strict=True)]
        return low, high, bends[0], bends[1], low * high

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        if name != MU:
            return super().derivatives(y, at, name)
        low, high, in_low, in_high, in_both = self.along_ends(y, at)
        return -low - high, np.maximum(in_low + in_high + 2 * in_both, 0)


FAMILY = Ordinal()
