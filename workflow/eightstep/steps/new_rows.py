"""The table of `predict`, read for the models that will answer it."""

from pathlib import Path

import pandas as pd

from eightstep.answers.predictions import new_rows
from eightstep.data.formats import read_grid
from eightstep.data.table import Table
from eightstep.model.regression import Regression
from eightstep.steps.job import Prepared


def rows_to_predict(
    path: Path, training: Table, models: dict[str, Prepared], frame: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows as given, and as the models need them. A derived column may be given in place of its sources."""
    settings = training.settings
    grid = read_grid(path, encoding=settings.encoding)
    derive = {
        name: source
        for name, source in settings.derive.items()
        if name not in grid.cells or name in training.grid.cells
    }
    categories = {*training.labels_only, *frame.select_dtypes("category")}
    table = Table(grid, settings.model_copy(update={"derive": derive}), categories, training.learned)
    regressions = [prepared.model for prepared in models.values() if isinstance(prepared.model, Regression)]
    groups = [column for model in regressions for column in model.formula.group_columns if table.can_make(column)]
    new = table.frame(dict.fromkeys([column for model in regressions for column in model.inputs] + groups))
    for model in regressions:
        new_rows(model, new, frame)
    return grid.cells.loc[:, ~grid.cells.columns.duplicated()], new
