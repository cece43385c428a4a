"""The covariance of a patient's residuals over visits."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from eightstep.arrays import Array
from eightstep.config import Repeated
from eightstep.data.categories import as_labels
from eightstep.data.visits import ordered_visits
from eightstep.errors import UserError
from eightstep.limits import MAX_VISITS
from eightstep.model.correlated import FACTOR
from eightstep.model.design import level_numbers
from eightstep.model.distributions import draw_correlation_factors
from eightstep.model.family import SIGMA
from eightstep.model.priors import Prior, PriorChooser
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import PriorDraw, Term

FEWEST_AT_VISIT = 3
"""For an sd of its own."""


@dataclass(frozen=True)
class Visits(Term):
    """Its priors are those of the sds, then that of the correlations."""

    written: Repeated
    levels: list[Any]

    @classmethod
    def learn(cls, written: Repeated, frame: pd.DataFrame, chooser: PriorChooser) -> Visits:
        levels = ordered_visits(frame[written.visit], chooser.blueprint.visit_order)
        _check(written, frame, len(levels))
        names = [f"{SIGMA.name}[{label}]" for label in as_labels(pd.Series(levels))]
        sds = [chooser.constant(SIGMA, name) for name in (names if written.is_unstructured else [SIGMA.name])]
        return cls(FACTOR, SIGMA, [*sds, chooser.correlation(written.visit)], written, levels)

    @property
    def labels(self) -> list[str]:
        return list(as_labels(pd.Series(self.levels)))

    @property
    def sd_priors(self) -> list[Prior]:
        return self.priors[:-1]

    @property
    def lkj_eta(self) -> float:
        return self.priors[-1].distribution.arguments[0]

    @property
    def lowest_correlation(self) -> float:
        return -1 / (len(self.levels) - 1) if self.written.covariance == "exchangeable" else -1.0

    @property
    def columns(self) -> list[str]:
        return [self.written.visit] * self.written.is_unstructured

    def known(self, frame: pd.DataFrame) -> dict[str, Array]:
        """Whose each row is, and which visit."""
        return {"person": pd.factorize(frame[self.written.subject])[0], "visit": self._places(frame).astype(int)}

    def _places(self, frame: pd.DataFrame) -> Array:
        values = frame[self.written.visit]
        if isinstance(self.levels[0], str):
            return level_numbers(values, self.levels, self.written.visit)
        return np.interp(values, self.levels, np.arange(len(self.levels)))

    def matrix(self, frame: pd.DataFrame) -> Array:
        """Each row's share in each sd. A time between two visits has an sd between theirs."""
        if not self.written.is_unstructured:
            return np.ones((len(frame), 1))
        return np.maximum(0, 1 - np.abs(self._places(frame)[:, None] - np.arange(len(self.levels))))

    def sds(self, draws: Draws) -> Array:
        return np.linalg.norm(draws[self.name][: len(self.sd_priors)], axis=1)

    def value(self, rows: Rows, draws: Draws) -> Array:
        return rows.designs[self.name] @ self.sds(draws)

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        return np.log(self.value(rows, draws))

    @property
    def correlation_names(self) -> list[str]:
        pairs = [f"cor({first},{second}|{self.written.visit})" for first, second in combinations(self.labels, 2)]
        return pairs if self.written.is_unstructured else [self.priors[-1].parameter]

    def reported(self, draws: Draws) -> dict[str, Array]:
        unit = draws[self.name] / np.linalg.norm(draws[self.name], axis=1, keepdims=True)
        pairs = zip(self.correlation_names, combinations(unit, 2), strict=False)
        found = {prior.parameter: sd for prior, sd in zip(self.sd_priors, self.sds(draws), strict=True)}
        return found | {name: (first * second).sum(axis=0) for name, (first, second) in pairs}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        """A single correlation has the prior that it would have between two visits."""
        factor = draws[self.name][: None if self.written.is_unstructured else 2]
        shares = np.einsum("iis->is", factor[:, : len(factor)]) / np.linalg.norm(factor, axis=1)
        return [*self.sds(draws), 2 * np.log(shares).sum(axis=0)]

    def correlation_factors(self, correlation: Array) -> Array:
        """Draws × visits × visits, where one correlation gives them all."""
        lags = np.abs(np.subtract(*np.indices((len(self.levels),) * 2)))
        powers = lags if self.written.covariance == "ar1" else np.minimum(lags, 1)
        return np.linalg.cholesky(correlation[:, None, None] ** powers)

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        if self.written.is_unstructured:
            factors = draw_correlation_factors(len(self.levels), self.lkj_eta, count, rng)
        else:
            prior = stats.beta(self.lkj_eta, self.lkj_eta, -1, 2)
            factors = self.correlation_factors(prior.isf(rng.uniform(1e-9, prior.sf(self.lowest_correlation), count)))
        return {self.name: np.moveaxis(factors, 0, -1) * np.array([draw(prior) for prior in self.sd_priors])[:, None]}


def _check(written: Repeated, frame: pd.DataFrame, count: int) -> None:
    subject, visit = written.subject, written.visit
    if frame[subject].is_unique:
        raise UserError(f"no '{subject}' has an outcome at more than one '{visit}'")
    if count > MAX_VISITS:
        raise UserError(
            f"'{visit}' has {count:,} values, and the limit is {MAX_VISITS}. Give each visit's planned number or name. "
            f"For times of each patient's own, write (1 + {visit} | {subject}) in place of `repeated`."
        )
    sizes = frame[visit].value_counts()
    if written.is_unstructured and len(rare := sizes[sizes.between(1, FEWEST_AT_VISIT - 1)]):
        raise UserError(
            f"only {rare.iloc[-1]} had an outcome at {visit} = {as_labels(rare.index.to_series()).iloc[-1]}, too few "
            "for an sd of its own. Merge that visit with another, leave it out with data.where, or use covariance: ar1."
        )
