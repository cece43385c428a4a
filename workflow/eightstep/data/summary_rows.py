"""Rows of totals, means and the like, which would be fitted as cases.

A label alone proves little, since SD is a state and Max a name. The row's numbers must be that statistic of other rows,
or the label must stand where no case's could.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from eightstep.arrays import Array
from eightstep.data.grid import Grid
from eightstep.data.missing import is_blank
from eightstep.data.numbers import convert, is_number, marks_in, rounding_step
from eightstep.errors import UserError, listing


@dataclass(frozen=True)
class _Statistic:
    pattern: str
    functions: tuple[Callable[[Array], float], ...]


def _in_phrase(words: str) -> str:
    return rf"(?:.{{1,20}} )?(?:{words})(?: .{{1,20}})?"


_TOTAL = _Statistic(_in_phrase("(?:sub-?)?totals?|sum|summe|gesamt|overall") + "|all", (np.sum, np.mean))
_MEAN = _Statistic(_in_phrase("means?|averages?|avg|mittelwert|moyenne"), (np.mean,))
_MIN, _MAX = _Statistic("min|minimum", (np.min,)), _Statistic("max|maximum", (np.max,))
_STATISTICS = [
    _MEAN,
    _TOTAL,
    _MIN,
    _MAX,
    _Statistic(_in_phrase("median"), (np.median,)),
    _Statistic(r"s\.?d|std|st(?:d|andard)?\.? ?dev(?:iation)?", (partial(np.std, ddof=1), np.std)),
    _Statistic(r"sem?|st(?:d|andard)?\.? ?err(?:or)?", (lambda values: np.std(values, ddof=1) / len(values) ** 0.5,)),
    _Statistic("variance|var", (partial(np.var, ddof=1), np.var)),
    _Statistic("n|count", (len,)),
]
_ENDING = r"[.:]?(?: ?\(.*\))?"
_ANY_LABEL = f"(?i:{'|'.join(statistic.pattern for statistic in _STATISTICS)}){_ENDING}"
_NEVER_A_CASE = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|mean):?")
_MOST_LABELS = 40
_CONVINCING_DIGITS = 3


@dataclass(frozen=True)
class _Label:
    text: str
    column: pd.Series
    places: Array
    """Of its rows, counted from 0."""

    @cached_property
    def statistic(self) -> _Statistic:
        return next(each for each in _STATISTICS if re.fullmatch(f"(?i:{each.pattern}){_ENDING}", self.text))


def refuse_summary_rows(grid: Grid) -> None:
    named = [cells for _, cells in grid.cells.items()]
    unnamed = [cells.reindex(grid.cells.index) for _, cells in grid.unnamed.items()]
    labels = sorted(_labels([*named, *unnamed]), key=lambda label: label.places[-1])
    if not labels:
        return
    rows = _Rows(named, labels)
    tried = labels if len(labels) <= _MOST_LABELS else labels[: _MOST_LABELS // 2] + labels[-_MOST_LABELS // 2 :]
    for label in filter(rows.is_summary, tried):
        places = sorted({near for place in label.places for near in rows.run(place)})
        numbers, texts = grid.cells.index[places], listing(dict.fromkeys(label.column.iloc[places]))
        if len(places) == 1:
            raise UserError(f"row {numbers[0]} is a summary ({texts}), not a case. Delete it.")
        listed = listing(numbers).replace("'", "")
        raise UserError(f"rows {listed} are summaries ({texts}), not cases. Delete them.")


def _labels(columns: list[pd.Series]) -> Iterator[_Label]:
    """Those that may mark a summary: one that is common, or fills rows in succession, is a level."""
    for cells in filter(_has_letters, columns):
        distinct = pd.Series(cells.unique())
        places = np.flatnonzero(cells.isin(distinct[distinct.str.fullmatch(_ANY_LABEL)]))
        for text, own in pd.Series(places).groupby(cells.iloc[places].to_numpy()):
            if len(own) <= max(1, len(cells) / 3) and not (own.diff() == 1).any():
                yield _Label(str(text), cells, own.to_numpy())


def _has_letters(cells: pd.Series) -> bool:
    """A look at the raw bytes spares most columns of a large table the search. E may be an exponent's."""
    buffers = (chunk.buffers()[2] for chunk in pa.table({"cells": cells})[0].chunks)
    return any(buffer and np.frombuffer(buffer, np.uint8).max() > ord("E") for buffer in buffers)


class _Rows:
    def __init__(self, columns: list[pd.Series], labels: list[_Label]) -> None:
        self.columns, self.count = columns, len(columns[0])
        self.labels = {int(place): label for label in labels for place in label.places}
        self.marked = np.array(sorted(self.labels))

    def run(self, place: int) -> range:
        """This row, with the labelled rows that adjoin it."""
        first = last = place
        while first - 1 in self.labels:
            first -= 1
        while last + 1 in self.labels:
            last += 1
        return range(first, last + 1)

    def is_summary(self, label: _Label) -> bool:
        place, run = label.places[0], self.run(label.places[0])
        others = label.column.iloc[self._unmarked[:1000]]
        others = others[~is_blank(others)]
        is_foreign = bool(others.str.fullmatch(r"[-+\d.,/: ]+").all())
        if len(label.places) == 1:
            is_first, is_at_end = label.column is self.columns[0], run.stop == self.count or run.start == 0
            statistics = {self.labels[near].statistic for near in run if len(self.labels[near].places) == 1}
            if (
                (is_foreign and len(others) > 2 and (is_first or is_at_end) and len(label.text) > 1)
                or (is_first and place >= self.count - 3 and _NEVER_A_CASE.fullmatch(label.text))
                or (is_at_end and len(statistics) > 1 and label.statistic is _MEAN and len(others) > 3)
            ):
                return True
        digits = 0.0
        for place in label.places[:5]:
            found = max((self._agreement(label, place, rows) for rows in self._sources(label, place)), default=0)
            if not found:
                return False
            digits += found
        if label.statistic in (_MIN, _MAX):  # A real case may well tie with the extremes of the others.
            return is_foreign or digits >= (2 if len(run) > 1 else 6)
        return is_foreign or len(run) > 1 or digits >= _CONVINCING_DIGITS

    @cached_property
    def _unmarked(self) -> Array:
        return np.delete(np.arange(self.count), self.marked)

    def _sources(self, label: _Label, place: int) -> Iterator[Array]:
        """The rows that a summary here could be of: the block above or below it, or the whole table."""
        run = self.run(place)
        yield np.arange(self.marked[self.marked < run.start].max(initial=-1) + 1, run.start)
        yield np.arange(run.stop, self.marked[self.marked >= run.stop].min(initial=self.count))
        if len(label.places) == 1:
            yield self._unmarked
            yield np.delete(np.arange(self.count), run)

    def _agreement(self, label: _Label, place: int, rows: Array) -> float:
        """How many digits of the row are the statistic of these rows; 0 unless at least half its numbers are."""
        digits = []
        for cells, mark in self._numeric:
            cell, values = cells.iloc[[place]], cells.iloc[rows]
            if not is_number(cell, mark).all():
                continue
            given, numbers = convert(cell, mark).iloc[0], convert(values[is_number(values, mark)], mark).to_numpy()
            if len(numbers) > 1 and np.isfinite(spread := np.ptp(numbers)) and spread > 0:
                step = max(rounding_step(cell, mark).iloc[0], 1e-6 * abs(given))
                agrees = any(abs(function(numbers) - given) <= 0.501 * step for function in label.statistic.functions)
                digits.append(agrees * max(1, np.floor(np.log10(max(abs(given), step) / step)) + 1))
        return sum(digits) if 2 * np.count_nonzero(digits) >= len(digits) else 0

    @cached_property
    def _numeric(self) -> list[tuple[pd.Series, str]]:
        """The first columns that hold numbers, with their decimal marks."""
        samples = [(cells, cells.head(1000)) for cells in self.columns]
        numeric = [(cells, top) for cells, top in samples if is_number(top).any()][:30]
        return [(cells, "," if marks_in(top) == [","] else ".") for cells, top in numeric]
