"""The one table of families. Each has its likelihood, under the same code, in stan/include/likelihoods.stanfunctions.

The functions take y, the linear predictor eta, and `given`: sigma, nu, shape and trials, as far as the family has them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.errors import UserError, suggestion
from eightstep.model.links import IDENTITY, LOG, LOGIT, Link, bounded_exp, logistic

type Given = Mapping[str, Any]

LARGEST_RATE = 1e15


@dataclass(frozen=True)
class Family:
    name: str
    stan_code: int
    link: Link
    maths: str
    log_density: Callable[[Array, Array, Given], Array]
    cdf: Callable[[Array, Array, Given], Array]
    simulate: Callable[[np.random.Generator, Array, Given], Array]
    score: Callable[[Array, Array, Given], Array]
    """The log-density's derivative in eta."""
    information: Callable[[Array, Given], Any]
    """The expected square of the score."""
    parameters: tuple[str, ...] = ()
    support: tuple[str, Callable[[Array, Array], Any]] = ("a number", lambda y, trials: np.isfinite(y))
    discrete: bool = False
    binary: bool = False
    needs_trials: bool = False
    logs_outcome: bool = False
    least_squares: bool = False
    """Its likelihood depends on the rows only through a sum of squares, and exp(y) has a mean."""
    quantity: str = "mean"
    ratio_name: str = "ratio of means"
    remedies: Mapping[str, str] = field(default_factory=dict)
    """The family to try for each fault: skew, tails or dispersion."""

    def __reduce__(self) -> tuple[Any, ...]:
        return family_named, (self.name,)


def _normal_log_density(y: Array, eta: Array, given: Given) -> Array:
    terms = y - eta  # In place from here: this is the inner loop of LOO on big tables.
    terms *= terms
    terms *= -0.5 / given["sigma"] ** 2
    terms -= np.log(given["sigma"] * np.sqrt(2 * np.pi))
    return terms


def _student_log_density(y: Array, eta: Array, given: Given) -> Array:
    nu, sigma = given["nu"], given["sigma"]
    constant = -special.betaln(nu / 2, 0.5) - np.log(sigma * np.sqrt(nu))
    return constant - (nu + 1) / 2 * np.log1p((y - eta) ** 2 / (nu * sigma**2))


def _gamma_log_density(y: Array, eta: Array, given: Given) -> Array:
    shape, log_ratio = given["shape"], np.log(y) - eta
    return shape * (log_ratio - bounded_exp(log_ratio)) + (shape * np.log(shape) - special.gammaln(shape)) - np.log(y)


def _softplus(eta: Array) -> Array:
    return np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))


def _binomial_log_density(y: Array, eta: Array, given: Given) -> Array:
    trials = given["trials"]
    return y * eta - trials * _softplus(eta) - (np.log1p(trials) + special.betaln(trials - y + 1, y + 1))


def _negative_binomial_log_density(y: Array, eta: Array, given: Given) -> Array:
    shape = given["shape"]
    log_odds = eta - np.log(shape)
    if np.ndim(y) == 2:  # Counts repeat, and the gamma function is the dear part.
        counts, places = np.unique(y[:, 0], return_inverse=True)
        ways = (special.gammaln(counts[:, None] + shape) - special.gammaln(counts[:, None] + 1))[places]
    else:
        ways = special.gammaln(y + shape) - special.gammaln(y + 1)
    return ways - special.gammaln(shape) + y * log_odds - (y + shape) * _softplus(log_odds)


def _gamma_draws(rng: np.random.Generator, eta: Array, given: Given) -> Array:
    return np.maximum(rng.gamma(given["shape"], bounded_exp(eta) / given["shape"]), 1e-300)


def _counts(rng: np.random.Generator, rate: Array) -> Array:
    return rng.poisson(np.minimum(rate, LARGEST_RATE)).astype(float)


_POSITIVE = ("above 0", lambda y, trials: y > 0)
_COUNT = ("a whole number of 0 or more", lambda y, trials: (y >= 0) & (y == np.round(y)) & (y < 2**31))

_GAUSSIAN = Family(
    "gaussian",
    1,
    IDENTITY,
    "Normal(μ, σ)",
    _normal_log_density,
    cdf=lambda y, eta, given: special.ndtr((y - eta) / given["sigma"]),
    simulate=lambda rng, eta, given: eta + given["sigma"] * rng.standard_normal(eta.shape),
    score=lambda y, eta, given: (y - eta) / given["sigma"] ** 2,
    information=lambda eta, given: 1 / given["sigma"] ** 2,
    parameters=("sigma",),
    least_squares=True,
    remedies={"skew": "lognormal", "tails": "student_t"},
)
_BINOMIAL = Family(
    "binomial",
    5,
    LOGIT,
    "Binomial(trials, μ)",
    _binomial_log_density,
    cdf=lambda y, eta, given: special.bdtr(y, given["trials"].astype(int), logistic(eta)),
    simulate=lambda rng, eta, given: rng.binomial(given["trials"].astype(int), logistic(eta)).astype(float),
    score=lambda y, eta, given: y - given["trials"] * logistic(eta),
    information=lambda eta, given: given["trials"] * logistic(eta) * logistic(-eta),
    support=("a whole number from 0 to the row's trials", lambda y, trials: _COUNT[1](y, trials) & (y <= trials)),
    discrete=True,
    needs_trials=True,
    quantity="probability",
    ratio_name="risk ratio",
)
_TABLE = [
    _GAUSSIAN,
    Family(
        "student_t",
        2,
        IDENTITY,
        "Student-t(ν, μ, σ)",
        _student_log_density,
        cdf=lambda y, eta, given: special.stdtr(given["nu"], (y - eta) / given["sigma"]),
        simulate=lambda rng, eta, given: eta + given["sigma"] * rng.standard_t(given["nu"], eta.shape),
        score=lambda y, eta, given: (
            (given["nu"] + 1) * (y - eta) / (given["nu"] * given["sigma"] ** 2 + (y - eta) ** 2)
        ),
        information=lambda eta, given: (given["nu"] + 1) / ((given["nu"] + 3) * given["sigma"] ** 2),
        parameters=("sigma", "nu"),
        remedies={"skew": "lognormal"},
    ),
    replace(
        _GAUSSIAN,
        name="lognormal",
        logs_outcome=True,
        support=_POSITIVE,
        remedies={"skew": "gamma", "tails": "student_t"},
    ),
    Family(
        "gamma",
        3,
        LOG,
        "Gamma(shape, shape / μ)",
        _gamma_log_density,
        cdf=lambda y, eta, given: special.gammainc(given["shape"], given["shape"] * y * bounded_exp(-eta)),
        simulate=_gamma_draws,
        score=lambda y, eta, given: given["shape"] * (y * bounded_exp(-eta) - 1),
        information=lambda eta, given: given["shape"],
        parameters=("shape",),
        support=_POSITIVE,
        remedies={"skew": "lognormal", "tails": "lognormal"},
    ),
    replace(
        _BINOMIAL,
        name="bernoulli",
        stan_code=4,
        maths="Bernoulli(μ)",
        log_density=lambda y, eta, given: -_softplus((1 - 2 * y) * eta),
        cdf=lambda y, eta, given: np.where(y > 0, 1, logistic(-eta)),
        simulate=lambda rng, eta, given: (rng.random(eta.shape) < logistic(eta)).astype(float),
        support=("0 or 1", lambda y, trials: (y == 0) | (y == 1)),
        binary=True,
        needs_trials=False,
    ),
    _BINOMIAL,
    Family(
        "poisson",
        6,
        LOG,
        "Poisson(μ)",
        lambda y, eta, given: y * eta - bounded_exp(eta) - special.gammaln(y + 1),
        cdf=lambda y, eta, given: special.pdtr(y, bounded_exp(eta)),
        simulate=lambda rng, eta, given: _counts(rng, bounded_exp(eta)),
        score=lambda y, eta, given: y - bounded_exp(eta),
        information=lambda eta, given: bounded_exp(eta),
        support=_COUNT,
        discrete=True,
        ratio_name="rate ratio",
        remedies=dict.fromkeys(["skew", "tails", "dispersion"], "negative_binomial"),
    ),
    Family(
        "negative_binomial",
        7,
        LOG,
        "NegativeBinomial(μ, shape)",
        _negative_binomial_log_density,
        cdf=lambda y, eta, given: special.betainc(given["shape"], y + 1, logistic(np.log(given["shape"]) - eta)),
        simulate=lambda rng, eta, given: _counts(rng, _gamma_draws(rng, eta, given)),
        score=lambda y, eta, given: (y - bounded_exp(eta)) / (1 + bounded_exp(eta) / given["shape"]),
        information=lambda eta, given: 1 / (bounded_exp(-eta) + 1 / given["shape"]),
        parameters=("shape",),
        support=_COUNT,
        discrete=True,
        ratio_name="rate ratio",
    ),
]
FAMILIES = {family.name: family for family in _TABLE}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise UserError(f"family: there is no family '{name}'. {suggestion(name, FAMILIES)}")
    return FAMILIES[name]
