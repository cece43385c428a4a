"""Correlated visits for the engine. Given their covariance they reduce to independent rows, which it knows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from eightstep.arrays import Array
from eightstep.engine.accelerators.laplace import approximate
from eightstep.engine.coordinates import Coordinates
from eightstep.engine.problem import Problem
from eightstep.model.correlated import innovations, patterns
from eightstep.model.family import SIGMA
from eightstep.model.rows import Rows
from eightstep.model.terms.constant import Constant
from eightstep.model.terms.visits import Visits

FORMS = ("unstructured", "ar1", "exchangeable")
ROUNDS, EM_STEPS = 3, 25

type _Products = list[tuple[Array, int, Array]]
"""For each pattern: its visits, its number of patients, and the cross-products of their residuals."""


def decorrelated(problem: Problem, factor: Array) -> Problem:
    """With the same likelihood of the coefficients, were this the covariance's factor, up to a scale."""
    model, rows = problem.model, problem.rows
    assert model.visits
    unit = factor[:, :, None] / np.linalg.norm(factor, axis=1).mean()

    def plain(values: Array) -> Array:
        return innovations(values, rows.persons, rows.known["visit"], unit)[0]

    sigma = Constant(SIGMA.name, SIGMA, model.visits.sd_priors[:1])
    terms = tuple(sigma if term is model.visits else term for term in model.terms)
    rows = replace(rows, y=plain(rows.y[:, None])[:, 0], designs={n: plain(own) for n, own in rows.designs.items()})
    return replace(problem, model=replace(model, family=model.family.latent, terms=terms), rows=rows)


@dataclass(frozen=True)
class Guess:
    """Of the covariance. Like the Laplace approximation, it chooses coordinates and never a result."""

    term: Visits
    factor: Array
    patients: Array
    """At each visit."""

    @classmethod
    def of(cls, problem: Problem, start: Guess | None = None) -> Guess:
        term, rows = problem.model.visits, problem.rows
        assert term
        found = list(patterns(rows.persons, rows.known["visit"]))
        factor = start.factor if start else problem.unit * np.eye(len(term.levels))
        for _ in range(1 if start else ROUNDS):
            if not (fitted := approximate(decorrelated(problem, factor))):
                break
            left = rows.y - problem.values(fitted.coefficients, np.empty(0), fitted.effects).eta
            products = [(seen, places.shape[1], left[places] @ left[places].T) for seen, places in found]
            factor = _by_em(products, factor) if term.written.is_unstructured else _by_search(products, term)
        return cls(term, factor, np.bincount(rows.known["visit"], minlength=len(factor)))

    @property
    def log_sds(self) -> tuple[Array, Array]:
        """The centres and scales of the first positive parameters."""
        if self.term.written.is_unstructured:
            return np.zeros(len(self.factor)), (2 * self.patients + 4) ** -0.5
        return np.log(self.factor[0, :1]), (2 * self.patients.max(keepdims=True) + 4) ** -0.5

    @property
    def correlations(self) -> tuple[Array, Array]:
        """Those of the free parameters that stan/visits.stan makes them from."""
        if self.term.written.is_unstructured:
            scales = np.repeat((self.patients + 2) ** -0.5, np.arange(len(self.factor)))
            return 0 * scales, scales
        lowest = self.term.lowest_correlation
        share = (self.factor[1, 0] / self.factor[0, 0] - lowest) / (1 - lowest)
        return logit([share]), 2 * (self.patients.max(keepdims=True) + 2) ** -0.5

    def draw(self, rng: np.random.Generator) -> Array:
        """A factor from the normal approximation."""
        logs, free = (rng.normal(*pair) for pair in (self.log_sds, self.correlations))
        if self.term.written.is_unstructured:
            near_identity = np.diag(np.exp(logs))
            near_identity[np.tril_indices(len(logs), -1)] = free
            return self.factor @ near_identity
        lowest = self.term.lowest_correlation
        return np.exp(logs[0]) * self.term.correlation_factors(lowest + (1 - lowest) * expit(free))[0]

    def coordinates(self, of_decorrelated: Coordinates) -> Coordinates:
        """With the visits' sds in place of its sigma."""
        own, (centres, scales) = of_decorrelated, self.log_sds
        return replace(
            own,
            log_centre=np.append(centres, own.log_centre[1:]),
            log_scale=np.append(scales, own.log_scale[1:]),
            log_weight_per_log=np.append(0 * scales, own.log_weight_per_log[1:]),
            variance_per_sd=np.pad(own.variance_per_sd[:, 1:], ((0, 0), (len(scales), 0))),
        )


def _by_em(products: _Products, factor: Array) -> Array:
    """One further patient, who has only each visit's own noise, keeps it away from a singular matrix."""
    covariance = factor @ factor.T
    for _ in range(EM_STEPS):
        total = np.diag(1 / np.diag(np.linalg.inv(covariance)) + 1e-9 * np.diag(covariance))
        for seen, count, product in products:
            slopes = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
            total += slopes @ product @ slopes.T + count * (covariance - slopes @ covariance[seen])
        covariance = (total + total.T) / 2 / (1 + sum(count for _, count, _ in products))
    return np.linalg.cholesky(covariance)


def _by_search(products: _Products, term: Visits) -> Array:
    rows = sum(len(seen) * count for seen, count, _ in products)

    def fit(correlation: float) -> tuple[float, Array]:
        factor = term.correlation_factors(np.array([correlation]))[0]
        parts = [(factor[seen] @ factor[seen].T, count, product) for seen, count, product in products]
        variance = sum(np.trace(np.linalg.solve(own, product)) for own, _, product in parts) / rows
        deviance = rows * np.log(variance) + sum(count * np.linalg.slogdet(own)[1] for own, count, _ in parts)
        return deviance, np.sqrt(variance) * factor

    return fit(minimize_scalar(lambda own: fit(own)[0], bounds=(0.99 * term.lowest_correlation, 0.9999)).x)[1]


def by_pattern(problem: Problem, guess: Guess, compresses: bool) -> tuple[Problem, dict[str, Any]]:
    """Its rows in the order of stan/visits.stan, and what that declares of them."""
    rows, term, count = problem.rows, guess.term, len(guess.factor)
    found = list(patterns(rows.persons, rows.known["visit"]))
    if compresses:
        name = problem.model.coefficients[0].name
        table = np.column_stack([rows.designs[name], rows.y])
        parts = [_fewer_patients(table[places.T]) for _, places in found]
        table = np.vstack([part.reshape(-1, table.shape[1]) for part in parts])
        rows, kept = replace(Rows.of_outcome(table[:, -1]), designs={name: table[:, :-1]}), list(map(len, parts))
    else:
        rows, kept = rows[np.concatenate([own.T.ravel() for _, own in found])], [own.shape[1] for _, own in found]
    data = {
        "V": count,
        "form": FORMS.index(term.written.covariance) + 1,
        "visits_eta": term.lkj_eta,
        "wishart_df": term.wishart_df,
        "lowest_correlation": term.lowest_correlation,
        "G": len(found),
        "seen": [len(seen) for seen, _ in found],
        "visit": [np.pad(seen + 1, (0, count - len(seen))) for seen, _ in found],
        "patients": [places.shape[1] for _, places in found],
        "kept": kept,
        "guess": guess.factor,
    }
    data["w_centre"], data["w_scale"] = guess.correlations
    return replace(problem, rows=rows, offset=np.zeros(len(rows))), data


def _fewer_patients(table: Array) -> Array:
    """Patients × visits × columns. The likelihood sees only cross-products over patients, which a rotation keeps."""
    flat = table.reshape(len(table), -1)
    lengths = np.linalg.norm(flat, axis=0)
    directions, sizes, _ = np.linalg.svd(flat / np.where(lengths > 0, lengths, 1), full_matrices=False)
    return (directions[:, sizes >= 1e-12 * sizes[0]].T @ flat).reshape(-1, *table.shape[1:])


def with_independent_rows(problem: Problem) -> Problem:
    return decorrelated(problem, Guess.of(problem).factor) if problem.model.visits else problem
