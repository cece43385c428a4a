"""Measurements with normal errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import MU, SIGMA, Family, Parameter, Values, mean_with
from eightstep.model.links import IDENTITY


class Gaussian(Family):
    name = "gaussian"
    parameters: tuple[Parameter, ...] = (mean_with(IDENTITY), SIGMA)
    maths = "Normal(μ, σ)"
    is_normal = True
    remedies = {"skew": "lognormal", "tails": "student_t", "zeros": "hurdle_gamma"}

    def log_density(self, y: Array, at: Values) -> Array:
        sigma, terms = at["sigma"], y - at.eta  # In place from here: this is the inner loop of LOO on big tables.
        terms *= terms
        terms *= -0.5 / sigma**2
        terms -= np.log(sigma * np.sqrt(2 * np.pi))
        return terms

    def cdf(self, y: Array, at: Values) -> Array:
        return special.ndtr((y - at.eta) / at["sigma"])

    def log_cdf(self, y: Array, at: Values) -> Array:
        return special.log_ndtr((y - at.eta) / at["sigma"])

    def log_sf(self, y: Array, at: Values) -> Array:
        return special.log_ndtr((at.eta - y) / at["sigma"])

    def at_log_sf(self, log_sf: Array, at: Values) -> Array:
        return at.eta - at["sigma"] * special.ndtri_exp(log_sf)

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return at.eta + at["sigma"] * rng.standard_normal(at.eta.shape)

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"y": y, "se": []}

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        residual, precision = y - at.eta, at["sigma"] ** -2.0
        return (residual * precision, precision) if name == MU else (residual**2 * precision - 1, 2.0)


FAMILY = Gaussian()
