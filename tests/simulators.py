"""Each family as SciPy has it, with values for its constants. Tests take their tables and their truth from here."""

import numpy as np
from scipy import stats
from scipy.special import expit

TRIALS = 12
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
    "weibull": lambda eta, sigma=0.7: stats.weibull_min(1 / sigma, scale=np.exp(eta)),
    "exponential": lambda eta: stats.expon(scale=np.exp(eta)),
    "loglogistic": lambda eta, sigma=0.5: stats.fisk(1 / sigma, scale=np.exp(eta)),
    "cox": lambda eta: stats.gompertz(np.exp(eta) / 3, scale=2),
}


def outcome(family, rng, eta):
    return SIMULATORS[family](np.asarray(eta)).rvs(random_state=rng)
