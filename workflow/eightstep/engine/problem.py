"""A formula's model and its rows as matrices, which the accelerators and Stan work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.engine.exposure import Exposure
from eightstep.model.family import MU, Values
from eightstep.model.model import Model
from eightstep.model.priors import Prior
from eightstep.model.rows import Rows
from eightstep.model.terms.term import Term


def spans(sizes: list[int]) -> list[slice]:
    """Where parts of these sizes lie, end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


@dataclass(frozen=True)
class Problem:
    """Its unknowns are three vectors:

    coefficients  of each predictor in turn, then of any baseline. They count from `origin`, to lose no digits
    positive      the family's constants, then the sds of each group term
    effects       term by term, within a term column by column, and within a column group by group. They add to mu
    """

    model: Model
    rows: Rows
    """`y` is on the modelled scale."""
    offset: Array
    """Of mu. It holds what `origin` contributes. Under the identity link it is taken from y, unless that has bounds."""
    origin: Array
    prior_map: Array
    """From coefficients to what their priors are about."""
    prior_widths: Array
    """Factors on the scales of those priors."""
    compressed_away: int = 0
    """Further rows, in which y and mu are 0."""

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Problem:
        y, offset, fixed = model.response.modelled(rows), model.offset(rows), model.coefficients[0]
        typical = np.nan_to_num(model.typical(rows), posinf=0, neginf=0)
        origin = fixed.centring.constant * typical
        offset = offset + rows.designs[fixed.name] @ origin
        if not (model.family.is_curved or model.is_censored):
            y, offset = y - offset, 0 * offset
        of_baseline = [np.eye(len(model.baseline.priors))] if model.baseline else []
        prior_map = linalg.block_diag(*(term.prior_targets for term in model.coefficients), *of_baseline)
        origin = np.pad(origin, (0, len(prior_map) - len(origin)))
        return cls(model, replace(rows, y=y), offset, origin, prior_map, np.ones(len(origin)))

    @cached_property
    def designs(self) -> dict[str, Array]:
        """By the parameter that each predicts."""
        return {term.parameter.name: self.rows.designs[term.name] for term in self.model.coefficients}

    @cached_property
    def coefficient_spans(self) -> dict[str, slice]:
        sizes = {term.parameter.name: len(term.priors) for term in self.coefficient_terms}
        return dict(zip(sizes, spans(list(sizes.values())), strict=True))

    @property
    def coefficient_terms(self) -> list[Term]:
        return [*self.model.coefficients, *filter(None, [self.model.baseline])]

    @cached_property
    def exposure(self) -> Exposure | None:
        return Exposure.of(self.model.baseline, self.rows) if self.model.baseline else None

    @cached_property
    def effect_spans(self) -> list[slice]:
        return spans([len(group.levels) * group.size for group in self.model.groups])

    @cached_property
    def sd_spans(self) -> list[slice]:
        return spans([len(self.model.constants), *(group.size for group in self.model.groups)])[1:]

    @cached_property
    def group_matrix(self) -> sparse.csr_array:
        """Rows × effects."""
        count = len(self.rows)
        blocks = [sparse.csr_array((count, 0))]
        for group in self.model.groups:
            places, shape = (np.arange(count), self.rows.members[group.name]), (count, len(group.levels))
            blocks += [sparse.csr_array((values, places), shape) for values in self.rows.designs[group.name].T]
        matrix = sparse.hstack(blocks, format="csr")
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def coefficient_priors(self) -> list[Prior]:
        return [prior for term in self.coefficient_terms for prior in term.priors]

    @cached_property
    def positive_priors(self) -> list[Prior]:
        return [prior for prior in self.model.priors if prior.kind in ("constant", "group_sd")]

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.compressed_away

    @cached_property
    def unit(self) -> float:
        """A first guess at how far mu's linear predictor varies."""
        if self.model.is_time or not self.model.family.scale:
            return 1.0
        return float(np.linalg.norm(self.rows.y - self.offset) / self.row_count**0.5 or 1)

    @property
    def first_log_constants(self) -> Array:
        """A first guess, on their links' scales."""
        return np.log([self.unit if term.parameter.is_scale else 5.0 for term in self.model.constants])

    @property
    def first_sds(self) -> list[Array]:
        """A first guess: each column of each group term adds half a unit."""
        squares = ((self.rows.designs[group.name] ** 2).sum(axis=0) / self.row_count for group in self.model.groups)
        return [self.unit / 2 / np.sqrt(np.maximum(square, 1e-300)) for square in squares]

    def values(self, coefficients: Array, log_constants: Array, effects: Array) -> Values:
        """The family's parameters in each row, at one point."""
        linear = {name: design @ coefficients[self.coefficient_spans[name]] for name, design in self.designs.items()}
        linear[MU] += self.offset + self.group_matrix @ effects
        plain: dict[str, Any] = dict(self.rows.known)
        if baseline := self.model.baseline:
            plain[baseline.name] = baseline.hazard(self.rows, coefficients[self.coefficient_spans[baseline.name]])
        for term, value in zip(self.model.constants, log_constants, strict=True):
            if term.name in linear:
                linear[term.name] += value
            else:
                plain[term.name] = term.parameter.link.inverse(value)
        return Values(self.model.family.links, linear, plain)

    def log_likelihood(self, at: Values) -> float:
        family = self.model.family
        total = family.log_density(self.rows.y, at).sum()
        if self.compressed_away:
            at_zero = replace(at, linear={**at.linear, MU: np.zeros(1)})
            total += self.compressed_away * family.log_density(np.zeros(1), at_zero)[0]
        return float(total)
