"""Everything that can be checked before sampling, and each candidate's rows."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from eightstep.checks.values import screen_table
from eightstep.config import Config
from eightstep.data.formats import read_grid
from eightstep.data.grid import unknown_column
from eightstep.data.rows import describe_selection, lost_to_blanks, usable_rows
from eightstep.data.syntax import is_date_call, parse
from eightstep.data.table import Table
from eightstep.errors import UserError, located
from eightstep.runtime.files import write_json
from eightstep.runtime.fingerprints import file_digest
from eightstep.runtime.inputs import inputs_key, resolve
from eightstep.runtime.layout import Layout
from eightstep.runtime.progress import say
from eightstep.runtime.records import save, stored_key
from eightstep.steps.candidates import Needs, prepare_candidates
from eightstep.steps.consistency import check_comparable, check_draws, check_prior_keys, check_priors, check_questions
from eightstep.steps.job import Analysis
from eightstep.steps.new_rows import rows_to_predict
from eightstep.steps.plan import make_plan
from eightstep.steps.privacy import People, learn_mask, shown_config
from eightstep.steps.pruning import prune
from eightstep.steps.roles import Roles
from eightstep.steps.unused import check_unused


def prepare(layout: Layout, config: Config, base: Path, is_example: bool) -> None:
    key, path = inputs_key(config, base), resolve(base, config.data.path)
    if stored_key(layout.record("analysis")) != key:
        layout.set_report_aside()
    check_prior_keys(config)
    candidates = {name: config.candidate(name) for name in config.models}
    roles = Roles.of(config, candidates)
    outcome, groups = roles.outcome, roles.groups
    checksum, grid = file_digest(path), read_grid(path, config.data.sheet, config.data.encoding)
    whole = Table(grid, config.data, roles.labels_only)
    _check_named_columns(config, whole)
    table = whole.filtered()

    needs = {}
    for name, candidate in candidates.items():
        with located(f"models.{name}"):
            needs[name] = Needs.of(candidate, config, base, table, outcome)
    columns = list(dict.fromkeys([*(column for need in needs.values() for column in need.columns), *groups]))
    rows = pd.DataFrame({name: values for need in needs.values() for name, values in need.frame.items()})
    rows = rows.assign(**{name: table.column(name) for name in groups})
    shared = usable_rows(rows[columns], outcome, {c.trials for c in candidates.values() if c.trials})

    roles.check_plain(table)
    slopes = roles.slopes(table)
    categories = roles.labels_only | (roles.plain - slopes)
    findings = screen_table(table, columns, outcome, slopes, sorted(categories))
    people = People.of(whole, table, groups, slopes)
    mask = learn_mask(config, whole, table, people, roles, rows.drop(columns=outcome))
    models = prepare_candidates(config, needs, mask, shared)
    check_comparable(config, models, rows[shared])
    check_draws(models)
    check_priors(config, models, rows)
    check_questions(config, models, table.names)
    given, new = None, None
    if config.predict:
        with located("predict"):
            given, new = rows_to_predict(resolve(base, config.predict), table, models)

    primary = models[config.primary_model]
    unjudged = lost_to_blanks(whole, rows.index)
    analysis = Analysis(
        config,
        shown_config(config, mask, whole, people, [own.model for own in models.values()]),
        checksum,
        columns,
        groups,
        mask,
        describe_selection(
            mask.frame(rows[primary.model.columns]), primary.kept, len(grid.cells), unjudged, mask.columns
        ),
        [*findings, check_unused(config, models, list(rows))],
    )
    for finding in (finding for finding in analysis.findings if finding.status != "pass"):
        say(f"Warning: {finding.message} {finding.advice}")
    plan = make_plan(
        analysis, models, rows, None if new is None or given is None else new.join(given.add_prefix("given ")), key
    )
    prune(layout, plan)
    for record, value in {"rows": rows, "new_rows": (given, new), "analysis": analysis}.items():
        save(layout.record(record), key, value)
    for name, prepared in models.items():
        save(layout.record("prepared", name), key, prepared)
    write_json(layout.plan, plan | {"is_example": is_example})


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
