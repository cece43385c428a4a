"""Censoring that a formula leaves out, people whose rows it does not tie together, and levels without events."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from eightstep.arrays import Array
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.gaps import MOST_DROPPED_SHARE
from eightstep.checks.levels import categories_of, codes_of, levels_of
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.data.expressions import Scope, condition
from eightstep.data.follow_up import censoring_columns, continued_by
from eightstep.data.identifiers import groupings, is_named_like_person
from eightstep.data.mask import Mask
from eightstep.data.sources import Sources
from eightstep.data.syntax import Node, quoted
from eightstep.data.table import Table
from eightstep.errors import UserError, listing
from eightstep.model.censoring import Censoring
from eightstep.model.model import Model
from eightstep.model.response import Response
from eightstep.model.rows import Rows
from eightstep.model.survival import Survival, is_plain_status, status_choices
from eightstep.wording import counted, joined, significant


def check_censoring(table: Table, outcome: str) -> list[Finding]:
    """For a plain outcome. It says nothing unless the table has what looks like its status."""
    glance, columns = table.grid.cells.iloc[:: len(table.grid.cells) // 2000 + 1], {}
    times = list(dict.fromkeys([outcome, *Sources.of(table, [outcome]).columns]))
    for name in [
        *times,
        *(str(name) for name, own in glance.items() if own.nunique() <= 6 or is_named_like_person(str(name))),
    ]:
        with suppress(UserError):
            columns[name] = table.column(name)
    frame = pd.DataFrame(columns)
    if frame[outcome].nunique() <= 4:
        return []
    statuses = list(dict.fromkeys(name for time in times if time in frame for name in censoring_columns(frame, time)))
    if not (statuses := [name for name in statuses if name not in times]):
        return []
    status = frame[statuses[0]]
    events = [quoted(statuses[0])] if is_plain_status(status) else status_choices(status)
    finding = Finding(
        1,
        "censoring",
        "warn",
        f"'{outcome}' looks like a time to an event, with its status in {listing(statuses, 3)}. The models take every "
        "time as complete. If some were censored, all answers are biased.",
        f"Write the outcome as {joined((f'`Surv({quoted(outcome)}, {own})`' for own in events), last='or')}, "
        "with the event that you mean.",
        Numbers.of(
            "statuses",
            "The columns that may tell events from censored times.",
            ["column", "distinct values", "rows with the commonest"],
            [(name, frame[name].nunique(), int(frame[name].value_counts().max())) for name in statuses],
        ),
    )
    return [finding]


def refuse_misread_rows(table: Table, written: Censoring, known: Collection[str]) -> None:
    """Layouts that would fit, and give wrong answers. `known` are study.id and the groups."""
    columns = {role: table.column(written.column(role)) for role in written.arguments}
    if written.is_survival and all(own.dtype.kind == "f" for role, own in columns.items() if role != "event"):
        _refuse_blank_for_censored(columns["time"], columns["event"])
        _refuse_repeated_outcomes(table, pd.DataFrame(columns))
        if "entry" in columns:
            _refuse_unnamed_people(table, columns["entry"], columns["time"], known)


def _refuse_blank_for_censored(time: pd.Series, status: pd.Series) -> None:
    if status.nunique() == 1 and (blank := status.isna() & time.notna()).any():
        raise UserError(
            f"the status is blank in row {blank.idxmax()}, and the same in every row that has one. If a blank means "
            "censored, write the event as !is_missing(status). "
            "If it means unknown, leave those rows out with data.where."
        )


def _refuse_repeated_outcomes(table: Table, outcome: pd.DataFrame) -> None:
    for grouping in (own for own in groupings(table) if own.is_named):
        rows = outcome.assign(member=grouping.members).dropna()
        repeats = rows["member"].duplicated().sum()
        if repeats >= 10 and rows.duplicated().sum() == repeats:
            raise UserError(
                f"rows with the same '{grouping.name}' all repeat one time and status, so each event would count "
                "several times. Keep one row for each with data.where, or give each row its own stretch of time with "
                "Surv(entry, exit, event)."
            )


def _refuse_unnamed_people(table: Table, entry: pd.Series, exit_: pd.Series, known: Collection[str]) -> None:
    """Rows that continue each other would otherwise be counted, averaged over and held out as separate people."""
    if any(continued_by(entry, exit_, table.column(own)) for own in known):
        return
    for grouping in groupings(table):
        if continued_by(entry, exit_, grouping.members):
            raise UserError(
                f"rows with the same '{grouping.name}' continue each other, and so look like one person's. "
                f"Say so with study: {{id: {grouping.name}}}."
            )


def check_lost_events(response: Response, frame: pd.DataFrame, kept: Array, primary: str) -> list[Finding]:
    """Few dropped rows can hold many of the events, as when a predictor is blank once the event has happened."""
    if not isinstance(response, Survival) or kept.all():
        return []
    has_event = condition(Node("name", response.status), Scope.of(frame, {})).fillna(False).to_numpy(bool)
    lost, events, dropped = int(has_event[~kept].sum()), int(has_event.sum()), int((~kept).sum())
    message = f"The {counted(dropped, 'dropped row')} ({dropped / len(kept):.1%}) held "
    message += f"{lost:,} of the {events:,} events ({lost / events:.1%})."
    finding = verdict(
        1,
        "lost_events",
        lost > MOST_DROPPED_SHARE * events and hypergeom.sf(lost - 1, len(kept), events, dropped) < FALSE_ALARM_RATE,
        message,
        f"{message} That is more than chance explains, so the risks are too low, and the ratios may be biased.",
        "A predictor that was measured during follow-up may be blank because of the event. Leave it out.",
        Numbers.of(
            "lost_events",
            "The events among the kept and the dropped rows.",
            ["", "rows", "events"],
            [("kept", len(kept) - dropped, events - lost), ("dropped", dropped, lost)],
        ),
        about=f"the rows of {primary}",
    )
    return [finding]


def check_events_by_level(model: Model, frame: pd.DataFrame, rows: Rows, mask: Mask) -> Finding:
    names = [name for name in model.predictors if name in categories_of(model, frame) or frame[name].nunique() == 2]
    empty = []
    for cause, name in ((cause, name) for cause in model.causes for name in names):
        codes, levels = codes_of(frame[name]), levels_of(frame[name])
        sizes, events = np.bincount(codes), np.bincount(codes, cause.rows(rows).has_event)
        for code in np.flatnonzero((events == 0) & (sizes > 0)):
            level = levels[code]
            shown = mask.stand_in(name, level) or (level if isinstance(level, str) else significant(level, 6))
            empty.append((f"{name} = {shown}", "competing events" if cause.prefix else "events", int(sizes[code])))
    return verdict(
        2,
        "no_events",
        empty,
        "No level of a predictor is without events.",
        f"There are {joined((f'no {kind} where {level}' for level, kind, _ in empty), 4)}. "
        "The data bound that hazard on one side only, so its ratios, and the probability of their direction, lean on "
        "the prior.",
        "Report the counts. Merge a rare level, or give it a prior that you can defend in `priors.terms`.",
        Numbers.of("no_events", "The levels without events.", ["level", "has no", "rows"], empty),
    )
