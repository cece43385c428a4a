"""The sparse algebra of group effects under a quadratic approximation of the likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eightstep.arrays import Array


def as_sparse(blocks: Array) -> sparse.csr_array:
    """One small matrix per group (groups × columns × columns), in the order of the effects."""
    count, size, _ = blocks.shape
    group, row, column = np.indices(blocks.shape).reshape(3, -1)
    return sparse.csr_array((blocks.ravel(), (row * count + group, column * count + group)), (count * size,) * 2)


def diagonal_blocks(matrix: sparse.csr_array, size: int) -> Array:
    """The inverse of `as_sparse`, for a term with so many columns. It drops the ties between groups."""
    count = matrix.shape[0] // size
    group, row, column = np.indices((count, size, size)).reshape(3, -1)
    return matrix[row * count + group, column * count + group].reshape(count, size, size)


def prior_precision(covariances: list[Array], slices: list[slice]) -> sparse.csr_array:
    blocks = [
        np.broadcast_to(np.linalg.inv(covariance), ((part.stop - part.start) // len(covariance), *covariance.shape))
        for covariance, part in zip(covariances, slices, strict=True)
    ]
    return sparse.block_diag([as_sparse(block) for block in blocks], format="csr")


@dataclass(frozen=True)
class Conditionals:
    """Each term's effects given the earlier terms', with the later terms' integrated out.

    From the last term to the first: a term's diagonal blocks are its information, its rows left of them are its
    coupling, and integrating it out takes coupling' variance coupling from the Hessian of those that remain.
    """

    information: list[Array]
    variances: list[Array]
    coupling: sparse.csr_array

    @classmethod
    def of(cls, hessian: sparse.csr_array, covariances: list[Array], slices: list[slice]) -> Conditionals:
        total = hessian.shape[0]
        information: list[Array] = []
        variances, couplings = [], []
        for covariance, part in reversed(list(zip(covariances, slices, strict=True))):
            blocks = diagonal_blocks(hessian[part, part], len(covariance))
            if information:  # Leaving out the ties between a later term's groups can overshoot.
                values, vectors = np.linalg.eigh(blocks)
                blocks = vectors * np.maximum(values, 0)[:, None, :] @ vectors.swapaxes(1, 2)
            information.append(blocks)
            variances.append(np.linalg.inv(blocks + np.linalg.inv(covariance)))
            coupling = hessian[part, : part.start]
            if part.start:
                hessian = hessian[: part.start, : part.start] - coupling.T @ as_sparse(variances[-1]) @ coupling
            coupling.resize((part.stop - part.start, total))
            couplings.append(coupling)
        return cls(information[::-1], variances[::-1], sparse.vstack(couplings[::-1], format="csr"))
