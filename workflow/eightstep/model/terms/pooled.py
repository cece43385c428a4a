"""Terms whose effects are normal about 0, with sds that the data estimate. The engine samples them all alike."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.model.distributions import draw_correlation_factors
from eightstep.model.priors import Prior
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.term import PriorDraw, Term


@dataclass(frozen=True)
class Pooled(Term):
    """Its draws are the effects, count × size × draws, and under `factor_name` their covariance's Cholesky factor."""

    @property
    @abstractmethod
    def count(self) -> int:
        """Of the sets of effects, such as groups."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Of one set."""

    @property
    @abstractmethod
    def effect_name(self) -> str:
        """With {} for an effect's number."""

    @abstractmethod
    def effect_matrix(self, rows: Rows) -> sparse.csr_array:
        """Rows × effects: column by column, and within a column set by set."""

    @property
    def sd_priors(self) -> list[Prior]:
        return self.priors[: self.size]

    @property
    def lkj_eta(self) -> float:
        """0 where the columns are uncorrelated."""
        return self.priors[-1].distribution.arguments[0] if len(self.priors) > self.size else 0.0

    @property
    def factor_name(self) -> str:
        return f"factor of {self.name}"

    def prior_subjects(self, draws: Draws) -> list[Array]:
        factor = draws[self.factor_name]
        sds = np.linalg.norm(factor, axis=1)
        log_determinant = 2 * np.log(np.einsum("iis->is", factor) / sds).sum(axis=0)
        return [*sds, log_determinant][: len(self.priors)]

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        correlations = np.broadcast_to(np.eye(self.size), (count, self.size, self.size))
        if self.lkj_eta:
            correlations = draw_correlation_factors(self.size, self.lkj_eta, count, rng)
        factor = np.moveaxis(correlations, 0, -1) * np.array([draw(prior) for prior in self.sd_priors])[:, None]
        standard = rng.standard_normal((self.count, self.size, count))
        return {self.name: np.einsum("ijs,gjs->gis", factor, standard), self.factor_name: factor}
