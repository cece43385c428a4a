"""Numbers that stand for a missing value: they have a code's digits, and lie apart from the column's other values."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.names import COUNT, has_word

_LONG = re.compile(r"-?(?:9{2,}[5-9]|([5-8])\1{2,}|9{2,}\.9+|9{3,}\.\d+)|-(?:9[5-9]|88|77|66|9\.9+|1{3,})")
_SHORT = re.compile(r"9[6-9]|88|77|66|9\.99+|88\.8+|-[1-9]|[7-9]|0")
_FEWEST_OTHERS = 8
_QUIET, _SUSPECT, _CERTAIN = range(3)


@dataclass(frozen=True)
class Code:
    value: float
    is_certain: bool

    def __str__(self) -> str:
        return _written(self.value)


def _written(value: float) -> str:
    return f"{value:z.7g}" if abs(value) < 1e6 else f"{value:.15g}"


def _is_long(value: float) -> bool:
    return bool(_LONG.fullmatch(_written(value)))


def _has_digits_of_code(value: float) -> bool:
    return _is_long(value) or bool(_SHORT.fullmatch(_written(value)))


def likely_codes(values: pd.Series) -> list[Code]:
    """`values` are numbers. Codes are peeled off both ends, since one can hide another."""
    distinct, sizes = np.unique(values.dropna().to_numpy(), return_counts=True)
    counts = pd.Series(sizes, distinct)
    name = str(values.name)
    is_unsigned = has_word(name, COUNT) and not has_word(name, r"change|diff\w*|delta|net|gain|c|cent\w*|z|log")
    found: list[Code] = []
    while codes := _at_end(counts, 1, is_unsigned) or _at_end(counts, -1, is_unsigned) or _heaped(counts):
        found += codes
        counts = counts.drop([code.value for code in codes])
    return sorted(found, key=lambda code: code.value)


def _at_end(counts: pd.Series, side: int, is_unsigned: bool) -> list[Code]:
    """The values at the top (1) or the bottom (-1) that stand apart together."""
    values, sizes = counts.index.to_numpy(float)[::side], counts.to_numpy()[::side]
    first = next((place for place, value in enumerate(values[:6]) if not _is_long(value)), 0)
    most = next((place for place, value in enumerate(values[:-10:-1]) if not _has_digits_of_code(value)), 8)
    best, codes = _QUIET, []
    for cut in range(len(values) - 1, max(len(values) - most, first + 1) - 1, -1):
        if sizes[first:cut].sum() < _FEWEST_OTHERS or (side < 0) != (values[cut] <= 0):
            break
        others = _Others(side * values[first:cut], sizes[first:cut], is_unsigned)
        grade = others.grade(values[cut:], int(sizes[cut:].sum()))
        if grade > best:
            best, codes = grade, [Code(float(value), grade == _CERTAIN) for value in values[cut:]]
    return codes


@dataclass(frozen=True)
class _Others:
    """A column's distinct values without the suspects, signed so that the suspects lie above them."""

    values: Array
    sizes: Array
    is_unsigned: bool
    """Its name is that of something that cannot be negative."""

    def grade(self, suspects: Array, rows: int) -> int:
        nearest, edge, span = abs(suspects[0]), self.values[-1], np.ptp(self.values)
        if len(self.values) == 1:
            return _SUSPECT * _is_long(suspects[0])
        step, share = np.diff(self.values).min(), rows / (rows + self.sizes.sum())
        gap, reach = nearest - edge, self._reach(nearest, step)
        is_piled = rows >= 3 * len(suspects) * self.sizes[-3:].mean() and gap > 1.5 * step
        if suspects[0] == 0:
            return _SUSPECT * (len(self.values) >= 20 and share < 0.1 and reach >= 5 and -edge > span / 4)
        if suspects[0] < 0 and edge <= 0:
            return self._grade_negative(suspects, rows, reach, is_piled)
        if nearest < 10 and suspects[0] > 0:
            return self._grade_digit(suspects, rows, share)
        is_far, has_nines = gap > span and reach >= 6, any("99" in _written(value) for value in suspects)
        if _is_long(suspects[0]):
            if (is_far and (has_nines or rows > 1)) or (is_piled and reach >= 3 and has_nines):
                return _CERTAIN
            return _SUSPECT * (reach >= 5 or is_piled or (gap > span and has_nines))
        if suspects[0] < 0:
            return _SUSPECT * (is_piled and reach >= 3)
        if is_far and (has_nines or rows > 2):
            return _CERTAIN
        is_apart = reach >= 6 and gap > span / 5 and (has_nines or rows > 1 or is_far)
        return _SUSPECT * (is_apart or (gap > span and has_nines) or (is_piled and (has_nines or reach >= 3)))

    def _reach(self, suspect: float, step: float) -> float:
        """The gap in lengths of the others' tail, on a log scale so that a skewed column may have stragglers."""
        rows = int(self.sizes.sum())
        places = np.searchsorted(self.sizes.cumsum(), [rows / 2, rows - max(5, min(rows // 20, 50))])
        middle, start = self.values[places]
        origin = middle - 2 * max(middle - self.values[0], start - middle, step)
        logs = np.log(self.values[places[1] :] - origin)
        tail = np.average(logs - logs[0], weights=self.sizes[places[1] :])
        spacing = np.diff(self.values[-4:]).mean() / (self.values[-1] - origin)
        return float((np.log(suspect - origin) - logs[-1]) / max(tail, spacing / 2))

    def _grade_negative(self, suspects: Array, rows: int, reach: float, is_piled: bool) -> int:
        """The suspects are the column's only values below 0."""
        lowest, highest = -self.values[-1], -self.values[0]
        if _is_long(suspects[0]):
            return _CERTAIN if reach >= 6 or rows > 1 else _SUSPECT
        if len(suspects) > 5 or rows > (total := self.sizes.sum()):
            return _QUIET
        if len(self.values) >= 10 and reach >= 6 and (rows > 2 or (lowest >= 10 and suspects[0] in (-1, -9))):
            return _CERTAIN
        if self.is_unsigned or is_piled:
            return _SUSPECT
        if lowest == 0 and -suspects[0] == self.values[-1] - self.values[-2]:
            # A signed scale passes smoothly through 0, and often ends as far below it as above.
            is_cliff = self.sizes[-1] >= max(self.sizes.max() / 2, 3 * rows) or (highest == 1 and rows < total / 7)
            return _SUSPECT * (is_cliff and (highest == 1 or highest > 1 - 2 * suspects[-1]))
        near_floor = self.sizes[-self.values <= lowest + (highest - lowest) / 10].sum()
        return _SUSPECT * (reach >= 4 or near_floor >= max(5, total / 12) or rows > 2 * len(suspects))

    def _grade_digit(self, suspects: Array, rows: int, share: float) -> int:
        """7, 8 or 9 beyond a short scale, which ends abruptly where a count would thin out."""
        is_scale = self.values[0] in (0, 1) and (np.diff(self.values) == 1).all()
        is_abrupt = self.sizes[-1] >= max(5, self.sizes[-2] / 20 if len(self.values) == 2 else self.sizes.max() / 5)
        if not (is_scale and suspects[0] - self.values[-1] >= 2 and share < 0.5):
            return _QUIET
        is_near = suspects[0] - self.values[-1] == 2
        if not is_abrupt or (is_near and rows < 3 * len(suspects)):
            return _SUSPECT * (suspects[-1] == 9 and self.values[-1] <= 2)
        if suspects[-1] != 9:
            return _SUSPECT * (suspects[0] - self.values[-1] >= 4 and share < 0.15)
        return _CERTAIN if len(self.values) == 2 and share < 0.25 else _SUSPECT


def _heaped(counts: pd.Series) -> list[Code]:
    """99 or 999 among real values, in far more rows than its neighbours."""
    for value in (value for value in (-999.0, -99.0, 99.0, 999.0, 9999.0) if value in counts.index):
        place = counts.index.get_loc(value)
        near = counts.iloc[max(0, place - 10) : place + 11].drop(value)
        like_prices = counts[counts.index % 10 == 9].drop(value, errors="ignore").sum() > counts.sum() / 4
        if len(near) >= 10 and counts[value] >= max(6, 4 * near.max()) and not like_prices:
            return [Code(value, False)]
    return []
