"""The table of `predict`, read for the models that will answer it."""

from pathlib import Path

import pandas as pd

from eightstep.answers.predictions import new_rows
from eightstep.data.formats import read_later_grid
from eightstep.data.later_table import LaterTable
from eightstep.data.table import Table
from eightstep.steps.candidates import Prepared


def rows_to_predict(path: Path, training: Table, models: dict[str, Prepared]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows as given, and as the models need them. Without its column, a group is a new one in every row."""
    regressions = [prepared.model for prepared in models.values() if prepared.model.terms]
    inputs = [column for model in regressions for column in model.inputs]
    groups = [column for model in regressions for column in model.group_columns]
    grid = read_later_grid(path, training.names, training.settings.encoding)
    table = LaterTable(grid, training, inputs, groups)
    new = table.frame(dict.fromkeys([*inputs, *filter(table.can_make, groups)]))
    for model in regressions:
        new_rows(model, new)
    return grid.cells.loc[:, ~grid.cells.columns.duplicated()], new
