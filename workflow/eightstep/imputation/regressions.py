"""How one variable goes with the others: normal regressions of latent values behind it, with an effect of each group.

A number is a rising function of its latent value, learned from its own distribution, so that skew, heaps and limits
need no choice of family. A variable with levels has a probit for stopping at each level in turn.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg, stats
from scipy.special import log_ndtr, ndtr, ndtri

from eightstep.arrays import Array
from eightstep.imputation.gaps import Variable

PRIOR_SD = 1.5
"""Of a latent value's slope along a standardised feature."""
TAIL = 0.35
"""The share of a number's values at each end whose latent values are taken to be a straight line of them."""


def standardised(columns: Array) -> Array:
    sds = columns.std(axis=0)
    return (columns - columns.mean(axis=0))[:, sds > 1e-12] / sds[sds > 1e-12]


def features_of(own: Variable) -> Array:
    """Support × columns: what other variables are regressed on. A skewed number has its normal scores too."""
    observed = own.codes[own.codes >= 0]
    if own.has_levels:
        table = np.eye(len(own.support))[:, 1:]
    else:
        values, counts = own.support.to_numpy(float), np.bincount(observed, minlength=len(own.support))
        scores = ndtri((counts.cumsum() - counts / 2 + 0.5) / (len(observed) + 1))
        is_skewed = np.corrcoef(values[observed], scores[observed])[0, 1] < 0.97
        table = np.column_stack([values, scores] if is_skewed else [values])
    return (table - table[observed].mean(axis=0)) / table[observed].std(axis=0)


class Latent:
    """One Gibbs sweep at a time. A probit's residuals keep an sd of 1."""

    def __init__(self, width: int, groupings: list[Array], is_probit: bool) -> None:
        self.slopes, self.sd, self.is_probit, self.groupings = np.zeros(width), 1.0, is_probit, groupings
        self.effects = [np.zeros(members.max() + 1) for members in groupings]
        self.variances = [0.25] * len(groupings)

    def _of_groups(self) -> Array | float:
        return sum((own[members] for own, members in zip(self.effects, self.groupings, strict=True)), 0.0)

    def mean(self, features: Array) -> Array:
        return features @ self.slopes + self._of_groups()

    def update(self, features: Array, low: Array, high: Array, used: Array, rng: np.random.Generator) -> Array:
        """The latent values of the units that are `used` lie between these bounds. Returns them."""
        mean, design = self.mean(features), features[used]
        values = mean + self.sd * _truncated((low - mean) / self.sd, (high - mean) / self.sd, rng)
        for place, members in enumerate(self.groupings):
            count, left = len(self.effects[place]), values - self.mean(features) + self.effects[place][members]
            precision = np.bincount(members, used, count) / self.sd**2 + 1 / self.variances[place]
            centre = np.bincount(members, left * used, count) / self.sd**2 / precision
            self.effects[place] = effects = rng.normal(centre, precision**-0.5)
            self.variances[place] = (effects @ effects + 0.05) / rng.chisquare(count + 1)
        root = linalg.cholesky(design.T @ design / self.sd**2 + np.eye(design.shape[1]) / PRIOR_SD**2, lower=True)
        pull = linalg.solve_triangular(root, design.T @ (values - self._of_groups())[used] / self.sd**2, lower=True)
        self.slopes = linalg.solve_triangular(root.T, pull + rng.standard_normal(len(pull)))
        if not self.is_probit:
            left = (values - self.mean(features))[used]
            self.sd = float(np.sqrt((left @ left + 1e-4) / rng.chisquare(len(left))))
        return values


def _truncated(low: Array, high: Array, rng: np.random.Generator) -> Array:
    """Standard normal between bounds. Those on the right are mirrored, where the CDF keeps its digits."""
    sign = np.where(low > -high, -1.0, 1.0)
    first, last = ndtr(np.sort([sign * low, sign * high], axis=0))
    return np.clip(sign * ndtri((first + rng.random(len(low)) * (last - first)).clip(1e-300, 1 - 1e-16)), low, high)


class Regressed(ABC):
    """All arrays go by the variable's units."""

    latents: list[Latent]

    @abstractmethod
    def update(self, codes: Array, features: Array, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def candidates(
        self, units: Array, codes: Array, features: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Codes as candidates × units, and their log weights before anything else is known."""

    @abstractmethod
    def log_density(self, units: Array, codes: Array, means: list[Array]) -> Array:
        """Of these units' values, up to a constant, were these the means of each latent value."""


class Number(Regressed):
    def __init__(self, own: Variable, width: int, groupings: list[Array]) -> None:
        assert own.tails
        self.are_open, self.straight = own.tails.are_open, own.tails.straightened(own.support.to_numpy(float))
        self.latents = [Latent(width, groupings, False)]

    def update(self, codes: Array, features: Array, rng: np.random.Generator) -> None:
        (latent,) = self.latents
        # Cut the latent values where they have the variable's own shares.
        means = np.resize(latent.mean(features), len(codes) * -(-8000 // len(codes)))
        simulated = np.sort(stats.zscore(rng.normal(means, latent.sd)))
        shares = np.bincount(codes, minlength=len(self.straight)).cumsum()[:-1] / len(codes)
        self.cuts = np.interp(shares, np.linspace(0, 1, len(simulated)), simulated)
        for side in np.array([-1, 1])[list(self.are_open)]:
            self._straighten_tail(side, self.straight[codes], shares, simulated)
        bounds = np.concatenate([[-np.inf], self.cuts, [np.inf]])
        self.values = latent.update(features, bounds[codes], bounds[codes + 1], np.ones(len(codes), bool), rng)

    def _straighten_tail(self, side: int, values: Array, shares: Array, simulated: Array) -> None:
        """So that values which nobody has yet can be drawn. The slope matches the mean excess on both scales."""
        beyond = np.flatnonzero((shares if side < 0 else 1 - shares) <= TAIL)
        if not len(beyond):
            return
        edges, start = (self.straight[1:] + self.straight[:-1]) / 2, beyond[0 if side > 0 else -1]
        excesses = side * (simulated - self.cuts[start]), side * (values - edges[start])
        if all((own > 0).any() for own in excesses):
            latent, observed = (own[own > 0].mean() for own in excesses)
            self.cuts[beyond] = self.cuts[start] + (edges[beyond] - edges[start]) * latent / observed

    def candidates(
        self, units: Array, codes: Array, features: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The present value is among them, which makes a choice by weight an exact Gibbs step."""
        (latent,) = self.latents
        drawn = np.searchsorted(self.cuts, rng.normal(latent.mean(features)[units], latent.sd, (count, len(units))))
        return np.vstack([codes[units], drawn]), np.zeros((count + 1, len(units)))

    def log_density(self, units: Array, codes: Array, means: list[Array]) -> Array:
        return -(((self.values[units] - means[0]) / self.latents[0].sd) ** 2) / 2

    def log_density_of_groups(self, units: Array, means: Array, grouping: int, weights: Array) -> Array:
        """For candidates that move whole groups, with those groups' effects integrated out: held still, they would pin
        the present value. A group's rows share its log-density, and the `weights` of a unit's rows add up to 1."""
        (latent,) = self.latents
        groups = latent.groupings[grouping][units]
        left = self.values[units] - means + latent.effects[grouping][groups]
        sizes = np.bincount(groups, weights)[groups]
        average = np.array([np.bincount(groups, own * weights)[groups] for own in left]) / sizes
        return -(average**2) / (2 * (latent.variances[grouping] + latent.sd**2 / sizes)) * weights / sizes


class Levels(Regressed):
    def __init__(self, own: Variable, width: int, groupings: list[Array]) -> None:
        self.latents = [Latent(width, groupings, True) for _ in own.support[1:]]

    def update(self, codes: Array, features: Array, rng: np.random.Generator) -> None:
        for level, latent in enumerate(self.latents):
            stops = codes == level
            for _ in range(3):  # A probit's latent values hold its slopes back.
                latent.update(features, np.where(stops, 0, -np.inf), np.where(stops, np.inf, 0), codes >= level, rng)

    def candidates(
        self, units: Array, codes: Array, features: Array, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        every = np.tile(np.arange(len(self.latents) + 1)[:, None], len(units))
        return every, _log_probability(every, [own.mean(features)[units] for own in self.latents])

    def log_density(self, units: Array, codes: Array, means: list[Array]) -> Array:
        return _log_probability(codes[units], means)


def _log_probability(codes: Array, means: list[Array]) -> Array:
    steps = [log_ndtr(np.where(codes == level, own, -own)) * (codes >= level) for level, own in enumerate(means)]
    return np.sum(steps, axis=0)
