"""Predictions of rows with gaps. The values that the fit was given would flatter them, for they were imputed with the
help of the very outcome that is predicted. So these are averaged over values that were imputed without it."""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.model import Model
from eightstep.model.predictive import Predictive
from eightstep.model.rows import Draws, Rows
from eightstep.runtime.blocks import in_blocks

MOST_DRAWS = 1000


@dataclass(frozen=True)
class OverGaps:
    """`copies` has the rows under one version after another."""

    copies: Predictive
    versions: int
    sharing: Array | None
    """Rows with the same number are predicted together, and each gets an equal part of their log-density."""

    def _split(self, values: Array) -> Array:
        return values.reshape(self.versions, -1, values.shape[-1])

    def log_density(self) -> Array:
        logs = self._split(self.copies.log_density())
        if self.sharing is None:
            return _log_mean_exp(logs)
        _, sets, sizes = np.unique(self.sharing, return_inverse=True, return_counts=True)
        sums = np.add.reduceat(logs[:, np.argsort(sets, kind="stable")], sizes.cumsum() - sizes, axis=1)
        return (_log_mean_exp(sums) / sizes[:, None])[sets]

    def cdf_bounds(self) -> tuple[Array, Array]:
        low, high = (self._split(own).mean(axis=0) for own in self.copies.cdf_bounds())
        return low, high

    def mean(self) -> Array:
        return self._split(self.copies.mean()).mean(axis=0)


def _log_mean_exp(logs: Array) -> Array:
    peak = logs.max(axis=0).clip(-1e300)
    return np.log(np.exp(logs - peak).mean(axis=0).clip(1e-300)) + peak


@dataclass(frozen=True)
class Blind:
    places: Array
    """Of the rows with gaps, in order."""
    designs: dict[str, Array]
    """By term: versions × those rows × columns."""
    sharing: Array
    """For every row. Those with the same number share an imputed value, or are one patient's visits."""

    @property
    def versions(self) -> int:
        return len(next(iter(self.designs.values())))

    def has_gaps(self, rows: Rows) -> Array:
        return np.isin(rows.position, self.places)

    def copies(self, rows: Rows) -> Rows:
        copies, has_gaps = rows.copies(self.versions), self.has_gaps(rows)
        own = np.searchsorted(self.places, rows.position[has_gaps])
        for name, design in copies.designs.items():
            design[np.tile(has_gaps, self.versions)] = np.concatenate(self.designs[name][:, own])
        return copies

    def predictive(self, model: Model, rows: Rows, draws: Draws, sharing: Array | None = None) -> OverGaps:
        return OverGaps(model.predictive(self.copies(rows), draws), self.versions, sharing)


def honest(
    model: Model, rows: Rows, draws: Draws, blind: Blind | None, sharing: Array | None = None
) -> Predictive | OverGaps:
    return (
        blind.predictive(model, rows, draws, sharing)
        if blind and blind.has_gaps(rows).any()
        else model.predictive(rows, draws)
    )


def row_log_densities(model: Model, rows: Rows, draws: Draws, blind: Blind | None) -> Array:
    """Each row's own, as rows × draws."""
    found = model.predictive(rows, draws).log_density()
    if blind and len(own := np.flatnonzero(blind.has_gaps(rows))):

        def block(part: slice) -> Array:
            return blind.predictive(model, rows[own[part]], draws).log_density()

        found[own] = np.vstack(in_blocks(block, len(own), len(draws) * blind.versions))
    return found
