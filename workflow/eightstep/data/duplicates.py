"""Rows that were copied wholesale, as opposed to rows that are equal by chance."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.identifiers import is_row_number

FEWEST_COPIES = 5
LEAST_COPIED_SHARE = 0.05
_TIMES_CHANCE = 4
_MOST_WEIGHED_COLUMNS = 20


@dataclass(frozen=True)
class Copies:
    originals: pd.Series
    """For each row that equals an earlier one, that row."""
    in_every_column: bool
    """Row numbers aside; otherwise in the columns that are used."""


def wholesale_copies(cells: pd.DataFrame, used: Collection[str], outcome: Collection[str]) -> Copies | None:
    """A join can copy a case beside new values, so the used columns suffice where the `outcome` is seldom tied."""
    is_used = cells.columns.isin(list(used))
    keys, found = np.zeros(len(cells), np.uint64), None
    columns: list[Array] = []
    for count, place in enumerate(np.argsort(~is_used, kind="stable"), 1):
        if is_used[place] or not is_row_number(cells.iloc[:, place]):
            codes = pd.factorize(cells.iloc[:, place])[0]
            keys += _scrambled(codes, len(columns) if count <= _MOST_WEIGHED_COLUMNS else count)
            columns += [codes] * (count <= _MOST_WEIGHED_COLUMNS)
        if count >= is_used.sum() and (count - is_used.sum()) % 5 == 0:
            if len(keys) - len(pd.unique(keys)) < max(FEWEST_COPIES, LEAST_COPIED_SHARE * len(keys) / 2):
                return found
            if count == is_used.sum() and _is_seldom_tied(cells[list(outcome)]) and _beyond_chance(keys, columns):
                found = Copies(_originals(keys, cells.index), False)
    return Copies(_originals(keys, cells.index), True) if _beyond_chance(keys, columns) else found


def _scrambled(codes: Array, column: int) -> Array:
    """Their sum over the columns is a row's key, from which a column can be taken out again."""
    return np.random.default_rng(column).integers(0, 2**64, codes.max() + 1, np.uint64)[codes]


def _is_seldom_tied(outcome: pd.DataFrame) -> bool:
    return bool((outcome.head(5000).value_counts(normalize=True) ** 2).sum() < 0.06)


def _originals(keys: Array, rows: pd.Index) -> pd.Series:
    first = rows.to_series().groupby(keys).transform("first")
    return first[first != rows]


def _beyond_chance(keys: Array, columns: list[Array]) -> bool:
    kinds = pd.factorize(keys)[0]
    sizes, first = np.bincount(kinds), np.unique(kinds, return_index=True)[1]
    if (len(sizes) >= 15 and np.gcd.reduce(sizes) > 1) or _is_pasted(kinds):
        return True
    independent, near_misses = np.full(len(first), float(len(first))), 0.0
    for column, codes in enumerate(columns):
        shares = np.bincount(codes[first])[codes[first]] / len(first)
        independent *= shares
        # Columns that go together make ties likelier, and show it in rows that are equal but for one cell.
        alike = pd.factorize(keys[first] - _scrambled(codes, column)[first])[0]
        near_misses = max(near_misses, float(((np.bincount(alike)[alike] - 1) * shares).mean()) / 2)
    is_rare = independent < 0.25
    by_chance = np.maximum(independent[is_rare] / 2, near_misses).sum()
    least = max(FEWEST_COPIES, LEAST_COPIED_SHARE * len(first), _TIMES_CHANCE * by_chance + 3 * by_chance**0.5)
    return bool((sizes[is_rare] > 1).sum() >= least)


def _is_pasted(kinds: Array) -> bool:
    """One block of rows several times over, which is too irregular to be a design."""
    for times in (times for times in range(2, 11) if len(kinds) % times == 0):
        blocks = kinds.reshape(times, -1)
        steps = np.diff(blocks[0])
        if (blocks == blocks[0]).all() and np.count_nonzero(steps) >= 20 and len(np.unique(steps)) > 2:
            return True
    return False
