"""The sampler's coordinates. They decide how fast NUTS mixes, and never which posterior it draws from.

NUTS does best on a standard normal. So Stan samples u, v, r and z, and stan/shared/terms.stan maps those to the
model's parameters, adding the map's log Jacobian. Whatever the numbers below, the map is one to one:

    coefficients = centre + root @ (u * stretch)
    positive     = lower + exp(log_centre + log_scale * v)
    partial correlations = tanh(r_centre + r_scale * r)
    one group's effects  = precision⁻¹ @ (weight * pull) + cholesky(precision)'⁻¹ @ z

The last line is the group's posterior given all else, were the log-likelihood a parabola in its effects b:
weight * (pull'b - b'Hb / 2). Adding their normal prior gives precision = covariance⁻¹ + weight * H. With H = 0 and no
pull that is the usual non-centred form; with a large H it is as good as centred.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.engine.problem import Problem
from eightstep.model.family import MU


@dataclass(frozen=True)
class Coordinates:
    centre: Array
    root: Array
    """Block diagonal, by the problem's blocks."""
    variance_per_sd: Array
    """Coefficients × positive. An intercept is as uncertain as its groups are varied, so its axis has
    stretch² = own_share + variance_per_sd @ positive², which is 1 at the centre."""
    log_centre: Array
    log_scale: Array
    r_centre: Array
    r_scale: Array

    information: list[Array]
    """H, by term: groups × columns × columns."""
    pull: Array
    """On each effect, at u = 0 and with the earlier terms' effects at 0."""
    pull_per_u: Array
    pull_per_b: sparse.csr_array
    """Whatever u or an earlier term's effect explains no longer pulls, so these two are subtracted."""
    log_weight_per_log: Array
    """The weight is 1 at the centre, and a product of powers of the positive parameters, such as sigma⁻²."""

    is_near_normal: bool = False
    """Whether a short warm-up will do."""
    integrated: int = 0
    """How many effects, from the end, are not sampled. For those the parabola must be exact."""

    @classmethod
    def plain(cls, problem: Problem) -> Coordinates:
        """Only the outcome's units are taken out, and groups are non-centred."""
        groups, width, count = problem.model.pooled, len(problem.origin), problem.effect_count
        scales = np.ones(width)
        scales[problem.coefficient_spans[MU]] = problem.unit
        log_centre = np.concatenate([problem.first_log_constants, *map(np.log, problem.first_sds)])
        pairs = sum(group.size * (group.size - 1) // 2 for group in groups if group.lkj_eta)
        return cls(
            centre=np.zeros(width),
            root=np.diag(scales / 2),
            variance_per_sd=np.zeros((width, len(log_centre))),
            log_centre=log_centre,
            log_scale=np.full(len(log_centre), 0.5),
            r_centre=np.zeros(pairs),
            r_scale=np.full(pairs, 0.5),
            information=[np.zeros((group.count, group.size, group.size)) for group in groups],
            pull=np.zeros(count),
            pull_per_u=np.zeros((count, width)),
            pull_per_b=sparse.csr_array((count, count)),
            log_weight_per_log=np.zeros(len(log_centre)),
        )

    @property
    def own_share(self) -> Array:
        return 1 - self.variance_per_sd @ np.exp(2 * self.log_centre)

    @property
    def sampled(self) -> int:
        return len(self.pull) - self.integrated
