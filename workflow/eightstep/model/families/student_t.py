"""Measurements with heavy-tailed errors."""

from typing import Any

import numpy as np
from scipy import special

from eightstep.arrays import Array
from eightstep.model.family import MU, SIGMA, Family, Parameter, Values, mean_with
from eightstep.model.links import IDENTITY, Log, floored_log

NU = Parameter("nu", Log(lower=1), "ν", "gamma(2, 0.1)")


class StudentT(Family):
    name = "student_t"
    parameters = (mean_with(IDENTITY), SIGMA, NU)
    maths = "Student-t(ν, μ, σ)"
    remedies = {"skew": "lognormal", "zeros": "hurdle_gamma"}

    def log_density(self, y: Array, at: Values) -> Array:
        nu, sigma = at["nu"], at["sigma"]
        constant = -special.betaln(nu / 2, 0.5) - np.log(sigma * np.sqrt(nu))
        return constant - (nu + 1) / 2 * np.log1p((y - at.eta) ** 2 / (nu * sigma**2))

    def cdf(self, y: Array, at: Values) -> Array:
        return special.stdtr(at["nu"], (y - at.eta) / at["sigma"])

    def log_sf(self, y: Array, at: Values) -> Array:
        return floored_log(special.stdtr(at["nu"], (at.eta - y) / at["sigma"]))

    def simulate(self, rng: np.random.Generator, at: Values) -> Array:
        return at.eta + at["sigma"] * rng.standard_t(at["nu"], at.eta.shape)

    def derivatives(self, y: Array, at: Values, name: str) -> tuple[Array, Any]:
        nu, sigma, residual = at["nu"], at["sigma"], y - at.eta
        slope = (nu + 1) * residual / (nu * sigma**2 + residual**2)
        if name == MU:
            return slope, (nu + 1) / ((nu + 3) * sigma**2)
        return (slope * residual - 1, 2 * nu / (nu + 3)) if name == "sigma" else super().derivatives(y, at, name)


FAMILY = StudentT()
