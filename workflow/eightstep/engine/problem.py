"""A model and its rows in the form that the approximation and Stan both work on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.model.links import IDENTITY
from eightstep.model.regression import Regression
from eightstep.model.rows import Rows


@dataclass(frozen=True)
class Problem:
    """Coefficients count from `origin`, and `rows.y` is on the modelled scale, so that large values lose no digits."""

    model: Regression
    rows: Rows
    compressed_away: int
    origin: Array
    group_matrix: sparse.csr_array
    prior_map: Array
    prior_shift: Array
    prior_df: Array

    @classmethod
    def of(cls, model: Regression, given: Rows) -> "Problem":
        y = model.log_scale.forward(given.y) if model.log_scale else given.y
        origin = model.fixed.centring.constant * model.family.link.typical(y, given.offset, given.trials)
        origin = np.nan_to_num(origin, posinf=0, neginf=0)
        offset = given.offset + given.design @ origin
        rows = (
            replace(given, y=y - offset, offset=0 * y)
            if model.family.link is IDENTITY
            else replace(given, y=y, offset=offset)
        )
        if model.compressible:
            rows = _compressed(rows)
        priors = [prior for part in model.linear_parts for prior in part.priors]
        df, location, scale = np.array([prior.distribution.as_student for prior in priors]).T
        prior_map = linalg.block_diag(*(part.prior_targets for part in model.linear_parts)) / scale[:, None]
        shift = prior_map[:, : len(origin)] @ origin - location / scale
        return cls(model, rows, len(given) - len(rows), origin, _group_matrix(model, rows), prior_map, shift, df)

    @property
    def group_slices(self) -> list[slice]:
        ends = np.cumsum([0, *(len(group.levels) * group.size for group in self.model.groups)])
        return [slice(int(start), int(stop)) for start, stop in zip(ends, ends[1:], strict=False)]


def _group_matrix(model: Regression, rows: Rows) -> sparse.csr_array:
    """One column per group effect: term by term, and within a term column by column."""
    blocks = [sparse.csr_array((len(rows), 0))]
    for group, index, design in zip(model.groups, rows.group_index, rows.group_design, strict=True):
        shape = (len(rows), len(group.levels))
        blocks += [sparse.csr_array((values, (np.arange(len(rows)), index)), shape) for values in design.T]
    matrix = sparse.hstack(blocks, format="csr")
    matrix.eliminate_zeros()
    return matrix


def _compressed(rows: Rows) -> Rows:
    """Fewer rows with the same sum of squared residuals for every value of the parameters.

    Rows that share all their groups are rotated until one per varying column is left. The rest no longer
    depend on any group, and shrink to the R factor of [X y].
    """
    varying = sum(design.shape[1] for design in rows.group_design)
    table = np.column_stack([*rows.group_design, rows.design, rows.y])
    kept, indices = [], []
    if varying:
        cells, cell_of = np.unique(np.column_stack(rows.group_index), axis=0, return_inverse=True)
        members = sparse.csr_array((np.ones(len(rows)), (cell_of, np.arange(len(rows)))))
        sizes = np.sqrt(members @ table[:, :varying] ** 2)
        for column in range(varying):
            size = np.sqrt(members @ table[:, column] ** 2)
            present = size > 1e-12 * sizes[:, column]
            direction = table[:, [column]] * np.divide(1, size, out=np.zeros(len(size)), where=present)[cell_of, None]
            rotated = members @ (direction * table)
            table -= direction * rotated[cell_of]
            table[:, column] = 0
            kept.append(rotated[present])
            indices.append(cells[present])
    triangle = (
        np.linalg.qr(table, mode="r")
        if not varying
        else np.pad(np.linalg.qr(table[:, varying:], mode="r"), ((0, 0), (varying, 0)))
    )
    if len(rows) > sum(map(len, kept)) + len(triangle) and abs(triangle[-1, -1]) <= 1e-13 * np.linalg.norm(rows.y):
        raise UserError(
            "the predictors give the outcome exactly, which leaves nothing to estimate. Is one of them derived from it?"
        )
    table = np.vstack([*kept, triangle])
    if len(table) >= len(rows):
        return rows
    index = np.vstack([*indices, np.zeros((len(triangle), len(rows.group_index)), int)])
    *designs, rest = np.split(table, np.cumsum([design.shape[1] for design in rows.group_design], dtype=int), axis=1)
    return replace(Rows.of_outcome(rest[:, -1]), design=rest[:, :-1], group_index=list(index.T), group_design=designs)
