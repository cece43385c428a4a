"""All that jobs are told of the table and the config, in named parts. A task reads only those that it declares."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from eightstep.arrays import Array
from eightstep.checks.findings import Finding
from eightstep.config import Config, Data
from eightstep.data.mask import Mask
from eightstep.data.rows import Selection, only_rows
from eightstep.model.response import Response

type Facts = dict[str, Any]


@dataclass(frozen=True)
class Columns:
    """Part of the table, which is stored only once. A job that reads this gets the data frame."""

    names: list[str]
    kept: Array
    is_numbered: bool = False
    """By the file's rows. Otherwise they count from 0, and a blank line in the file changes nothing."""

    def of(self, table: pd.DataFrame) -> pd.DataFrame:
        frame = only_rows(table[self.names], self.kept)
        return frame if self.is_numbered else frame.reset_index(drop=True)


@dataclass(frozen=True)
class Overview:
    """What step 1 shows of the fact `primary_rows`."""

    named: list[str]
    """All that the candidates and compare.group name. The outcome is the first."""
    focus: list[str]
    response: Response
    discrete: bool
    mask: Mask
    nested: dict[str, tuple[str, ...]]
    """For a column that only divides other groups, all that name its own."""
    arm: str | None
    """The column by which a censored outcome's curves are split."""
    groups: frozenset[str]
    patterns: tuple[pd.Series, str] | None
    """How many cases lack each set of columns, and what those cases are."""


@dataclass(frozen=True)
class Reading:
    """What came of reading the table, before any model."""

    settings: Data
    """With whatever could single out a person hidden."""
    missing: dict[str, int]
    selection: Selection
    """The primary model's."""
    own_rows: dict[str, int]
    shared_rows: int
    findings: list[Finding]
    people: int | None
    """In the primary model's rows, where study.id tells."""
    frequency: tuple[str, int, int] | None
    """Its column, the file's own number of rows, and how many of those have no cases."""


@dataclass(frozen=True)
class Provenance:
    config: Config
    """With whatever could single out a person hidden."""
    written: Config
    """The same, without what `expansion` adds."""
    checksum: str
    inputs_key: str
    """So that a page is written again after any change, to its templates too."""
