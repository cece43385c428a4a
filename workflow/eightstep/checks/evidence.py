"""What a warning rests on. Numbers and captions reach the files that users share, so they hold nothing private."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from eightstep.arrays import Array


@dataclass(frozen=True)
class Shown:
    """A figure that a step draws anyway, or `model`: the model's statement in step 2."""

    name: str
    step: int


@dataclass(frozen=True)
class Numbers:
    name: str
    caption: str
    table: pd.DataFrame

    @classmethod
    def of(cls, name: str, caption: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Numbers:
        cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
        return cls(name, caption, pd.DataFrame(cells, columns=list(columns)))


@dataclass(frozen=True)
class Panel:
    """Observed points, with what the model expects of each and how far chance would take it."""

    along: str
    """A column's name, or other words for the horizontal axis."""
    quantity: str
    x: Array | list[Any]
    """Numbers, or a list of levels. Those may be private, so the figure must mask them."""
    observed: Array
    expected: Array | float
    low: Array
    high: Array
    title: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only for a warning. Its name must be among those that a task may write."""

    name: str
    caption: str
    panels: list[Panel]


type Evidence = Shown | Numbers | Plot
