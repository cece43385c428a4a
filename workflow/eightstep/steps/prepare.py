"""Everything that can be checked before sampling, and the one set of rows for all candidates."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from eightstep.answers.questions import focus_of, questions_for
from eightstep.answers.scenarios import Followers
from eightstep.config import Candidate, Config
from eightstep.data.formats import read_grid
from eightstep.data.grid import unknown_column
from eightstep.data.rows import complete_rows, describe_selection
from eightstep.data.syntax import is_date_call, parse
from eightstep.data.table import Table
from eightstep.engine.programs import read_user_program
from eightstep.errors import UserError, located
from eightstep.model.building import build_regression, formula_columns
from eightstep.model.formula import parse_formula
from eightstep.model.user_program import Signature, build_user_program, program_columns
from eightstep.runtime.files import write_json
from eightstep.runtime.fingerprints import file_digest
from eightstep.runtime.inputs import inputs_key, resolve
from eightstep.runtime.layout import Layout
from eightstep.runtime.records import save, stored_key
from eightstep.steps.consistency import check_comparable, check_priors, check_questions, common_outcome
from eightstep.steps.job import Analysis, Prepared
from eightstep.steps.new_rows import rows_to_predict
from eightstep.steps.plan import make_plan
from eightstep.steps.pruning import prune


@dataclass(frozen=True)
class _Needs:
    columns: list[str]
    program: tuple[str, Signature] | None


def prepare(layout: Layout, config: Config, base: Path, is_example: bool) -> None:
    key, path = inputs_key(config, base), resolve(base, config.data.path)
    if stored_key(layout.record("analysis")) != key:
        layout.set_report_aside()
    candidates = {name: config.candidate(name) for name in config.models}
    outcome, identifiers, as_labels = _roles(config, candidates)
    checksum, grid = file_digest(path), read_grid(path, config.data.sheet, config.data.encoding)
    table = Table(grid, config.data, as_labels)
    _check_named_columns(config, table)
    table = table.filtered()

    needs = {}
    for name, candidate in candidates.items():
        with located(f"models.{name}"):
            needs[name] = _needs(candidate, base, table)
    all_rows = table.frame(
        dict.fromkeys([outcome, *(column for need in needs.values() for column in need.columns), *identifiers])
    )
    frame = complete_rows(all_rows)
    models = {}
    for name, candidate in candidates.items():
        with located(f"models.{name}"):
            models[name] = _prepared(config, candidate, needs[name], outcome, frame, table.learned)
    check_comparable(config, models, frame)
    check_priors(config, models, frame)
    check_questions(config, models, table.names)
    with located("predict"):
        given, new = (
            rows_to_predict(resolve(base, config.predict), table, models, frame) if config.predict else (None, None)
        )

    analysis = Analysis(config, checksum, describe_selection(all_rows, len(grid.cells), identifiers), identifiers)
    plan = make_plan(
        analysis,
        models,
        frame,
        all_rows,
        None if new is None or given is None else new.join(given.add_prefix("given ")),
        key,
    )
    prune(layout, plan)
    own_rows = all_rows if analysis.selection.dropped else None
    for record, value in {"rows": frame, "all_rows": own_rows, "new_rows": (given, new), "analysis": analysis}.items():
        save(layout.record(record), key, value)
    for name, prepared in models.items():
        save(layout.record("prepared", name), key, prepared)
    write_json(layout.plan, plan | {"is_example": is_example})


def _roles(config: Config, candidates: dict[str, Candidate]) -> tuple[str, list[str], set[str]]:
    """The outcome, the grouping columns, and all columns whose cells are labels even where they look like numbers."""
    formulas = {}
    for name, candidate in candidates.items():
        with located(f"models.{name}"):
            if candidate.formula:
                formulas[name] = parse_formula(candidate.formula)
    identifiers = [column for formula in formulas.values() for column in formula.group_columns] + [
        *filter(None, [config.compare.group])
    ]
    calls = [node for formula in formulas.values() for node in formula.right.walk() if node.is_call("C", "factor")]
    declared = {node.parts[0].value for node in calls if node.parts and node.parts[0].kind == "name"}
    return common_outcome(formulas), list(dict.fromkeys(identifiers)), declared.union(identifiers)


def _check_named_columns(config: Config, table: Table) -> None:
    named: dict[str, Iterable[str]] = {
        "data.levels": config.data.levels,
        "data.units": config.data.units,
        "compare.group": [*filter(None, [config.compare.group])],
    }
    for key, columns in named.items():
        for column in (column for column in columns if column not in table.names and not is_date_call(column)):
            raise UserError(f"{key}: {unknown_column(column, table.names)}")
    for name, source in config.data.derive.items():
        with located(f"data.derive.{name}"):
            for column in (column for column in parse(source).columns if column not in table.names):
                raise unknown_column(column, table.names)


def _needs(candidate: Candidate, base: Path, table: Table) -> _Needs:
    columns, program = formula_columns(candidate), None
    if candidate.stan:
        with located(candidate.stan):
            program = read_user_program(resolve(base, candidate.stan))
            columns += program_columns(program[1], table.names)
    table.frame(columns)
    return _Needs(columns, program)


def _prepared(
    config: Config, candidate: Candidate, needs: _Needs, outcome: str, frame: pd.DataFrame, learned: dict[str, Any]
) -> Prepared:
    if needs.program:
        return Prepared(
            candidate,
            build_user_program(candidate, *needs.program, outcome, frame, config.data),
            Followers({}, {}, {}),
            [],
            [],
        )
    model = build_regression(candidate, frame, config.data)
    followers = Followers.of(model.inputs, config.data, learned)
    return Prepared(
        candidate, model, followers, focus_of(model, config, followers), questions_for(model, frame, config, followers)
    )
