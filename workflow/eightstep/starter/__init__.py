"""A first config for a table: one that a statistician would accept as a start, or what must be known first."""

from dataclasses import replace
from pathlib import Path

from eightstep.config import Data
from eightstep.data.categories import is_category
from eightstep.data.formats import read_grid
from eightstep.data.grid import Grid
from eightstep.data.stacking import naming_rows_of_file
from eightstep.data.syntax import quoted
from eightstep.errors import UserError
from eightstep.model.families.gaussian import Gaussian
from eightstep.starter.outcome import Response, describe_outcome, frequency_column, of_visits
from eightstep.starter.predictors import Choice, choose_predictors
from eightstep.starter.reading import Reading, read_table
from eightstep.starter.text import config_text, formula, notices
from eightstep.starter.wide import Wide, arm_among, find_wide, subject_of
from eightstep.wording import joined


def write_starter(
    path: Path, table_path: Path, outcome: str, sheet: str | None = None, encoding: str | None = None
) -> str:
    """Returns what to tell the user."""
    if path.exists():
        raise UserError(f"{path} exists, and is left as it is. Rename it, or use another folder.")
    grid, settings = read_grid(table_path, sheet, encoding), Data(path=str(table_path), sheet=sheet, encoding=encoding)
    if (wide := find_wide(grid.cells, outcome)) and wide.is_plain:
        with naming_rows_of_file(wide.stack):
            reading, response, choice = _of_visits(grid, settings, wide)
    else:
        reading, response, choice = _of_rows(read_table(grid, settings, outcome), outcome)
        if wide:
            note = (
                f"{joined(wide.stack.columns)} may be one measure at several visits. "
                f"If so, give --outcome {wide.stack.values} to analyse them all."
            )
            response = replace(response, notes=[*response.notes, note])
    lines = [
        f"Wrote {path}, with the {response.family} model {formula(response, choice, choice.terms)}",
        *notices(reading, response, choice),
        "Read it, then run it with: eightstep run (in a clone, ./run)",
    ]
    text = config_text(reading, response, choice)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return "\n".join(lines)


def _of_rows(reading: Reading, outcome: str) -> tuple[Reading, Response, Choice]:
    if frequency := frequency_column(reading.frame, outcome):
        reading = reading.written_out(frequency)
    response = describe_outcome(reading.frame, outcome, reading.table.order_of(outcome))
    if frequency:
        note = f"Each row is taken to stand for as many cases as '{frequency}' says."
        response = replace(response, frequency=frequency, notes=[*response.notes, note])
    if response.parts and (is_empty := response.size(reading.frame) == 0).any():
        size = response.derive.get(str(response.trials), quoted(response.parts[0]))
        reading = reading.keeping(~is_empty, f"{size} > 0")
        response = replace(response, values=response.values[~is_empty])
    return reading, response, choose_predictors(reading, response)


def _of_visits(grid: Grid, settings: Data, wide: Wide) -> tuple[Reading, Response, Choice]:
    """The predictors are chosen as for the first visit alone, where each patient has one row."""
    stack, first = wide.stack, next(iter(wide.stack.columns))
    reading = read_table(grid, settings.model_copy(update={"stack": stack}), stack.values)
    response = of_visits(reading.frame[stack.values], reading.table.order_of(stack.values))
    cells = grid.cells.drop(columns=[*list(stack.columns)[1:], *wide.others])
    at_first = read_table(replace(grid, cells=cells), settings, first)
    values = at_first.frame[first]
    choice = choose_predictors(
        at_first, Response(values.cat.codes.astype(float).rename(first) if is_category(values) else values, "", "")
    )
    choice.left_out |= dict.fromkeys(wide.others, "it was measured during follow-up, and so may be an outcome too")
    choice.arm, choice.visit, subject = arm_among(choice.predictors, reading.frame), stack.names, subject_of(grid.cells)
    choice.left_out.pop(subject, None)
    if response.family == Gaussian.name:
        choice.subject = subject
    else:
        choice.groups.append(subject)
    note = f"{joined(stack.columns)} are taken as one measure at {len(stack.columns)} visits, and are stacked."
    if not choice.arm:
        note += f" For an answer at each visit, name the treatment in study.arm, and write it as X * C({stack.names})."
    return reading, replace(response, notes=[note, *response.notes]), choice
