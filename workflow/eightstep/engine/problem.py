"""A formula's model and its rows as matrices, which the accelerators and Stan work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.model.family import MU, Values
from eightstep.model.model import Model
from eightstep.model.priors import Prior
from eightstep.model.rows import Rows


def spans(sizes: list[int]) -> list[slice]:
    """Where parts of these sizes lie, end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


@dataclass(frozen=True)
class Problem:
    """Its unknowns are three vectors:

    coefficients  of each predictor in turn. They count from `origin`, so that large values lose no digits
    positive      the family's constants, then the sds of each group term
    effects       term by term, within a term column by column, and within a column group by group. They add to mu
    """

    model: Model
    rows: Rows
    """`y` is on the modelled scale."""
    offset: Array
    """Of mu. It holds what `origin` contributes. Under the identity link it is 0, having been taken from y."""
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
        typical = np.nan_to_num(model.family.typical(y, offset, rows.trials), posinf=0, neginf=0)
        origin = fixed.centring.constant * typical
        offset = offset + rows.designs[fixed.name] @ origin
        if not model.family.is_curved:
            y, offset = y - offset, 0 * offset
        prior_map = linalg.block_diag(*(term.prior_targets for term in model.coefficients))
        origin = np.pad(origin, (0, len(prior_map) - len(origin)))
        return cls(model, replace(rows, y=y), offset, origin, prior_map, np.ones(len(origin)))

    @cached_property
    def designs(self) -> dict[str, Array]:
        """By the parameter that each predicts."""
        return {term.parameter.name: self.rows.designs[term.name] for term in self.model.coefficients}

    @cached_property
    def coefficient_spans(self) -> dict[str, slice]:
        return dict(zip(self.designs, spans([design.shape[1] for design in self.designs.values()]), strict=True))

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
        return [prior for term in self.model.coefficients for prior in term.priors]

    @cached_property
    def positive_priors(self) -> list[Prior]:
        return [prior for prior in self.model.priors if prior.kind in ("constant", "group_sd")]

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.compressed_away

    @cached_property
    def unit(self) -> float:
        """A first guess at how far mu's linear predictor varies."""
        return float(np.sqrt(self.rows.y @ self.rows.y / self.row_count) or 1) if self.model.family.scale else 1.0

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
        linear = {name: self.designs[name] @ coefficients[span] for name, span in self.coefficient_spans.items()}
        linear[MU] += self.offset + self.group_matrix @ effects
        plain: dict[str, Any] = dict(self.rows.known)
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
