"""The data of the programs in stan/, and their output back as Draws."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.engine.group_blocks import as_sparse, prior_precision
from eightstep.engine.laplace import Approximation
from eightstep.model.distributions import POSITIVE
from eightstep.model.links import IDENTITY
from eightstep.model.rows import Draws


class Coordinates:
    """Stan's parameters are standard normal as far as the approximation holds."""

    def __init__(self, fitted: Approximation) -> None:
        self.fitted, self.problem, self.model = fitted, fitted.problem, fitted.model
        self.sds = _joined([np.sqrt(np.diag(covariance)) for covariance in fitted.covariances])
        self.root, self.shares = self._aligned_with_sds()
        self.is_integrated = bool(self.model.groups) and self.model.compressible
        self.sampled_effects = self.problem.group_slices[-1].start if self.is_integrated else len(fitted.effects)

    def _aligned_with_sds(self) -> tuple[Array, Array]:
        """Axes along which the coefficients' variance is due to the groups' sds or not, and each sd's share of it."""
        fitted = self.fitted
        explained = []
        for covariance, part in zip(fitted.covariances, self.problem.group_slices, strict=True):
            response = (fitted.effects_per_coefficient[part] @ fitted.root).reshape(len(covariance), -1, fitted.width)
            for column, slope in enumerate(np.tensordot(np.linalg.inv(covariance), response, 1)):
                explained.append(slope.T @ slope * covariance[column, column])
        if not explained:
            return fitted.root, np.empty((fitted.width, 0))
        axes = np.linalg.eigh(sum(explained))[1]
        shares = np.column_stack([np.maximum(np.diag(axes.T @ part @ axes), 0) for part in explained])
        return fitted.root @ axes, shares / np.maximum(1, shares.sum(axis=1, keepdims=True) / 0.999)

    @cached_property
    def data(self) -> dict[str, Any]:
        fitted, problem, rows, family = self.fitted, self.problem, self.problem.rows, self.model.family
        base = rows.offset + rows.design @ fitted.coefficients
        y, base = (rows.y - base, 0 * base) if family.link is IDENTITY else (rows.y, base)
        positive = [prior.distribution for prior in self.model.positive_priors]
        spread = rows.spread if self.model.spread else np.empty((0, 0))
        tally = np.column_stack(np.unique(y if family.discrete else y[:0], return_counts=True))
        return {
            "N": len(rows),
            "N_compressed_away": problem.compressed_away,
            "K": fitted.width,
            "M": len(fitted.spread),
            "X": rows.design @ self.root,
            "y": y,
            "prior_map": problem.prior_map @ linalg.block_diag(self.root, fitted.spread_root),
            "prior_shift": problem.prior_map @ _joined([fitted.coefficients, fitted.spread]) + problem.prior_shift,
            "prior_df": problem.prior_df,
            "P": len(positive),
            "positive_lower": [prior.lower for prior in positive],
            "log_centre": _joined([fitted.log_auxiliary, np.log(self.sds)]),
            "log_scale": _joined([fitted.auxiliary_scale, *map(self._log_sd_scales, range(len(fitted.covariances)))]),
            "positive_kind": [POSITIVE.index(prior.kind) + 1 for prior in positive],
            "positive_arguments": np.array([(*prior.arguments, 0, 0)[:3] for prior in positive]),
            "family": family.stan_code,
            "A": len(family.parameters),
            "has_sigma": int("sigma" in family.parameters),
            "counts": (y * family.discrete).astype(int),
            "trials": rows.trials,
            "D": len(tally),
            "tally": tally,
            "base": base,
            "W": spread @ fitted.spread_root,
            "spread_base": spread @ fitted.spread,
        } | self._group_data(y)

    def _log_sd_scales(self, term: int) -> Array:
        learned = 1 - np.einsum("gii->gi", self.fitted.conditionals.variances[term]) / np.diag(
            self.fitted.covariances[term]
        )
        middles = np.array([prior.distribution.quantile([0.16, 0.84]) for prior in self.model.groups[term].sd_priors])
        from_prior = np.maximum(2, (2 / np.log(middles[:, 1] / middles[:, 0])) ** 2)
        return 1 / np.sqrt(from_prior + 2 * (learned**2).sum(axis=0))

    def _group_data(self, y: Array) -> dict[str, Any]:
        fitted, groups = self.fitted, self.model.groups
        information, coupling, triangular = [], sparse.csr_array((0, 0)), sparse.csr_array((0, 0))
        if groups:
            information, coupling = fitted.conditionals.information, fitted.conditionals.coupling
            own = sparse.block_diag([as_sparse(blocks) for blocks in information])
            triangular = own + prior_precision(fitted.covariances, self.problem.group_slices) + coupling
        correlated = [term for term, group in enumerate(groups) if group.correlation_prior]
        centres = [_partial_correlations(fitted.covariances[term]) for term in correlated]
        scales = [
            np.full(len(centre), min(0.5, 2 * self._log_sd_scales(term).max()))
            for term, centre in zip(correlated, centres, strict=True)
        ]
        sampled, matrix = self.sampled_effects, self.problem.group_matrix
        pull, pull_per_u = triangular @ fitted.effects, triangular @ fitted.effects_per_coefficient @ self.root
        if self.is_integrated:  # The same, but exact however near the search came to the mode.
            weighted = matrix[:, sampled:].T * np.exp(-2 * fitted.log_auxiliary[0])
            pull[sampled:], pull_per_u[sampled:] = weighted @ y, weighted @ self.problem.rows.design @ self.root
        lower_triangles = _joined([blocks[:, *np.tril_indices(blocks.shape[1])].T.ravel() for blocks in information])
        return {
            "T": len(groups),
            "J": [len(group.levels) for group in groups],
            "Q": [group.size for group in groups],
            "lkj_eta": [
                group.correlation_prior.distribution.arguments[0] if group.correlation_prior else 0 for group in groups
            ],
            "B": len(fitted.effects),
            "S": sampled,
            "C": len(_joined(centres)),
            "F": sum(group.size**2 for group in groups),
            "correlation_centre": _joined(centres),
            "correlation_scale": _joined(scales),
            "H_size": len(lower_triangles),
            "H": lower_triangles,
            "pull": pull,
            "pull_per_u": pull_per_u,
            "own_share": 1 - self.shares.sum(axis=1),
            "variance_per_sd": self.shares / self.sds**2,
            **_compressed_rows("Z", matrix[:, :sampled]),
            **_compressed_rows("E", coupling),
        }

    def draws(self, output: Mapping[str, Array]) -> Draws:
        """`output` has each Stan variable as values × draws."""
        fitted, count = self.fitted, output["u"].shape[1]
        factors, effects, start = [], [], 0
        for group, part in zip(self.model.groups, self.problem.group_slices, strict=True):
            factors.append(output["factors"][start : start + group.size**2].reshape(group.size, group.size, count))
            effects.append(np.ascontiguousarray(output["b"][part].reshape(group.size, -1, count).swapaxes(0, 1)))
            start += group.size**2
        return Draws(
            coefficients=(self.problem.origin + fitted.coefficients)[:, None] + self.root @ output["u"],
            spread=fitted.spread[:, None] + fitted.spread_root @ output.get("w", np.empty((0, count))),
            auxiliary={
                name: output["positive"][place].copy() for place, name in enumerate(self.model.family.parameters)
            },
            group_factors=factors,
            group_effects=effects,
        )


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([np.empty(0), *parts])


def _compressed_rows(name: str, matrix: sparse.csr_array) -> dict[str, Any]:
    matrix = matrix.sorted_indices()
    arrays = {"size": matrix.nnz, "values": matrix.data, "columns": matrix.indices + 1, "starts": matrix.indptr + 1}
    return {f"{name}_{part}": values for part, values in arrays.items()}


def _partial_correlations(covariance: Array) -> Array:
    """Stan's unconstrained form of a correlation matrix."""
    sds = np.sqrt(np.diag(covariance))
    factor = np.linalg.cholesky(covariance / np.outer(sds, sds))
    left = np.sqrt(1 - np.cumsum(factor**2, axis=1).clip(max=1) + factor**2)
    below = np.tril_indices(len(sds), -1)
    return np.arctanh(factor[below] / left[below])
