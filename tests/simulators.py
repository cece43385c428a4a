"""Each family as SciPy has it, with values for its constants. Tests take their tables and their truth from here."""

import numpy as np
from scipy import stats
from scipy.special import expit, softmax

TRIALS = 12
ZERO_SHARE = 0.3
CUTS = np.array([-0.6, 0.6, 1.8])
LEVEL_SLOPES = np.array([0, 1, -0.5])


class WithZeros:
    """Another distribution, with further zeros or, under a hurdle, with others in place of its own."""

    def __init__(self, rest, zero, hurdle):
        self.rest, self.zero, self.lost = rest, zero, rest.cdf(0) * hurdle
        self.scale = (1 - zero) / (1 - self.lost)

    def logpmf(self, y):
        own = (self.rest.logpmf if hasattr(self.rest.dist, "pmf") else self.rest.logpdf)(y)
        return np.where(y == 0, np.log(self.cdf(0)), own + np.log(self.scale))

    def cdf(self, y):
        return (y >= 0) * (self.zero + self.scale * (self.rest.cdf(y) - self.lost))

    def mean(self):
        return self.scale * self.rest.mean()

    def rvs(self, random_state):
        share = random_state.random(np.shape(self.lost))
        return np.where(share < self.zero, 0, self.rest.ppf(self.lost + np.abs(share - self.zero) / self.scale))


class OfLevels:
    """The levels 1, 2 and so on, whose probabilities are along the last axis."""

    def __init__(self, shares):
        self.shares, self.levels = shares, np.arange(1, shares.shape[-1] + 1)

    def logpmf(self, y):
        return np.log(np.sum(self.shares * (self.levels == np.asarray(y)[..., None]), axis=-1))

    def cdf(self, y):
        return np.sum(self.shares * (self.levels <= np.asarray(y)[..., None]), axis=-1)

    def mean(self):
        return self.shares @ self.levels

    def rvs(self, random_state):
        return random_state.multinomial(1, self.shares) @ self.levels


def ordinal(eta, cuts=CUTS, inverse=expit):
    return OfLevels(np.diff(inverse(cuts - eta[..., None]), prepend=0, append=1))


def with_zeros(name, hurdle):
    return lambda eta, zero=ZERO_SHARE, **constants: WithZeros(SIMULATORS[name](eta, **constants), zero, hurdle)


SIMULATORS = {
    "gaussian": lambda eta, sigma=1: stats.norm(eta, sigma),
    "student_t": lambda eta, sigma=1, nu=4: stats.t(nu, eta, sigma),
    "lognormal": lambda eta, sigma=0.5: stats.lognorm(sigma, scale=np.exp(eta)),
    "gamma": lambda eta, shape=4: stats.gamma(shape, scale=np.exp(eta) / shape),
    "beta": lambda eta, phi=30: stats.beta(phi * expit(eta), phi * expit(-eta)),
    "bernoulli": lambda eta: stats.bernoulli(expit(eta)),
    "binomial": lambda eta: stats.binom(TRIALS, expit(eta)),
    "poisson": lambda eta: stats.poisson(np.exp(eta)),
    "negative_binomial": lambda eta, shape=3: stats.nbinom(shape, 1 / (1 + np.exp(eta) / shape)),
    "beta_binomial": lambda eta, phi=8: stats.betabinom(TRIALS, phi * expit(eta), phi * expit(-eta)),
    **{f"zero_inflated_{name}": with_zeros(name, False) for name in ("poisson", "negative_binomial")},
    **{f"hurdle_{name}": with_zeros(name, True) for name in ("poisson", "negative_binomial", "gamma", "lognormal")},
    "ordinal": ordinal,
    "categorical": lambda eta: OfLevels(softmax(eta[..., None] * LEVEL_SLOPES, axis=-1)),
    "weibull": lambda eta, sigma=0.7: stats.weibull_min(1 / sigma, scale=np.exp(eta)),
    "exponential": lambda eta: stats.expon(scale=np.exp(eta)),
    "loglogistic": lambda eta, sigma=0.5: stats.fisk(1 / sigma, scale=np.exp(eta)),
    "cox": lambda eta: stats.gompertz(np.exp(eta) / 3, scale=2),
}


def outcome(family, rng, eta):
    higher = 1.2 * family.startswith("zero_inflated")  # Only counts that are seldom 0 tell the two kinds apart.
    return SIMULATORS[family](np.asarray(eta) + higher).rvs(random_state=rng)


def truth(model, at, draws):
    """The distribution that these linear predictors and draws stand for."""
    name, given = model.family.name, {term.name: draws[term.name] for term in model.constants}
    if model.thresholds:
        return ordinal(at.eta, model.thresholds.contribution(None, draws).T)
    if model.levels:
        return OfLevels(softmax(np.stack([at.linear[own] for own in model.family.by_level], axis=-1), axis=-1))
    return SIMULATORS[name](at.eta, **given, **({"zero": at["zero"]} if model.family.zero_part else {}))


def log_density(distribution, y, has_atoms):
    return distribution.logpmf(y) if has_atoms else distribution.logpdf(y)
