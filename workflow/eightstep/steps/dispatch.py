"""The entry point of every worker. The server imports it once, with all the libraries behind it."""

import gc
import logging
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import h5netcdf  # noqa: F401 - xarray would otherwise import it in each fit

from eightstep.config import Config
from eightstep.figures.canvas import warm_up
from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import REPORT, Entry, writing_as
from eightstep.runtime.progress import start_reporting
from eightstep.runtime.records import planned_key, save, sign_plan, signed_plan
from eightstep.steps.job import Job
from eightstep.steps.prepare import prepare
from eightstep.steps.pruning import clear_outdated, superseding
from eightstep.tasks import TASKS

STEPS = {name: getattr(import_module(f"eightstep.steps.{task.module}"), name) for name, task in TASKS.items()}
warm_up()
gc.freeze()  # Or each worker's collector copies the server's memory by walking it.


def run(
    log: Path, layout: Layout, task: str, name: str, threads: int, source: tuple[Config, Path, bool] | None
) -> None:
    started = time.monotonic()
    ledger, plan = layout.ledger, {} if source else signed_plan(layout)
    entry = Entry("", task, name, planned_key(plan, task, name) or "")
    with superseding(ledger, entry), writing_as(ledger, entry):
        ledger.claim(replace(entry, file=log.relative_to(layout.root).as_posix()))
        _log_to(log)
        start_reporting(f"{task} {name}".strip())
        if source:
            prepare(layout, *source)
            sign_plan(layout)
        else:
            save(layout.record(task, name), entry.key, STEPS[task](Job(TASKS[task], name, threads, layout, plan)))
    if not source and REPORT in TASKS[task].files:
        clear_outdated(ledger)
    logging.getLogger(__name__).info("%s finished in %.2f s", task, time.monotonic() - started)


def _log_to(log: Path) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=log, filemode="w", level=logging.INFO, format="%(asctime)s %(message)s", force=True)
    logging.captureWarnings(True)
    logging.getLogger("cmdstanpy").handlers = [logging.NullHandler()]
