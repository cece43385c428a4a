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
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import Term


def spans(sizes: list[int]) -> list[slice]:
    """Where parts of these sizes lie, end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


@dataclass(frozen=True)
class Problem:
    """Its unknowns are three vectors:

    coefficients  of each predictor in turn, then of any baseline or gaps. They count from `origin`, to lose no digits
    positive      the family's constants or the visits' sds, then the sds of each pooled term
    effects       term by term, within a term column by column, and within a column group by group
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
    cases: Array | None = None
    """How many equal rows each stands for, once they are merged for Stan."""

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Problem:
        y, offset, fixed = model.response.modelled(rows), model.offset(rows), model.coefficients[0]
        typical = np.nan_to_num(model.typical(rows), posinf=0, neginf=0)
        origin = fixed.centring.constant * typical
        offset = offset + rows.designs[fixed.name] @ origin
        if not (model.family.is_curved or model.is_censored):
            y, offset = y - offset, 0 * offset
        shaping = [np.eye(len(term.priors)) for term in (model.baseline, model.thresholds) if term]
        prior_map = linalg.block_diag(*(term.prior_targets for term in model.coefficients), *shaping)
        origin = np.pad(origin, (0, len(prior_map) - len(origin)))
        return cls(model, replace(rows, y=y), offset, origin, prior_map, np.ones(len(origin)))

    @cached_property
    def predictor_spans(self) -> dict[str, slice]:
        """Of each linear predictor's coefficients. A reference level has none."""
        sizes = {
            name: self.rows.designs[term.name].shape[1] * (place < len(term.prefixes))
            for term in self.model.coefficients
            for place, name in enumerate(term.predictors)
        }
        return dict(zip(sizes, spans(list(sizes.values())), strict=True))

    @cached_property
    def designs(self) -> dict[str, Array]:
        """By linear predictor."""
        whole = {name: self.rows.designs[term.name] for term in self.model.coefficients for name in term.predictors}
        return {name: whole[name][:, : span.stop - span.start] for name, span in self.predictor_spans.items()}

    @property
    def blocks(self) -> dict[str, slice]:
        """The coefficients that are whitened together."""
        return {MU: slice(0, len(self.origin))} if self.model.family.is_joint else self.coefficient_spans

    @cached_property
    def coefficient_spans(self) -> dict[str, slice]:
        sizes = {term.parameter.name: len(term.priors) for term in self.coefficient_terms}
        return dict(zip(sizes, spans(list(sizes.values())), strict=True))

    @property
    def coefficient_terms(self) -> list[Term]:
        return [*self.model.coefficients, *filter(None, [self.model.baseline, self.model.thresholds])]

    @cached_property
    def exposure(self) -> Exposure | None:
        return Exposure.of(self.model.baseline, self.rows) if self.model.baseline else None

    @cached_property
    def effect_spans(self) -> list[slice]:
        return spans([term.count * term.size for term in self.model.pooled])

    @cached_property
    def sd_spans(self) -> list[slice]:
        sizes = [term.size for term in self.model.pooled]
        return spans([len(self.positive_priors) - sum(sizes), *sizes])[1:]

    @property
    def effect_count(self) -> int:
        return sum(term.count * term.size for term in self.model.pooled)

    @cached_property
    def effect_matrices(self) -> dict[str, sparse.csr_array]:
        """Rows × effects, by linear predictor."""
        found, count = {}, len(self.rows)
        for name in self.designs:
            blocks = (
                term.effect_matrix(self.rows)
                if term.parameter.name == name
                else sparse.csr_array((count, term.count * term.size))
                for term in self.model.pooled
            )
            found[name] = sparse.hstack([sparse.csr_array((count, 0)), *blocks], format="csr")
            found[name].eliminate_zeros()
        return found

    @cached_property
    def coefficient_priors(self) -> list[Prior]:
        return [prior for term in self.coefficient_terms for prior in term.priors]

    @cached_property
    def positive_priors(self) -> list[Prior]:
        sds = (prior for term in self.model.pooled for prior in term.sd_priors)
        of_visits = self.model.visits.sd_priors if self.model.visits else []
        return [*(term.priors[0] for term in self.model.constants), *of_visits, *sds]

    @property
    def row_count(self) -> int:
        return len(self.rows) + self.compressed_away

    @cached_property
    def unit(self) -> float:
        """A first guess at how far mu's linear predictor varies."""
        if self.model.is_time or self.model.family.is_curved:
            return 1.0
        return float(np.linalg.norm(self.rows.y - self.offset) / self.row_count**0.5 or 1)

    @property
    def first_log_constants(self) -> Array:
        """A first guess, on their links' scales."""
        return np.log([self.unit if term.parameter.is_scale else 5.0 for term in self.model.constants])

    @property
    def first_sds(self) -> list[Array]:
        """A first guess: each column of each group term adds half a unit."""
        designs = (self.rows.designs[term.name].reshape(-1, term.size) for term in self.model.pooled)
        squares = ((design**2).sum(axis=0) / self.row_count for design in designs)
        return [self.unit / 2 / np.sqrt(np.maximum(square, 1e-300)) for square in squares]

    def values(self, coefficients: Array, log_constants: Array, effects: Array) -> Values:
        """The family's parameters in each row, at one point."""
        linear = {
            name: design @ coefficients[self.predictor_spans[name]] + self.effect_matrices[name] @ effects
            for name, design in self.designs.items()
        }
        linear[MU] += self.offset
        plain: dict[str, Any] = dict(self.rows.known)
        if baseline := self.model.baseline:
            plain[baseline.name] = baseline.hazard(self.rows, coefficients[self.coefficient_spans[baseline.name]])
        if cuts := self.model.thresholds:
            plain[cuts.name] = cuts.parts(coefficients[self.coefficient_spans[cuts.name]])
        for term, value in zip(self.model.constants, log_constants, strict=True):
            if term.name in linear:
                linear[term.name] += value
            else:
                plain[term.name] = term.parameter.link.inverse(value)
        return Values(self.model.family.links, linear, plain)

    def coefficient_draws(self, coefficients: Array) -> dict[str, Array]:
        """From coefficients × draws, counted from 0, to each term's."""
        parts = (
            term.with_derived(coefficients[self.coefficient_spans[term.parameter.name]])
            for term in self.coefficient_terms
        )
        return {name: own for part in parts for name, own in part.items()}

    def effect_draws(self, effects: Array) -> dict[str, Array]:
        return {
            term.name: np.ascontiguousarray(effects[span].reshape(term.size, term.count, -1).swapaxes(0, 1))
            for term, span in zip(self.model.pooled, self.effect_spans, strict=True)
        }

    def point(self, draws: Draws) -> tuple[Array, Array, Array]:
        """The first draw, as `values` takes it."""
        coefficients = np.concatenate([draws[term.name][:, 0] for term in self.coefficient_terms])
        constants = np.array([term.parameter.link.forward(draws[term.name][0]) for term in self.model.constants])
        effects = np.concatenate([np.empty(0), *(draws[term.name][:, :, 0].T.ravel() for term in self.model.pooled)])
        return coefficients - self.origin, constants, effects

    def log_likelihood(self, at: Values) -> float:
        family = self.model.family
        total = family.log_density(self.rows.y, at).sum()
        if self.compressed_away:
            at_zero = replace(at, linear={**at.linear, MU: np.zeros(1)})
            total += self.compressed_away * family.log_density(np.zeros(1), at_zero)[0]
        return float(total)
