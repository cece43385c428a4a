"""Every column that can be read, with its likely codes for a missing value taken out."""

from dataclasses import dataclass, replace

import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import is_category
from eightstep.data.columns import MissingCodeError
from eightstep.data.grid import Grid, unknown_column
from eightstep.data.identifiers import Grouping, groupings, is_named_like_cluster, is_named_like_person
from eightstep.data.missing import NO_ANSWER
from eightstep.data.missing_codes import likely_codes
from eightstep.data.stacking import stacked
from eightstep.data.table import Table
from eightstep.errors import UserError


@dataclass(frozen=True)
class Reading:
    table: Table
    frame: pd.DataFrame
    """The readable columns, in the rows that have an outcome."""
    missing: dict[str, list[str]]
    faults: dict[str, str]
    groupings: list[Grouping]

    def keeping(self, rows: pd.Series, where: str) -> Reading:
        grid = self.table.grid.keep(rows.reindex(self.table.grid.cells.index, fill_value=False))
        table = Table(grid, self.table.settings.model_copy(update={"where": where}), self.table.labels_only)
        return Reading(table, _kept(self.frame, rows), self.missing, self.faults, groupings(table))

    def written_out(self, frequency: str) -> Reading:
        frame = self.frame.loc[self.frame.index.repeat(self.frame[frequency].astype(int))].reset_index(drop=True)
        frame = _kept(frame.drop(columns=frequency), pd.Series(True, frame.index))
        return replace(self, frame=frame, groupings=[])


def read_table(grid: Grid, settings: Data, outcome: str) -> Reading:
    grid = stacked(grid, settings)
    if outcome not in grid.cells:
        raise unknown_column(outcome, grid.cells)
    labels = [
        name for name in grid.cells if name != outcome and (is_named_like_person(name) or is_named_like_cluster(name))
    ]
    columns, missing, faults = {}, {}, {}
    for name in dict.fromkeys(grid.cells):
        try:
            columns[name], missing[name] = _without_codes(grid, settings, name, name in labels)
        except UserError as error:
            if name == outcome:
                raise
            faults[name] = str(error)
    missing = {name: codes for name, codes in missing.items() if codes}
    table = Table(grid, settings.model_copy(update={"missing": missing}), labels)
    frame = _kept(pd.DataFrame(columns), columns[outcome].notna())
    return Reading(table, frame, missing, faults, groupings(table))


def _kept(frame: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    frame = frame[rows]
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def _without_codes(grid: Grid, settings: Data, name: str, is_label: bool) -> tuple[pd.Series, list[str]]:
    codes: list[str] = []
    while True:
        try:
            values = Table(grid, settings.model_copy(update={"missing": {name: codes}}), [name] * is_label).column(name)
            found = _codes_in(values, is_label)
        except MissingCodeError as error:
            found = list(map(str, error.codes))
            if set(found) <= set(codes):
                raise
        if set(found) <= set(codes):
            return values, codes
        codes = list(dict.fromkeys([*codes, *found]))


def _codes_in(values: pd.Series, is_label: bool) -> list[str]:
    if is_category(values):
        levels = values.cat.categories.astype("str")
        return list(levels[levels.str.fullmatch(NO_ANSWER, case=False)])
    if values.dtype.kind != "f" or (is_label and is_named_like_person(str(values.name))):
        return []
    return [str(code) for code in likely_codes(values) if code.value]  # A doubtful 0 is only warned of.
