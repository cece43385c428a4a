"""The entry point of every worker. The server imports it once, with all the libraries behind it."""

import gc
import json
import logging
import time
from importlib import import_module
from pathlib import Path

import h5netcdf  # noqa: F401 - xarray would otherwise import it in each fit

from eightstep.config import Config
from eightstep.figures.canvas import warm_up
from eightstep.runtime.layout import Layout
from eightstep.runtime.progress import start_reporting
from eightstep.runtime.records import save
from eightstep.steps.job import Job
from eightstep.steps.plan import MODULE_OF
from eightstep.steps.prepare import prepare

TASKS = {task: getattr(import_module(f"eightstep.steps.{module}"), task) for task, module in MODULE_OF.items()}
warm_up()
gc.freeze()  # Or each worker's collector copies the server's memory by walking it.


def run(
    log: Path, layout: Layout, task: str, name: str, threads: int, source: tuple[Config, Path, bool] | None
) -> None:
    started = time.monotonic()
    log.parent.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(filename=log, filemode="w", level=logging.INFO, format="%(asctime)s %(message)s", force=True)
    logging.captureWarnings(True)
    logging.getLogger("cmdstanpy").handlers = [logging.NullHandler()]
    start_reporting(f"{task} {name}".strip())
    if source:
        prepare(layout, *source)
    else:
        job = Job(layout, name, threads, json.loads(layout.plan.read_bytes()))
        save(layout.record(task, name), job.plan["keys"][task][name], TASKS[task](job))
    logging.getLogger(__name__).info("%s finished in %.2f s", task, time.monotonic() - started)
