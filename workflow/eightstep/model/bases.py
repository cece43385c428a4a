"""poly(), bs() and cr(): one predictor to several columns, with what they learn from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline, CubicSpline

from eightstep.arrays import Array
from eightstep.data.expressions import Scope, numbers
from eightstep.data.syntax import Node
from eightstep.errors import UserError, suggestion


@dataclass(frozen=True)
class Polynomial:
    """Orthonormal over the training rows, as in R. The curves that it spans do not depend on `people`."""

    centre: float
    scale: float
    weights: Array

    @classmethod
    def learn(cls, x: Array, people: Array | None = None, degree: int = 1) -> Polynomial:
        _need_distinct(x, degree)
        triangle = np.linalg.qr(np.vander((x - x.mean()) / x.std(), degree + 1, increasing=True), mode="r")
        return cls(x.mean(), x.std(), (np.linalg.inv(triangle) * np.sign(np.diag(triangle)))[:, 1:])

    def __call__(self, x: Array) -> Array:
        return np.vander((x - self.centre) / self.scale, len(self.weights), increasing=True) @ self.weights


@dataclass(frozen=True)
class Spline:
    """Straight beyond the training range. The first basis function is left to the intercept."""

    curves: BSpline | CubicSpline
    low: float
    high: float

    @classmethod
    def b_spline(cls, x: Array, people: Array | None = None, df: int = 0, degree: int = 3) -> Spline:
        df = df or degree
        if df < degree:
            raise UserError(f"df must be at least the degree, {degree}")
        _need_distinct(x, df)
        knots = np.pad(_knots(x, people, df - degree + 2), degree, mode="edge")
        return cls(BSpline(knots, np.eye(df + 1), degree), x.min(), x.max())

    @classmethod
    def natural(cls, x: Array, people: Array | None = None, df: int = 4) -> Spline:
        _need_distinct(x, df)
        return cls(CubicSpline(_knots(x, people, df + 1), np.eye(df + 1), bc_type="natural"), x.min(), x.max())

    def __call__(self, x: Array) -> Array:
        inside = np.clip(x, self.low, self.high)
        return (self.curves(inside) + self.curves(inside, 1) * (x - inside)[:, None])[:, 1:]


def curvatures(spline: CubicSpline, by_gap: Array) -> Array:
    """At two points in each gap between knots, times the gap's factor. Two integrate its square exactly."""
    nodes = (spline.x[:-1] + np.diff(spline.x) * (0.5 + side * 12**-0.5) for side in (-1, 1))
    return np.vstack([spline(own, 2) * by_gap[:, None] for own in nodes])


def _need_distinct(x: Array, columns: int) -> None:
    if (distinct := len(np.unique(x))) <= columns:
        raise UserError(f"{columns} columns need more than the predictor's {distinct} distinct values")


def _knots(x: Array, people: Array | None, count: int) -> Array:
    """At the quantiles that one row for each person would give."""
    order = np.argsort(x)
    ends = np.cumsum(np.ones(len(x)) if people is None else people[order]).round(4)  # A row may be part of a person.
    places = np.linspace(0, ends[-1] - 1, count)
    below, above = (x[order[np.searchsorted(ends, side(places), "right")]] for side in (np.floor, np.ceil))
    knots = below + places % 1 * (above - below)
    return knots if (np.diff(knots) > 0).all() else np.quantile(np.unique(x), np.linspace(0, 1, count))


BASES: dict[str, tuple[Callable[..., Callable[[Array], Array]], tuple[str, ...], int]] = {
    "poly": (Polynomial.learn, ("degree",), 10),
    "bs": (Spline.b_spline, ("df", "degree"), 100),
    "cr": (Spline.natural, ("df",), 100),
    "ns": (Spline.natural, ("df",), 100),
}


def basis_columns(node: Node, scope: Scope) -> Array:
    x = numbers(node.parts[0], scope).to_numpy()
    if str(node) not in scope.learned:
        learn, names, largest = BASES[node.value]
        options = {}
        for place, argument in enumerate(node.parts[1:]):
            named = argument.kind == "keyword"
            name, value = (
                (argument.value, argument.parts[0]) if named else ([*names, "?"][min(place, len(names))], argument)
            )
            if name not in names:
                raise UserError(f"{node.value}() does not take '{argument}'. {suggestion(name, names)}")
            if value.kind != "number" or not value.value.isdigit() or not 1 <= int(value.value) <= largest:
                raise UserError(f"in {node}, {name} must be a whole number from 1 to {largest}")
            options[name] = int(value.value)
        scope.learned[str(node)] = learn(x, scope.people, **options)
    return scope.learned[str(node)](x)
