"""The bends of s(x): a natural cubic spline whose penalty on curvature is a prior with an sd that the data estimate.

Its straight part is among the fixed terms. The bends are orthogonal to that and to each other over the rows, and so
each is informed on its own, as a group's effect is. That is what keeps the sampler free of funnels.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.interpolate import CubicSpline

from eightstep.arrays import Array
from eightstep.data.categories import to_category
from eightstep.data.expressions import Scope, evaluate, numbers
from eightstep.errors import UserError, located
from eightstep.model.bases import Spline, curvatures
from eightstep.model.design import level_numbers
from eightstep.model.distributions import POSITIVE, Distribution
from eightstep.model.family import Parameter
from eightstep.model.formula import SmoothTerm
from eightstep.model.priors import PriorChooser, chosen_prior
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.pooled import Pooled

MOST_CURVES = 30


@dataclass(frozen=True)
class Bends:
    """With independent standard normal weights, they have a variance of 1 on average over the people."""

    centre: float
    scale: float
    spline: Spline
    weights: Array
    """From a constant, x and the spline's columns."""

    @classmethod
    def learn(cls, x: Array, people: Array, most_knots: int) -> Bends:
        if len(distinct := np.unique(x)) < 3:
            raise UserError(f"a curve needs 3 distinct values or more, and there are {len(distinct)}")
        centre, scale = distinct[0], np.ptp(distinct)
        x, knots = (x - centre) / scale, _knots((distinct - centre) / scale, most_knots)
        curves, gaps = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), np.diff(knots)
        spline = Spline(curves, 0.0, 1.0)
        curvature = curvatures(curves, np.sqrt(gaps))[:, 1:]
        _, roughness, directions = np.linalg.svd(curvature, full_matrices=False)
        rough, root = directions[:-1].T / roughness[:-1], np.sqrt(people / people.sum())[:, None]
        triangle = np.linalg.qr(np.column_stack([np.ones(len(x)), x, spline(x) @ rough]) * root, mode="r")
        straight = linalg.solve_triangular(triangle[:2, :2], triangle[:2, 2:])
        _, sizes, rotation = np.linalg.svd(triangle[2:, 2:])
        return cls(centre, scale, spline, np.vstack([-straight, rough]) @ rotation.T / np.linalg.norm(sizes))

    def __call__(self, x: Array) -> Array:
        x = (x - self.centre) / self.scale
        return np.column_stack([np.ones(len(x)), x, self.spline(x)]) @ self.weights


def _knots(distinct: Array, most: int) -> Array:
    """At quantiles, but none so near the last as to make the penalty singular."""
    knots = np.quantile(distinct, np.linspace(0, 1, min(most, len(distinct))))
    inner = np.unique(knots.round(5).clip(1e-5, 1 - 1e-5)[1:-1])
    return np.array([0, *inner, 1])


@dataclass(frozen=True)
class Smooth(Pooled):
    written: SmoothTerm
    bends: Bends
    learned: dict[str, Any]
    levels: list[str]
    """Of `by`, for each of which there is one such term."""
    place: int

    @classmethod
    def learn(
        cls, parameter: Parameter, written: SmoothTerm, frame: pd.DataFrame, people: Array, chooser: PriorChooser
    ) -> list[Smooth]:
        scope, found, by = Scope.of(frame, {}), [], written.by
        with located(str(written.call)):
            x, levels = numbers(written.along, scope).to_numpy(), _levels(written, scope)
        codes = level_numbers(evaluate(by, scope), levels, by.label) if by else np.zeros(len(x))
        for place, level in enumerate(levels or [""]):
            shown = f":{by.label}[{chooser.blueprint.mask.level(by.columns, level)}]" if by else ""
            unmasked = f":{by.unmasked.label}[{level}]" if by else ""
            name, plain = (
                f"sd({parameter.prefix}s({along.label}){suffix})"
                for along, suffix in ((written.along, shown), (written.along.unmasked, unmasked))
            )
            with located(f"s({written.along}){shown}"):
                bends = Bends.learn(x[codes == place], people[codes == place], written.knots)
            default = Distribution("lognormal", (float(np.log(chooser.unit / 2)), 2), 0)  # Nearly flat in its log.
            given = chooser.given(None, {name: plain}, POSITIVE, 0)
            prior = chosen_prior("bend_sd", name, given, default, "how far the curve departs from a line")
            found.append(cls(f"bends of {name}", parameter, [prior], written, bends, scope.learned, levels, place))
        return found

    @property
    def label(self) -> str:
        return self.priors[0].parameter[len("sd(") : -1]

    @property
    def count(self) -> int:
        return self.bends.weights.shape[1]

    @property
    def size(self) -> int:
        return 1

    @property
    def effect_name(self) -> str:
        return f"bend {{}} of {self.label}"

    @property
    def columns(self) -> list[str]:
        return self.written.call.columns

    def matrix(self, frame: pd.DataFrame) -> Array:
        scope, by = Scope.of(frame, self.learned), self.written.by
        columns = self.bends(numbers(self.written.along, scope).to_numpy())
        if by:
            columns[level_numbers(evaluate(by, scope), self.levels, by.label) != self.place] = 0
        return columns

    def effect_matrix(self, rows: Rows) -> sparse.csr_array:
        return sparse.csr_array(rows.designs[self.name])

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        return rows.designs[self.name] @ draws[self.name][:, 0]

    def reported(self, draws: Draws) -> dict[str, Array]:
        return {self.priors[0].parameter: draws[self.factor_name][0, 0]}


def _levels(written: SmoothTerm, scope: Scope) -> list[str]:
    if not written.by:
        return []
    if (values := evaluate(written.by, scope)).dtype.kind == "f":
        raise UserError(f"'by' needs a category. For a curve at each value of a number, write by = C({written.by}).")
    levels = list(to_category(values).cat.remove_unused_categories().cat.categories)
    if len(levels) > MOST_CURVES:
        raise UserError(
            f"{written.by} has {len(levels):,} levels, and the limit is {MOST_CURVES}, as each gets a curve"
        )
    return levels
