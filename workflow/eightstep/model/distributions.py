"""Prior distributions, with Stan's names and argument order."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtri

from eightstep.arrays import Array
from eightstep.data.expressions import Scope, numbers
from eightstep.data.syntax import parse
from eightstep.errors import UserError, listing, suggestion
from eightstep.wording import significant

_KINDS: dict[str, tuple[tuple[str, ...], Callable[..., tuple[Any, ...]]]] = {
    "normal": (("mean", "sd"), lambda mean, sd: (stats.norm, mean, sd)),
    "student_t": (("df", "location", "scale"), lambda df, location, scale: (stats.t, df, location, scale)),
    "cauchy": (("location", "scale"), lambda location, scale: (stats.cauchy, location, scale)),
    "exponential": (("rate",), lambda rate: (stats.expon, 0, 1 / rate)),
    "gamma": (("shape", "rate"), lambda shape, rate: (stats.gamma, shape, 0, 1 / rate)),
    "lognormal": (("mean", "sd"), lambda mean, sd: (stats.lognorm, sd, 0, math.exp(mean))),
    "lkj": (("eta",), lambda eta: ()),
}
REAL = ("normal", "student_t", "cauchy")
POSITIVE = (*REAL, "exponential", "gamma", "lognormal")
GENERAL = {kind: _KINDS[kind][0] for kind in ("normal", "student_t", "gamma", "lognormal")}
"""The kinds of which all others are cases, with their arguments."""


@dataclass(frozen=True)
class Distribution:
    kind: str
    arguments: tuple[float, ...]
    lower: float = -math.inf

    def _call(self, method: str, values: Any) -> Any:
        # Freezing a SciPy distribution costs a millisecond, and a model may have thousands.
        family, *arguments = _KINDS[self.kind][1](*self.arguments)
        return getattr(family, method)(values, *arguments)

    @cached_property
    def mass(self) -> float:
        """The probability above the lower bound, before truncation."""
        return float(self._call("sf", self.lower))

    def quantile(self, share: Any) -> Array:
        return self._call("isf", (1 - np.asarray(share)) * self.mass)

    def log_density(self, values: Any) -> Array:
        """Up to a constant. lkj takes the log determinant of a correlation matrix."""
        return (self.arguments[0] - 1) * values if self.kind == "lkj" else self._call("logpdf", values)

    def normal_scores(self, values: Array) -> Array:
        """Standard normal, for values that follow it."""
        return -ndtri(np.clip(self._call("sf", values) / self.mass, 1e-15, 1 - 1e-15))

    def is_near(self, other: Distribution) -> bool:
        """Equal to the digits that are printed."""
        return self.kind == other.kind and np.allclose(self.arguments, other.arguments, rtol=0.005, atol=0)

    @property
    def general(self) -> Distribution:
        """The same distribution as a case of a wider kind, if it is one."""
        wider = {"cauchy": "student_t", "exponential": "gamma"}.get(self.kind)
        return Distribution(wider, (1.0, *self.arguments), self.lower) if wider else self

    @property
    def as_student(self) -> tuple[float, ...]:
        """Degrees of freedom (0 for a normal), location and scale."""
        return {"normal": (0.0,), "cauchy": (1.0,), "student_t": ()}[self.kind] + self.arguments

    def __str__(self) -> str:
        centre_digits = 3
        if self.kind in REAL and abs(self.arguments[-2]) > self.arguments[-1]:
            centre_digits += int(math.log10(abs(self.arguments[-2]) / self.arguments[-1]))
        written = [
            f"{value:g}" if float(f"{value:g}") == value else significant(value, centre_digits)
            for value in self.arguments
        ]
        return f"{self.kind}({', '.join(text.replace(',', '') for text in written)})"


def parse_distribution(
    source: str, allowed: tuple[str, ...], constants: Mapping[str, float], lower: float
) -> Distribution:
    node = parse(source)
    if not node.is_call(*_KINDS):
        raise UserError(
            f"'{source}' is not a known distribution, such as normal(0, 1). {suggestion(node.value, allowed)}"
        )
    if node.value not in allowed:
        raise UserError(f"{node.value} does not cover this parameter's range. Use {listing(allowed)}.")
    names = _KINDS[node.value][0]
    if len(node.parts) != len(names):
        raise UserError(f"write it as {node.value}({', '.join(names)})")
    for name in set(node.columns) - set(constants):
        raise UserError(f"'{name}' is unknown in a prior. {suggestion(name, constants)}")
    scope = Scope.of(pd.DataFrame(constants, index=[1]), {})
    arguments = tuple(float(numbers(part, scope).iloc[0]) for part in node.parts)
    for name, value in zip(names, arguments, strict=True):
        if not math.isfinite(value) or (value <= 0 and name not in ("mean", "location")):
            raise UserError(f"the {name} of {source} must be a finite number above 0")
    distribution = Distribution(node.value, arguments, lower)
    if node.value != "lkj" and distribution.mass < 1e-12:
        raise UserError(f"{source} has no probability above {lower:g}, where this parameter lies")
    return distribution


def draw_correlation_factors(size: int, eta: float, count: int, rng: np.random.Generator) -> Array:
    """Cholesky factors of LKJ draws, from their independent partial correlations."""
    factors = np.zeros((count, size, size))
    for row in range(size):
        left = np.ones(count)
        for column in range(row):
            shape = eta + (size - 2 - column) / 2
            factors[:, row, column] = (2 * rng.beta(shape, shape, count) - 1) * np.sqrt(left)
            left = np.maximum(left - factors[:, row, column] ** 2, 1e-12)
        factors[:, row, row] = np.sqrt(left)
    return factors
