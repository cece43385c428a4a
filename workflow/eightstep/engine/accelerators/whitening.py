"""From a normal approximation to coordinates in which the posterior is near a standard normal."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.engine.accelerators.group_blocks import as_sparse, prior_precision
from eightstep.engine.accelerators.laplace import Approximation
from eightstep.engine.coordinates import Coordinates
from eightstep.model.family import MU


def whitened(fitted: Approximation) -> Coordinates:
    constants = replace(
        Coordinates.plain(fitted.problem),
        centre=fitted.coefficients,
        root=fitted.root,
        log_centre=fitted.log_constants,
        log_scale=fitted.constant_scales,
        is_near_normal=True,
    )
    return _with_groups(constants, fitted) if fitted.covariances else constants


def _with_groups(coordinates: Coordinates, fitted: Approximation) -> Coordinates:
    problem, conditionals, own = fitted.problem, fitted.conditionals, fitted.problem.blocks[MU]
    sds = np.concatenate([np.sqrt(np.diag(covariance)) for covariance in fitted.covariances])
    sd_scales = [_log_sd_scales(fitted, term) for term in range(len(fitted.covariances))]
    axes, shares = _axes_of_sds(fitted)
    root = linalg.block_diag(*(fitted.roots | {MU: fitted.roots[MU] @ axes}).values())
    variance_per_sd = coordinates.variance_per_sd.copy()
    variance_per_sd[own, -len(sds) :] = shares / sds**2

    r_centre, r_scale = [np.empty(0)], [np.empty(0)]
    for group, covariance, scales in zip(fitted.model.pooled, fitted.covariances, sd_scales, strict=True):
        if group.lkj_eta:
            r_centre.append(_unconstrained(covariance))
            r_scale.append(np.full(len(r_centre[-1]), min(0.5, 2 * scales.max())))

    # A term's mean is precision⁻¹ (pull - pull_per_b @ earlier effects). So the pull that makes it the mode is
    # (precision + pull_per_b) @ mode, and as u moves the mode, it moves the pull alike.
    information = sparse.block_diag([as_sparse(blocks) for blocks in conditionals.information])
    to_pull = information + prior_precision(fitted.covariances, problem.effect_spans) + conditionals.coupling
    return replace(
        coordinates,
        root=root,
        variance_per_sd=variance_per_sd,
        log_centre=np.append(coordinates.log_centre, np.log(sds)),
        log_scale=np.concatenate([coordinates.log_scale, *sd_scales]),
        r_centre=np.concatenate(r_centre),
        r_scale=np.concatenate(r_scale),
        information=conditionals.information,
        pull=to_pull @ fitted.effects,
        pull_per_u=to_pull @ fitted.effects_per_coefficient @ root[own],
        pull_per_b=conditionals.coupling,
        # Rows tell the less about mu, the larger their scale: by its square.
        log_weight_per_log=np.append([-2.0 * term.parameter.is_scale for term in fitted.model.constants], 0 * sds),
    )


def _axes_of_sds(fitted: Approximation) -> tuple[Array, Array]:
    """A rotation of mu's whitened coefficients, and each group sd's share of the variance along each new axis.

    Moving u by 1 drags the effects' mode by `response`, against their prior. The more of u's unit precision comes
    from that resistance, the more its variance follows the sd. The rotation parts such axes from the others.
    """
    root, explained = fitted.roots[MU], []
    for covariance, span in zip(fitted.covariances, fitted.problem.effect_spans, strict=True):
        response = (fitted.effects_per_coefficient[span] @ root).reshape(len(covariance), -1, len(root))
        for column, resistance in enumerate(np.tensordot(np.linalg.inv(covariance), response, 1)):
            explained.append(resistance.T @ resistance * covariance[column, column])
    axes = np.linalg.eigh(sum(explained))[1]
    shares = np.column_stack([np.maximum(np.diag(axes.T @ part @ axes), 0) for part in explained])
    return axes, shares / np.maximum(1, shares.sum(axis=1, keepdims=True) / 0.999)


def _log_sd_scales(fitted: Approximation, term: int) -> Array:
    """Posterior sds of a term's log sds. A group whose effect is known adds 2 to their precision; others add less."""
    known = 1 - np.einsum("gii->gi", fitted.conditionals.variances[term]) / np.diag(fitted.covariances[term])
    middles = np.array([prior.distribution.quantile([0.16, 0.84]) for prior in fitted.model.pooled[term].sd_priors])
    from_prior = np.maximum(2, (2 / np.log(middles[:, 1] / middles[:, 0])) ** 2)
    return 1 / np.sqrt(from_prior + 2 * (known**2).sum(axis=0))


def _unconstrained(covariance: Array) -> Array:
    """The inverse of correlation_factor in stan/shared/functions.stan."""
    sds = np.sqrt(np.diag(covariance))
    factor = np.linalg.cholesky(covariance / np.outer(sds, sds))
    left = np.sqrt(1 - np.cumsum(factor**2, axis=1).clip(max=1) + factor**2)
    below = np.tril_indices(len(sds), -1)
    return np.arctanh(factor[below] / left[below])
