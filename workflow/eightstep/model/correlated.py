"""Normal errors that correlate over a patient's visits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.gaussian import FAMILY, Gaussian
from eightstep.model.family import MU, SIGMA, Family, Values
from eightstep.model.rows import members_of

FACTOR = "factor of the visits' covariance"
"""Lower triangular, as visits × visits × draws."""


def patterns(persons: Array, visits: Array) -> Iterator[tuple[Array, Array]]:
    """For each set of visits that some patients share: those visits, and their rows as visits × patients."""
    persons = np.unique(persons, return_inverse=True)[1]
    places = np.full((visits.max() + 1, persons.max() + 1), -1)
    places[visits, persons] = np.arange(len(visits))
    for patients in members_of(np.unique(2 ** np.arange(len(places)) @ (places >= 0), return_inverse=True)[1]):
        seen = np.flatnonzero(places[:, patients[0]] >= 0)
        yield seen, places[np.ix_(seen, patients)]


def factor_of(factor: Array, seen: Array) -> Array:
    """Of some of the visits. That of the first few is a corner of the whole."""
    if seen[-1] == len(seen) - 1:
        return factor[: len(seen), : len(seen)]
    some = np.moveaxis(factor[seen], -1, 0)
    return np.moveaxis(np.linalg.cholesky(some @ some.swapaxes(1, 2)), 0, -1)


def innovations(residuals: Array, persons: Array, visits: Array, factor: Array) -> tuple[Array, Array]:
    """What each residual adds to the patient's earlier ones, in its own sds; and those sds. All are rows × draws."""
    standard, sds = np.empty(residuals.shape), np.empty((len(residuals), factor.shape[-1]))
    for seen, places in patterns(persons, visits):
        own, values = factor_of(factor, seen), residuals[places]
        for visit in range(len(seen)):
            values[visit] /= own[visit, visit]
            values[visit + 1 :] -= own[visit + 1 :, visit, None] * values[visit]
        standard[places], sds[places] = values, np.einsum("iis->is", own)[:, None]
    return standard, sds


def innovations_at(residuals: Array, at: Values) -> tuple[Array, Array]:
    return innovations(residuals, at["person"].ravel(), at["visit"].ravel(), at[FACTOR])


class Correlated(Gaussian):
    """Its sigma, mean and CDF are those of one visit alone. Its density is of each row given the patient's earlier
    ones among those that it is handed, so that a patient's rows multiply to their joint density."""

    maths = "MultivariateNormal(μ, Σ), over each patient's observed visits"
    is_normal = False
    remedies = {}

    @property
    def latent(self) -> Family:
        return FAMILY

    def given_earlier(self, y: Array, at: Values) -> Values:
        standard, sds = innovations_at(y - at.eta, at)
        return replace(at, linear={MU: y - standard * sds}, plain={**at.plain, SIGMA.name: sds})

    def log_density(self, y: Array, at: Values) -> Array:
        return FAMILY.log_density(y, self.given_earlier(y, at))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        if "visit" not in at.plain:
            return FAMILY.simulate(rng, at)
        persons, factor = np.unique(at["person"].ravel(), return_inverse=True)[1], at[FACTOR]
        errors = np.einsum(
            "ijs,jps->ips", factor, rng.standard_normal((len(factor), persons.max() + 1, factor.shape[2]))
        )
        return at.eta + errors[at["visit"].ravel(), persons]
