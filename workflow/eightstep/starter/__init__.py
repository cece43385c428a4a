"""A first config for a table: one that a statistician would accept as a start, or what must be known first."""

from dataclasses import replace
from pathlib import Path

from eightstep.config import Data
from eightstep.data.syntax import quoted
from eightstep.errors import UserError
from eightstep.starter.outcome import describe_outcome, frequency_column
from eightstep.starter.predictors import choose_predictors
from eightstep.starter.reading import read_table
from eightstep.starter.text import config_text, formula, notices


def write_starter(
    path: Path, table_path: Path, outcome: str, sheet: str | None = None, encoding: str | None = None
) -> str:
    """Returns what to tell the user."""
    if path.exists():
        raise UserError(f"{path} exists, and is left as it is. Rename it, or use another folder.")
    reading = read_table(table_path, Data(path=str(table_path), sheet=sheet, encoding=encoding), outcome)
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
    choice = choose_predictors(reading, response)
    lines = [
        f"Wrote {path}, with the {response.family} model {formula(response, choice, choice.terms)}",
        *notices(reading, response, choice),
        "Read it, then run it with: eightstep run (in a clone, ./run)",
    ]
    text = config_text(reading, response, choice)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return "\n".join(lines)
