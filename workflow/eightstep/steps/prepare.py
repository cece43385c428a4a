"""Everything that can be checked before sampling, and each candidate's rows."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eightstep.checks.censoring import check_censoring, check_lost_events, refuse_misread_rows
from eightstep.checks.values import screen_table
from eightstep.config import Config
from eightstep.data.formats import read_grid
from eightstep.data.frequencies import written_out
from eightstep.data.grid import unknown_column
from eightstep.data.rows import missing_counts, usable_rows
from eightstep.data.stacking import naming_rows_of_file, stacked, with_rows_of_file
from eightstep.data.syntax import is_date_call, parse
from eightstep.data.table import Table
from eightstep.errors import UserError, located
from eightstep.model.censoring import COMPETING
from eightstep.runtime.files import write_json
from eightstep.runtime.fingerprints import file_digest
from eightstep.runtime.inputs import inputs_key, resolve
from eightstep.runtime.layout import Layout
from eightstep.runtime.progress import say
from eightstep.runtime.records import save, stored_key
from eightstep.steps.advised import Stock
from eightstep.steps.arms import as_strata, choose_arm
from eightstep.steps.candidates import Prepared, prepare_candidates
from eightstep.steps.consistency import (
    check_comparable,
    check_draws,
    check_prior_keys,
    check_priors,
    check_questions,
    check_study,
)
from eightstep.steps.expansion import expanded, with_people_held_out
from eightstep.steps.facts import Columns, Facts, Overview, Provenance, Reading
from eightstep.steps.job import NEW_ROWS
from eightstep.steps.needs import Needs
from eightstep.steps.new_rows import rows_to_predict
from eightstep.steps.occasions import occasions_of
from eightstep.steps.plan import make_plan
from eightstep.steps.privacy import People, learn_mask, shown_config
from eightstep.steps.pruning import prune
from eightstep.steps.roles import Roles
from eightstep.steps.selection import patterns_of, selection_of
from eightstep.steps.unused import check_unused
from eightstep.tasks.outline import Outline, calibration_batches, imputation_batches
from eightstep.tasks.task import COMPARED


def prepare(layout: Layout, written: Config, base: Path, is_example: bool) -> None:
    with naming_rows_of_file(written.data.stack):
        _prepare(layout, written, base, is_example)


def _prepare(layout: Layout, written: Config, base: Path, is_example: bool) -> None:
    key, path = inputs_key(written, base), resolve(base, written.data.path)
    if stored_key(layout.record("analysis")) != key:
        layout.set_report_aside()
    check_prior_keys(written)
    config = expanded(written)
    candidates = {name: config.candidate(name) for name in config.models}
    roles = Roles.of(config, candidates)
    outcome, groups = roles.outcome, roles.groups
    checksum, grid = file_digest(path), read_grid(path, config.data.sheet, config.data.encoding)
    whole = Table(stacked(grid, config.data), config.data, roles.labels_only)
    _check_named_columns(config, whole, roles)
    table = as_given = whole.filtered()
    if roles.frequency:
        with located("frequency"):
            whole = written_out(whole, roles.frequency)
        table = whole.filtered()
    config = with_people_held_out(config, table, roles.is_survival)

    if roles.censoring:
        refuse_misread_rows(table, roles.censoring, roles.groups)
    needs = {}
    for name, candidate in candidates.items():
        with located(f"models.{name}"):
            needs[name] = Needs.of(candidate, config, base, table, outcome, roles.is_survival)
    columns = list(dict.fromkeys([*(column for need in needs.values() for column in need.columns), *groups]))
    rows = pd.DataFrame({name: values for need in needs.values() for name, values in need.frame.items()})
    using = [name for name in config.impute.using if name not in columns] if config.impute else []
    rows = rows.assign(**{name: table.column(name) for name in (*groups, *using)})
    if config.impute:
        usable = [rows[groups].notna().all(axis=1), *(need.rows(imputes=True) for need in needs.values())]
        if not (shared := np.all(usable, axis=0)).any():
            raise UserError("no rows are left that all candidates can use")
    else:
        shared = usable_rows(rows[columns], outcome, {c.trials for c in candidates.values() if c.trials})

    roles.check_plain(table)
    slopes = roles.slopes(table)
    categories = roles.labels_only | (roles.plain - slopes)
    if roles.person and not roles.is_survival and (roles.person,) not in roles.groupings:
        categories -= {roles.person} - roles.factors - roles.plain  # Holding people out does not model them.
    findings = screen_table(as_given, columns + using, outcome, slopes, sorted(categories), roles.person)
    findings += [] if roles.censoring else check_censoring(table, outcome)
    people = People.of(whole, table, groups, slopes, roles.public)
    mask = learn_mask(config, whole, table, people, roles, rows.drop(columns=outcome))
    models = prepare_candidates(config, needs, mask, shared)
    check_comparable(config, rows[shared])
    check_draws(models)
    check_priors(config, models, rows)
    check_study(config, models)
    check_questions(config, models, table.names)
    given, new = None, None
    if config.predict:
        with located("predict"):
            given, new = rows_to_predict(resolve(base, config.predict), table, models)

    primary = models[config.primary_model]
    shown, as_written = (
        shown_config(own, mask, whole, people, [own.model for own in models.values()]) for own in (config, written)
    )
    findings += check_lost_events(primary.model.response, rows, primary.kept, config.primary_model)
    bounds = primary.model.response.may_be_blank
    own_frame = mask.frame(rows[primary.model.columns].drop(columns=bounds))
    reading = Reading(
        shown.data.model_copy(update={"path": ""}),
        missing_counts(rows.drop(columns=bounds)),
        selection_of(config, needs[config.primary_model], primary, own_frame, whole),
        {name: int(own.kept.sum()) for name, own in models.items()},
        int(shared.sum()),
        [*findings, check_unused(config, models, list(rows))],
        rows.loc[primary.kept, roles.person].nunique() if roles.person else None,
        (roles.frequency, len(grid.cells), int((as_given.column(roles.frequency) == 0).sum()))
        if roles.frequency
        else None,
    )
    for finding in (finding for finding in reading.findings if finding.status != "pass"):
        say(with_rows_of_file(f"Warning: {finding.private_message} {finding.advice}", config.data.stack))
    arm = choose_arm(config, primary, rows, mask)
    facts: Facts = {
        "overview": Overview(
            columns + using,
            primary.asked.focus,
            primary.model.response,
            primary.model.discrete,
            mask,
            roles.nested,
            arm,
            roles.hidden_or_grouping(mask),
            patterns_of(primary, own_frame),
        ),
        # With the other candidates' columns too, which may have gaps there.
        "primary_rows": Columns(list(dict.fromkeys(columns + using + primary.variables)), primary.kept),
        "shared_rows": Columns(columns, shared),
        "held_out": Columns([config.compare.group], shared) if config.compare.group else None,
        "primary_horizon": primary.asked.horizon,
        "seed": config.sampler.seed,
        "reading": reading,
        "provenance": Provenance(shown, as_written, checksum, key),
        "mask": mask,
        "units": config.data.units,
        "primary": config.primary_model,
        "alternatives": config.prior_alternatives,
        NEW_ROWS: (given, new),
    }
    by_model: dict[str, Facts] = {
        name: {"arms": _arms(facts["overview"], rows, own), "occasions": occasions_of(config, own, table)}
        for name, own in models.items()
    }
    occasions = by_model[config.primary_model]["occasions"]
    named = [own.repeated.visit for own in config.models.values() if own.repeated]
    named += [occasions.subject, occasions.visit] if occasions else []
    facts["all_rows"] = Columns(list(rows), np.ones(len(rows), bool))
    facts["stock"] = Stock.of(config, table, facts["all_rows"], primary, named, findings, mask)
    write_json(layout.plan, _store(layout, key, facts, by_model, models, rows) | {"is_example": is_example})


def _store(
    layout: Layout, key: str, facts: Facts, further: dict[str, Facts], models: dict[str, Prepared], rows: pd.DataFrame
) -> dict[str, Any]:
    """Keeps the facts for the jobs, and returns the plan."""
    by_model = {
        name: own.facts
        | {COMPARED + fact: value for fact, value in own.compared.facts.items()}
        | further[name]
        | {"colour": place}
        for place, (name, own) in enumerate(models.items())
    }
    new, config = facts[NEW_ROWS][1], facts["provenance"].config
    outline = Outline(
        {name: own.facts["program"].name for name, own in models.items()},
        calibration_batches(config.calibration.simulations),
        predicted=[name for name, own in models.items() if new is not None and own.model.terms],
        refitted=[name for name, own in models.items() if own.is_refitted],
        asked_again=[name for name, own in models.items() if own.for_comparison],
        imputed=[name for name, own in models.items() if own.gaps],
        incomplete=[name for name, own in models.items() if own.complete and own.complete.can_be_fitted],
        imputation_batches=imputation_batches(config.impute.imputations) if config.impute else 0,
    )
    sizes = {name: asdict(own.size(0 if new is None else len(new))) for name, own in models.items()}
    plan = make_plan(outline, facts, by_model, rows) | {"inputs_key": key, "sizes": sizes}
    prune(layout, plan)
    for record, value in {"rows": rows, NEW_ROWS: facts.pop(NEW_ROWS), "analysis": facts}.items():
        save(layout.record(record), key, value)
    for name, own_facts in by_model.items():
        save(layout.record("prepared", name), key, own_facts)
    return plan


def _arms(overview: Overview, rows: pd.DataFrame, own: Prepared) -> pd.Series | None:
    """Step 7 splits censored outcomes by these, whether or not the model has the column."""
    return as_strata(rows.loc[own.kept, overview.arm].reset_index(drop=True), overview.mask) if overview.arm else None


def _check_named_columns(config: Config, table: Table, roles: Roles) -> None:
    named: dict[str, Iterable[str]] = {
        **{
            f"models.{name}.repeated": [own.repeated.subject, own.repeated.visit]
            for name, own in config.models.items()
            if own.repeated
        },
        "impute.using": config.impute.using if config.impute else [],
        "data.levels": config.data.levels,
        "data.units": config.data.units,
        "compare.group": [*filter(None, [config.compare.group])],
        "study.id": [*filter(None, [config.study.id])],
        "study.public": config.study.public,
        "frequency": [*filter(None, [roles.frequency])],
        "study.arm": [*filter(None, [config.study.arm])],
    }
    if roles.frequency and config.data.stack:
        raise UserError("frequency: data.stack needs a row for each person. Write the rows out in the table.")
    if roles.frequency == roles.outcome:
        raise UserError(f"frequency: '{roles.outcome}' is the outcome, and cannot count the cases too")
    made = [*roles.censoring.derived, COMPETING] if roles.censoring else []
    for name in set(made).intersection(table.grid.cells):
        raise UserError(f"the table's column '{name}' has a name that the outcome needs. Rename it.")
    for key, columns in named.items():
        for column in (column for column in columns if column not in table.names and not is_date_call(column)):
            raise UserError(f"{key}: {unknown_column(column, table.names)}")
    for name, source in config.data.derive.items():
        with located("models" if name in made else f"data.derive.{name}"):
            for column in (column for column in parse(source).columns if column not in table.names):
                raise unknown_column(column, table.names)
