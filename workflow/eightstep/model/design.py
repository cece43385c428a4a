"""Terms to the columns of a design matrix, coded as in R."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import as_labels, find_level, is_category, to_category
from eightstep.data.dates import looks_like_dates
from eightstep.data.expressions import Scope, date_advice, evaluate
from eightstep.data.identifiers import is_identifier
from eightstep.data.mask import NOTHING_HIDDEN, Mask
from eightstep.data.syntax import Node
from eightstep.errors import UserError, listing, located
from eightstep.limits import MAX_DESIGN_CELLS, MAX_DESIGN_COLUMNS
from eightstep.model.bases import BASES, basis_columns
from eightstep.model.formula import Term, Terms

_RESERVED = {"Intercept", "sigma", "nu", "shape"}
"""Predictors of these names get backticks under every family."""


@dataclass(frozen=True)
class Coded:
    """A term; the intercept is the one with no factors. `full` factors keep their reference level's column."""

    factors: Term
    full: tuple[bool, ...]
    columns: range


@dataclass(frozen=True)
class Design:
    terms: tuple[Coded, ...]
    names: list[str]
    unmasked_names: list[str]
    levels: dict[Node, list[str]]
    learned: dict[str, Any]

    @classmethod
    def learn(
        cls,
        terms: Terms,
        frame: pd.DataFrame,
        people: Array | None = None,
        mask: Mask = NOTHING_HIDDEN,
        reserved: Collection[str] = (),
    ) -> Design:
        """`reserved` names the family's own parameters."""
        taken = _RESERVED.union(reserved)
        scope = replace(Scope.of(frame, {}), people=people)
        factors = dict.fromkeys(factor for term in terms.terms for factor in term)
        levels: dict[Node, list[str]] = {}
        suffixes = {factor: _learn_factor(factor, scope, levels) for factor in factors}
        coded, width = [Coded((), (), range(1))] * terms.intercept, int(terms.intercept)
        for term, full in zip(terms.terms, _coding(terms, levels), strict=True):
            own = math.prod(len(suffixes[factor]) - (not whole) for factor, whole in zip(term, full, strict=True))
            coded.append(Coded(term, full, range(width, width := width + own)))
            _check_size(len(frame), width)
        shown = {
            factor: [_column_name(factor, own and mask.level(factor.columns, own), taken) for own in suffixes[factor]]
            for factor in factors
        }
        plain = {factor: [_column_name(factor.unmasked, own, taken) for own in suffixes[factor]] for factor in factors}
        return cls(tuple(coded), _names(coded, shown), _names(coded, plain), levels, scope.learned)

    def can_compute(self, frame: pd.DataFrame, changed: set[str]) -> Array:
        """Which rows still have a number, or a known level, for each factor that is made from these columns."""
        found = np.ones(len(frame), bool)
        for factor in {factor for term in self.terms for factor in term.factors if changed & set(factor.columns)}:
            argument = factor.parts[0] if factor.is_call(*BASES) else factor
            values = evaluate(argument, lenient_scope(frame, self.learned))
            known = to_category(values).isin(self.levels[factor]) if factor in self.levels else values.notna()
            found &= known.to_numpy()
        return found

    def matrix(self, frame: pd.DataFrame, terms: Sequence[Coded] | None = None) -> Array:
        scope = Scope.of(frame, self.learned)
        terms = self.terms if terms is None else terms
        matrix = np.empty((len(frame), sum(len(term.columns) for term in terms)), order="F")
        start = 0
        for term in terms:
            block = np.ones((len(frame), 1))
            for factor, whole in zip(term.factors, term.full, strict=True):
                values = self._factor_columns(factor, scope)[:, 0 if whole else 1 :]
                block = (values[:, :, None] * block[:, None, :]).reshape(len(frame), -1)
            matrix[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return matrix

    def _factor_columns(self, factor: Node, scope: Scope) -> Array:
        if factor.is_call(*BASES):
            return basis_columns(factor, scope)
        values = evaluate(factor, scope)
        if factor not in self.levels:
            return values.to_numpy(float)[:, None]
        codes = level_numbers(values, self.levels[factor], factor.label)
        return (codes[:, None] == np.arange(len(self.levels[factor]))).astype(float)


def lenient_scope(frame: pd.DataFrame, learned: dict[str, Any]) -> Scope:
    """What cannot be computed in it is missing, and no error."""
    return replace(Scope.of(frame, learned), active=False)


def _coding(terms: Terms, levels: Collection[Node]) -> Iterator[tuple[bool, ...]]:
    """R's rule: a category drops its reference level where the rest of its term is part of an earlier term."""
    earlier: list[set[Node]] = [set()]
    lacks_constant = not terms.intercept
    for term in terms.terms:
        full = [factor not in levels or not any(set(term) - {factor} <= other for other in earlier) for factor in term]
        if lacks_constant and (categories := [place for place, factor in enumerate(term) if factor in levels]):
            full[categories[0]], lacks_constant = True, False  # Its dummies stand in for the intercept.
        earlier.append(set(term))
        yield tuple(full)


def level_numbers(values: pd.Series, levels: list[str], label: str) -> Array:
    values = to_category(values)
    place = {level: number for number, level in enumerate(levels)}
    known = [given if given in place else find_level(given, levels) for given in values.cat.categories]
    codes = np.array([-1 if level is None else place[level] for level in known])[values.cat.codes.to_numpy()]
    if (codes < 0).any():
        row = values.index[codes.argmin()]
        raise UserError(
            f"'{label}' is '{as_labels(values)[row]}' in row {row}, a level that the model has not seen. "
            f"It knows {listing(levels)}."
        )
    return codes


def _learn_factor(factor: Node, scope: Scope, levels: dict[Node, list[str]]) -> list[str]:
    """What tells the factor's columns apart; a category's levels are noted in `levels`."""
    if factor.is_call(*BASES):
        with located(str(factor)):
            return [str(j + 1) for j in range(basis_columns(factor, scope).shape[1])]
    values = evaluate(factor, scope)
    if values.dtype.kind == "M":
        raise UserError(date_advice(factor))
    if values.nunique() < 2:
        raise UserError(
            f"the predictor '{factor.label}' is constant: it has one value in all {len(values):,} rows used"
        )
    if values.dtype.kind == "f":
        return [""]
    levels[factor] = list(to_category(values).cat.remove_unused_categories().cat.categories)
    if factor.is_call("C", "factor") and looks_like_dates(pd.Series(levels[factor]), None):
        raise UserError(date_advice(factor.parts[0]))
    cases = len(values) if scope.people is None else int(scope.people.sum())
    if is_category(values) and is_identifier(factor.columns[0], len(levels[factor]), cases):
        raise UserError(
            f"'{factor.label}' looks like an identifier ({len(levels[factor]):,} levels in {len(values):,} rows), and "
            f"cannot be a fixed category. Leave it out or, for repeated measures, write (1 | {factor.columns[0]})."
        )
    return levels[factor]


def _column_name(factor: Node, suffix: str, taken: Collection[str]) -> str:
    label = f"`{factor.label}`" if factor.label in taken else factor.label
    return f"{label}[{suffix}]" if suffix else label


def _names(terms: list[Coded], labels: dict[Node, list[str]]) -> list[str]:
    names = []
    for term in terms:
        kept = [labels[factor][0 if whole else 1 :] for factor, whole in zip(term.factors, term.full, strict=True)]
        names += [":".join(reversed(parts)) or "Intercept" for parts in product(*reversed(kept))]
    return names


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_DESIGN_COLUMNS:
        raise UserError(f"it needs at least {columns:,} design columns, and the limit is {MAX_DESIGN_COLUMNS:,}")
    if rows * columns > MAX_DESIGN_CELLS:
        raise UserError(f"{rows:,} rows × {columns:,} design columns are over the limit of {MAX_DESIGN_CELLS:,} cells")
