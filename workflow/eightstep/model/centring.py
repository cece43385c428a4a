"""The basis in which default priors are stated and the sampler works.

Each design column is freed of the constant and of the lower terms made from the same predictors, then
scaled to a standard deviation of 1. Changing a predictor's units or origin leaves that basis as it was.
Predictors count as the file's own columns, and rows as the people that they stand for.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.lineage import Lineage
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
    sources: list[frozenset[str]]
    """By term."""
    shapes: list[Array]
    """By term, the coefficients' covariance under which every pattern of its columns is as likely as any other.

    Independent priors would instead favour the reference level.
    """

    @classmethod
    def learn(cls, design: Design, matrix: Array, people: Array, lineage: Lineage, by_cell: bool) -> Centring:
        """`by_cell` gives a rare level the prior of a common one. An sd near 0 would allow it absurd ratios."""
        width = matrix.shape[1]
        anchor = next((term for term in design.terms if _is_constant(term, design)), None)
        constant = np.isin(np.arange(width), anchor.columns if anchor else [])
        means = np.where(constant | (anchor is None), 0, people @ matrix / people.sum())
        columns = np.linalg.qr((matrix - means) * np.sqrt(people / people.sum())[:, None], mode="r")
        basis, scales = np.eye(width), np.ones(width)
        sources = {term: frozenset(lineage.sources(*term_columns(term.factors))) for term in design.terms}

        def complexity(term: Coded) -> tuple[int, int, bool]:
            transformed = any(factor.kind != "name" or factor.value in lineage.steps for factor in term.factors)
            return len(sources[term]), len(term.factors), transformed

        shapes = {term: np.eye(len(term.columns)) for term in design.terms}
        done: list[tuple[frozenset[str], list[int]]] = [(frozenset(), list(np.flatnonzero(constant)))]
        for term in sorted((term for term in design.terms if term is not anchor), key=complexity):
            own, predictors = list(term.columns), sources[term]
            lower = [column for used, indices in done if used <= predictors for column in indices]
            raw = np.linalg.norm(columns[:, own], axis=0)
            weights = np.linalg.lstsq(columns[:, lower], columns[:, own])[0]
            columns[:, own] -= columns[:, lower] @ weights
            left = np.linalg.norm(columns[:, own], axis=0)
            informative = left > 1e-13 * raw
            scales[own] = np.where(informative, left, np.where(raw > 0, raw, 1))
            columns[:, own] /= scales[own]
            basis[:, own] = (basis[:, own] - basis[:, lower] @ weights) / scales[own]
            cells = _cells(matrix, own, lower) if by_cell else None
            shapes[term] = _even(columns[:, own] if cells is None else cells / scales[own])
            done.append((predictors, [column for column, keep in zip(own, informative, strict=True) if keep]))
        collinear = _collinear(design, columns, basis * scales[:, None])
        return cls(constant, means, basis, scales, collinear, list(sources.values()), list(shapes.values()))

    def apply(self, matrix: Array) -> Array:
        return (matrix - self.means) @ self.basis

    @property
    def to_reported(self) -> Array:
        """From coefficients in this basis to those of the design's own columns."""
        return self.basis - np.outer(self.constant, self.means @ self.basis)


def _is_constant(term: Coded, design: Design) -> bool:
    return all(whole and factor in design.levels for factor, whole in zip(term.factors, term.full, strict=True))


def _cells(matrix: Array, own: list[int], lower: list[int]) -> Array | None:
    """A discrete term's columns freed of the lower ones, as if each cell held as many people. None for any other."""
    if any(len(pd.unique(part[:, column])) > 2 for part in (matrix[:100], matrix) for column in own + lower):
        return None
    cells = pd.DataFrame(matrix[:, own + lower]).drop_duplicates().to_numpy()
    columns, others = np.split(cells / np.sqrt(len(cells)), [len(own)], axis=1)
    return columns - others @ np.linalg.lstsq(others, columns)[0]


def _even(columns: Array) -> Array:
    values, vectors = np.linalg.eigh(columns.T @ columns)
    return vectors / np.where(values > 1e-10, values, 1) @ vectors.T


def _collinear(design: Design, columns: Array, to_design: Array) -> list[str]:
    _, singular, directions = np.linalg.svd(columns)
    null = directions[np.pad(singular, (0, len(directions) - len(singular))) < 1e-5]
    involved = (np.abs(null @ to_design.T) > 1e-3).any(axis=0)
    return [name for name, flagged in zip(design.names, involved, strict=True) if flagged and name != "Intercept"]
