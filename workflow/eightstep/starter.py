"""A first config for a table, with a family that fits its outcome."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from eightstep.config import Data
from eightstep.data.categories import is_category, truth
from eightstep.data.formats import read_grid
from eightstep.data.syntax import quoted
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.model.design import is_identifier, is_named_like_identifier
from eightstep.model.outcome import event_level, outcome_values

MOST_COLUMNS = 30
ROWS_PER_COLUMN = 10
MOST_LOST_SHARE = 0.2


@dataclass
class _Choice:
    predictors: list[str] = field(default_factory=list)
    group: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)


def _families(y: pd.Series) -> tuple[str, str | None, str]:
    """The family, another worth trying, and why."""
    if is_category(y) or y.isin([0, 1]).all():
        return "bernoulli", None, "the outcome has two values"
    skewness = float(np.mean(((y - y.mean()) / y.std()) ** 3))
    if ((y >= 0) & (y == y.round())).all() and y.min() <= 2 and (y.max() <= 20 or skewness > 0.5):
        return "negative_binomial", "poisson", "the outcome looks like a count"
    if y.min() > 0 and skewness > 0.8:
        return "lognormal", "gamma", "the outcome is positive and skewed"
    return "gaussian", "student_t", "the outcome is a measurement"


def _objection(values: pd.Series, kept: pd.DataFrame, y: pd.Series) -> str | None:
    """Why this column cannot join those that are kept. Its association with the outcome plays no part."""
    name, levels = str(values.name), values.nunique()
    if values.dtype.kind == "M":
        return "a date; use it through days_between() or year()"
    if is_named_like_identifier(name) or (is_category(values) and is_identifier(name, levels, len(values))):
        return "an identifier"
    if not is_category(values) and (values == np.arange(len(values)) + 1).all():
        return "a row number"
    rows = kept.assign(**{name: values}).dropna()
    if len(rows) < (1 - MOST_LOST_SHARE) * len(y) or y[rows.index].nunique() < 2:
        return "its missing values would cost too many rows"
    if (rows.nunique() < 2).any():
        return "constant"
    room = min(MOST_COLUMNS, max(1, len(rows) // ROWS_PER_COLUMN))
    if rows.select_dtypes("number").shape[1] + (rows.select_dtypes("category").nunique() - 1).sum() > room:
        return "the model has enough columns for these rows"
    sample = rows.head(5000)
    columns = np.column_stack([pd.get_dummies(sample, drop_first=True, dtype=float), y[sample.index]])
    columns = columns[:, columns.std(axis=0) > 0]
    if np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(columns.T)))[0] < 1e-8:
        return "it repeats other columns, or the outcome"
    return None


def _choose(table: Table, y: pd.Series) -> _Choice:
    choice = _Choice()
    for name in (name for name in table.names if name != y.name):
        try:
            values = table.column(name)[y.index]
        except UserError as error:
            choice.left_out[name] = str(error)
            continue
        if (
            not choice.group
            and is_named_like_identifier(name)
            and values.notna().all()
            and 5 <= values.nunique() <= len(y) / 1.5
        ):
            choice.group = name
        elif objection := _objection(values, table.frame(choice.predictors).loc[y.index], y):
            choice.left_out[name] = objection
        else:
            choice.predictors.append(name)
    return choice


def _yaml(text: str) -> str:
    return text if re.fullmatch(r"\w[\w ~+()|./-]*", text) and text != "null" else json.dumps(text, ensure_ascii=False)


def _outcome(table: Table, name: str) -> tuple[pd.Series, list[str]]:
    """Its values as numbers, and its two levels where the config must say which is the event."""
    values, levels = table.column(name).dropna(), []
    if (
        is_category(values)
        and values.nunique() == 2
        and {truth(level) for level in values.cat.categories} != {False, True}
    ):
        levels = list(values.value_counts().index)
        values = values.cat.reorder_categories(levels)
    return pd.Series(outcome_values(values, event_level(values, bool(levels))), values.index, name=name), levels


def write_starter(
    path: Path, table_path: Path, outcome: str, sheet: str | None = None, encoding: str | None = None
) -> str:
    """Returns what to tell the user."""
    if path.exists():
        raise UserError(f"{path} exists, and is left as it is. Rename it, or use another folder.")
    settings = Data(path=str(table_path), sheet=sheet, encoding=encoding)
    grid = read_grid(table_path, sheet, encoding)
    table = Table(grid, settings, list(filter(is_named_like_identifier, grid.cells)))
    y, levels = _outcome(table, outcome)
    (family, other_family, reason), choice = _families(y), _choose(table, y)
    group = [f"(1 | {quoted(choice.group)})"] if choice.group else []
    formula, baseline = (
        f"{quoted(outcome)} ~ {' + '.join(terms)}"
        for terms in (([*map(quoted, choice.predictors)] or ["1"]) + group, ["1", *group])
    )
    event = (
        f"The event is '{levels[1]}', the rarer level. If that is wrong, swap the two in data.levels." if levels else ""
    )
    lines = [
        f"title: {_yaml(f'What is associated with {outcome}')}",
        "# questions: [What do you want to know?]  # shown at the top of the report",
        "",
        "data:",
        *(f"  {key}: {_yaml(value)}" for key, value in settings.model_dump(exclude_defaults=True).items()),
        *([f"  # {event}", f"  levels: {{{_yaml(outcome)}: [{', '.join(map(_yaml, levels))}]}}"] if levels else []),
        f"  # units: {{{_yaml(outcome)}: mg}}  # for labels and sentences",
        "  # missing: [-99]  # further codes for a missing value",
        "  # where: age >= 18  # keeps only these rows",
        "",
        f"family: {family}  # because {reason}",
        f"# focus: [{', '.join(map(_yaml, choice.predictors[:1]))}]  # the predictors that you ask "
        "about; by default all",
        "",
        "# The first model gives the answers. Choose its predictors by what you know of the subject:",
        "# these are simply the table's usable columns, in order. Default priors scale with the data.",
        "models:",
        f"  main: {_yaml(formula)}",
        *(
            [f"  {other_family}:", f"    formula: {_yaml(formula)}", f"    family: {other_family}"]
            if other_family
            else []
        ),
        *([f"  no_predictors: {_yaml(baseline)}"] if choice.predictors else []),
        *(["", "# Columns that were left out:"] if choice.left_out else []),
        *(f"#   {name}: {' '.join(why.split())}" for name, why in choice.left_out.items()),
    ]
    with path.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    return "\n".join(
        filter(
            None,
            [
                f"Wrote {path}, with the {family} model {formula}",
                event,
                "Read it, then run it with: eightstep run (in a clone, ./run)",
            ],
        )
    )
