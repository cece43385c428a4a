"""A parabola through the log-likelihood, in the coefficients that are whitened together and in the pooled effects."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.engine.problem import Problem
from eightstep.model.families.ordinal import Ladder, Ordinal, stretch_parameter
from eightstep.model.family import MU, Information, Values


@dataclass(frozen=True)
class Axis:
    """How a quantity of each row, such as a linear predictor, follows some coefficients and the effects."""

    span: slice
    design: Array
    effects: sparse.csr_array


@dataclass
class Parabola:
    gradient: Array
    information: Array
    effect_gradient: Array
    effect_information: sparse.csr_array
    cross: Array
    """Effects × coefficients."""

    @classmethod
    def of(cls, problem: Problem, at: Values) -> Parabola:
        family = problem.model.family
        if isinstance(family, Ordinal):
            return cls._along(problem, *_ends(problem, family, at))
        slopes, information = family.joint_derivatives(problem.rows.y, at)
        axes = {
            name: Axis(problem.predictor_spans[name], problem.designs[name], problem.effect_matrices[name])
            for name in slopes
        }
        return cls._along(problem, axes, slopes, information)

    @classmethod
    def _along(
        cls, problem: Problem, axes: Mapping[str, Axis], slopes: Mapping[str, Array], information: Information
    ) -> Parabola:
        width, count = problem.blocks[MU].stop, problem.effect_count
        found = cls(
            np.zeros(width),
            np.zeros((width, width)),
            np.zeros(count),
            sparse.csr_array((count, count)),
            np.zeros((count, width)),
        )
        for name, axis in axes.items():
            found.gradient[axis.span] += axis.design.T @ slopes[name]
            found.effect_gradient += axis.effects.T @ slopes[name]
        for first, second, weights in information:
            found._add(axes[first], axes[second], (weights * np.ones(len(problem.rows)))[:, None])
        return found

    def _add(self, first: Axis, second: Axis, weights: Array) -> None:
        block = first.design.T @ (second.design * weights)
        self.information[first.span, second.span] += block
        if first is not second:
            self.information[second.span, first.span] += block.T
        for one, other in [(first, second), *[(second, first)] * (first is not second)]:
            if one.effects.nnz:
                weighted = (one.effects * weights).T
                self.effect_information = (self.effect_information + weighted @ other.effects).tocsr()
                self.cross[:, other.span] += weighted @ other.design


def _ends(problem: Problem, family: Ordinal, at: Values) -> tuple[dict[str, Axis], dict[str, Array], Information]:
    """An ordinal row is seen through the two thresholds round its level, which follow the gaps near enough linearly."""
    term, codes, ladder, axes = problem.model.thresholds, family.codes(problem.rows.y), Ladder(at), {}
    assert term
    gaps = np.diff(ladder.parts.sum(axis=0))
    scales = np.transpose(ladder.scales)[:, term.stretch] if ladder.scales else 1.0
    for name, cuts in {"low": codes - 1, "high": codes}.items():
        by_gap = (term.reach.sum(axis=0) * gaps)[cuts.clip(0, len(gaps))] * scales
        by_stretch = [
            problem.designs[stretch_parameter(place).name] * by_gap[:, term.stretch == place].sum(axis=1)[:, None]
            for place in range(len(ladder.scales))
        ]
        design = np.column_stack([-problem.designs[MU], *by_stretch, by_gap.sum(axis=1), by_gap])
        axes[name] = Axis(problem.blocks[MU], design, -problem.effect_matrices[MU])
    low, high, in_low, in_high, in_both = family.along_ends(problem.rows.y, at)
    return (
        axes,
        {"low": low, "high": high},
        [("low", "low", in_low), ("high", "high", in_high), ("low", "high", in_both)],
    )
