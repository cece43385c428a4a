"""The basis in which default priors are stated and the sampler works.

Each design column is freed of the constant and of the lower terms made from the same predictors, then
scaled to a standard deviation of 1. Changing a predictor's units or origin leaves that basis as it was.
"""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.design import Coded, Design
from eightstep.model.formula import term_columns


@dataclass(frozen=True)
class Centring:
    constant: Array
    """Which columns add up to 1: the intercept, or the dummies that stand in for it."""
    means: Array
    basis: Array
    scales: Array
    collinear: list[str]

    @classmethod
    def learn(cls, design: Design, matrix: Array) -> "Centring":
        width = matrix.shape[1]
        anchor = next((term for term in design.terms if _is_constant(term, design)), None)
        constant = np.isin(np.arange(width), anchor.columns if anchor else [])
        means = np.where(constant | (anchor is None), 0, matrix.mean(axis=0))
        columns = np.linalg.qr(matrix - means, mode="r") / np.sqrt(len(matrix))
        basis, scales = np.eye(width), np.ones(width)
        done: list[tuple[set[str], list[int]]] = [(set(), list(np.flatnonzero(constant)))]
        for term in sorted((term for term in design.terms if term is not anchor), key=_complexity):
            own, predictors = list(term.columns), set(term_columns(term.factors))
            lower = [column for used, indices in done if used <= predictors for column in indices]
            raw = np.linalg.norm(columns[:, own], axis=0)
            weights = np.linalg.lstsq(columns[:, lower], columns[:, own])[0]
            columns[:, own] -= columns[:, lower] @ weights
            left = np.linalg.norm(columns[:, own], axis=0)
            informative = left > 1e-13 * raw
            scales[own] = np.where(informative, left, np.where(raw > 0, raw, 1))
            columns[:, own] /= scales[own]
            basis[:, own] = (basis[:, own] - basis[:, lower] @ weights) / scales[own]
            done.append((predictors, [column for column, keep in zip(own, informative, strict=True) if keep]))
        return cls(constant, means, basis, scales, _collinear(design, columns, basis * scales[:, None]))

    def apply(self, matrix: Array) -> Array:
        return (matrix - self.means) @ self.basis

    @property
    def to_reported(self) -> Array:
        """From coefficients in this basis to those of the design's own columns."""
        return self.basis - np.outer(self.constant, self.means @ self.basis)


def _is_constant(term: Coded, design: Design) -> bool:
    return all(whole and factor in design.levels for factor, whole in zip(term.factors, term.full, strict=True))


def _complexity(term: Coded) -> tuple[int, int, bool]:
    return len(term_columns(term.factors)), len(term.factors), any(factor.kind != "name" for factor in term.factors)


def _collinear(design: Design, columns: Array, to_design: Array) -> list[str]:
    _, singular, directions = np.linalg.svd(columns)
    null = directions[np.pad(singular, (0, len(directions) - len(singular))) < 1e-5]
    involved = (np.abs(null @ to_design.T) > 1e-3).any(axis=0)
    return [name for name, flagged in zip(design.names, involved, strict=True) if flagged and name != "Intercept"]
