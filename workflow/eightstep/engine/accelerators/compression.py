"""Fewer rows with the same likelihood.

With one sigma, a normal likelihood sees the rows only through their number and |y - Xβ - Zb|². Rotating the rows of
[Z X y] keeps that length for every β and b. So they are rotated until most are all zeros, and those are only counted.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.engine.problem import Problem, spans
from eightstep.errors import UserError
from eightstep.model.model import Model
from eightstep.model.rows import Rows


def applies(model: Model) -> bool:
    return model.family.is_normal and len(model.coefficients) == 1


def compress(problem: Problem) -> Problem:
    rows, groups = problem.rows, problem.model.groups
    names = [term.name for term in (*groups, *problem.model.smooths, *problem.model.coefficients)]
    table = np.column_stack([*(rows.designs[name] for name in names), rows.y])
    varying = sum(group.size for group in groups)
    members = np.array([rows.members[group.name] for group in groups], int).reshape(-1, len(rows)).T
    kept, kept_members = _rotate_within_cells(table, varying, members)
    # What is left depends on no group. It shrinks to the R factor of [X y], whose last entry is the least squares.
    triangle = np.pad(np.linalg.qr(table[:, varying:], mode="r"), ((0, 0), (varying, 0)))
    table = np.vstack([*kept, triangle])
    if len(table) >= len(rows):
        return problem
    if not problem.model.smooths and abs(triangle[-1, -1]) <= 1e-13 * np.linalg.norm(rows.y):
        raise UserError(
            "the predictors give the outcome exactly, which leaves nothing to estimate. Is one of them derived from it?"
        )
    members = np.vstack([*kept_members, np.zeros((len(triangle), len(groups)), int)])
    columns = spans([rows.designs[name].shape[1] for name in names])
    fewer = replace(
        Rows.of_outcome(table[:, -1]),
        designs={name: table[:, span] for name, span in zip(names, columns, strict=True)},
        members={group.name: own for group, own in zip(groups, members.T, strict=True)},
    )
    return replace(problem, rows=fewer, offset=np.zeros(len(table)), compressed_away=len(rows) - len(table))


def _rotate_within_cells(table: Array, varying: int, members: Array) -> tuple[list[Array], list[Array]]:
    """Gram-Schmidt on the first columns, in all cells at once. A cell is the rows that share all their groups.

    Each column's direction in a cell becomes one new row, and is projected out of the table, which is written over.
    Returns the new rows, and their groups.
    """
    if not varying:
        return [], []
    cells, cell_of = np.unique(members, axis=0, return_inverse=True)
    sum_by_cell = sparse.csr_array((np.ones(len(table)), (cell_of, np.arange(len(table)))))
    first_lengths = np.sqrt(sum_by_cell @ table[:, :varying] ** 2)
    new_rows, new_members = [], []
    for column in range(varying):
        length = np.sqrt(sum_by_cell @ table[:, column] ** 2)
        present = length > 1e-12 * first_lengths[:, column]  # Or it only repeats earlier columns in that cell.
        direction = table[:, [column]] * np.divide(1, length, out=np.zeros(len(length)), where=present)[cell_of, None]
        rotated = sum_by_cell @ (direction * table)
        table -= direction * rotated[cell_of]
        table[:, column] = 0
        new_rows.append(rotated[present])
        new_members.append(cells[present])
    return new_rows, new_members
