"""The covariance of a patient's residuals over visits."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from eightstep.arrays import Array
from eightstep.config import Repeated
from eightstep.data.categories import as_labels
from eightstep.data.visits import is_fixed_within, ordered_visits
from eightstep.errors import UserError
from eightstep.limits import MAX_VISITS
from eightstep.model.correlated import FACTOR
from eightstep.model.design import level_numbers
from eightstep.model.family import SIGMA
from eightstep.model.priors import Prior, PriorChooser
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import PriorDraw, Term

FEWEST_AT_VISIT = 3
"""For an sd of its own."""


@dataclass(frozen=True)
class Visits(Term):
    """Its priors are those of the sds, then that which each pair of visits has for its correlation.

    Unstructured correlations are jointly those of an inverse Wishart matrix. An LKJ prior on the whole would pull many
    strong ones towards 0, and the sds down with them, until intervals were a fifth too narrow.
    """

    written: Repeated
    levels: list[Any]
    aliases: dict[str, list[Any]]
    """The visit's column, and any predictor that only renames it, each with its value at every visit."""

    @classmethod
    def learn(cls, written: Repeated, frame: pd.DataFrame, predictors: list[str], chooser: PriorChooser) -> Visits:
        levels = ordered_visits(frame[written.visit], chooser.blueprint.visit_order)
        _check(written, frame, len(levels))
        names = [f"{SIGMA.name}[{label}]" for label in as_labels(pd.Series(levels))]
        sds = [chooser.constant(SIGMA, name) for name in (names if written.is_unstructured else [SIGMA.name])]
        applies = "to each pair of visits; jointly as in an inverse Wishart matrix" * written.is_unstructured
        correlation = replace(chooser.correlation(written.visit), applies=applies)
        aliases = {written.visit: levels}
        for name in sorted(chooser.blueprint.lineage.ancestors(*predictors) - {written.visit}):
            if frame[name].nunique() == len(levels) and is_fixed_within(frame[name], frame[written.visit]):
                aliases[name] = list(frame[name].groupby(frame[written.visit], observed=True).first().loc[levels])
        return cls(FACTOR, SIGMA, [*sds, correlation], written, levels, aliases)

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
    def wishart_df(self) -> float:
        """That at which each correlation has this prior."""
        return len(self.levels) - 1 + 2 * self.lkj_eta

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
        return np.maximum(0.0, 1.0 - np.abs(self._places(frame)[:, None] - np.arange(len(self.levels))))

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
        """The last is what eta - 1 multiplies in the log prior. For two visits, that is their log determinant."""
        size = len(self.levels) if self.written.is_unstructured else 2
        factor = np.moveaxis(draws[self.name][:size, :size], -1, 0)
        precisions = np.sum(np.linalg.inv(factor) ** 2, axis=1)
        return [*self.sds(draws), -np.log(np.einsum("sii->si", factor) ** 2 * precisions).sum(axis=1)]

    def correlation_factors(self, correlation: Array) -> Array:
        """Draws × visits × visits, where one correlation gives them all."""
        lags = np.abs(np.subtract(*np.indices((len(self.levels),) * 2)))
        powers = lags if self.written.covariance == "ar1" else np.minimum(lags, 1)
        return np.linalg.cholesky(correlation[:, None, None] ** powers)

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        if self.written.is_unstructured:
            size = len(self.levels)
            factors = np.linalg.cholesky(
                stats.invwishart.rvs(self.wishart_df, np.eye(size), count, rng).reshape(-1, size, size)
            )
            factors /= np.linalg.norm(factors, axis=2, keepdims=True)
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
