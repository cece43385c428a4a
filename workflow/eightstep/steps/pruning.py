"""Keeping in place only the results that the plan vouches for, so that none passes for current after a failed run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import Entry, Ledger, is_result
from eightstep.runtime.records import is_made, planned_key


def prune(layout: Layout, plan: dict[str, Any]) -> None:
    """Sets aside what is out of date, brings back what is current again, and drops the work of jobs that are gone."""
    ledger, has_record = layout.ledger, cache(lambda task, name: is_made(layout, plan, task, name))
    entries = [entry for entry in ledger.entries() if entry.task != "prepare"]
    current = {e for e in entries if e.key == planned_key(plan, e.task, e.name) and has_record(e.task, e.name)}
    ledger.set_aside(entry for entry in entries if entry not in current)
    for entry in entries:
        if entry in current:
            if entry.is_aside and ledger.is_intact(entry):
                ledger.move(entry, entry.home)
        elif not is_result(entry.file) and not planned_key(plan, entry.task, entry.name):
            _remove(ledger, entry)


@contextmanager
def superseding(ledger: Ledger, job: Entry) -> Iterator[None]:
    """Round a job, which may write fewer files than it did. What was set aside stays unless the job makes its equal."""
    earlier = [entry for entry in ledger.entries(job.task) if entry.name == job.name]
    for entry in (entry for entry in earlier if not entry.is_aside):
        ledger.discard(entry)
    yield
    for entry in (entry for entry in earlier if entry.is_aside and entry.key == job.key):
        _remove(ledger, entry)


def clear_outdated(ledger: Ledger) -> None:
    """Once there is a new report."""
    for entry in ledger.entries():
        if entry.is_aside:
            _remove(ledger, entry)


def _remove(ledger: Ledger, entry: Entry) -> None:
    ledger.discard(entry)
    ledger.remove_empty_folders(entry.file)
