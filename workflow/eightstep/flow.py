"""What the Snakefile needs: the config, which jobs are due, and a way to run one. It imports nothing heavy.

File dates decide nothing. `prepare` writes each job's fingerprint into the plan, and a job stores it in its
record. Where the two differ, the job gets an input that is newer than its outputs: the file `due`.
"""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError

from eightstep.config import Config
from eightstep.config_file import merged, read_yaml, validate
from eightstep.errors import UserError
from eightstep.runtime.inputs import input_files, inputs_key
from eightstep.runtime.layout import Layout
from eightstep.runtime.locations import EXAMPLE_CONFIG
from eightstep.runtime.lock import hold_lock
from eightstep.runtime.progress import say
from eightstep.runtime.records import stored_key
from eightstep.runtime.resources import Size
from eightstep.runtime.slurm import cancel_leftovers
from eightstep.runtime.workers import run_in_worker, start_server

_MILESTONES = {
    "prepare": "Read the table and checked the config.",
    "simulate_ranks": "Fitted the simulated tables of batch {}.",
    "fit_model": "Fitted {}.",
    "check_predictions": "Checked the predictions of {}.",
    "refit_alternatives": "Refitted {} under its alternatives.",
    "cross_validate": "Cross-validated {}.",
    "compare_models": "Compared the models.",
}


@contextmanager
def plain_errors(layout: Layout | None = None) -> Iterator[None]:
    """End the run with the message alone."""
    try:
        yield
    except (UserError, OSError) as error:
        say(f"eightstep: {error}")
        if layout and layout.report.exists():
            say(f"Nothing was run: {layout.report} is the old report, from an earlier run.")
        sys.stdout.flush()
        os._exit(1)  # Snakemake would catch SystemExit, and bury the message under a traceback.


class Flow:
    def __init__(self, workflow: Any, given: Mapping[str, Any]) -> None:
        self.workflow = workflow
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.layout = Layout(Path(workflow.modifier.path_modifier.replace_prefix("results/")))
        self._plan: tuple[int, dict[str, Any]] = (0, {})
        self._failures: list[str] = []
        with plain_errors(self.layout):
            self.config, self.base, self.is_example = self._load(given)
            if workflow.is_main_process:
                self._check_inputs()
                self._mark_due()

    def _load(self, given: Mapping[str, Any]) -> tuple[Config, Path, bool]:
        if self.is_module:
            return validate(given), Path(), False
        settings = self.workflow.config_settings
        files = [Path(file) for file in settings.configfiles] or [EXAMPLE_CONFIG]
        content: dict[str, Any] = {}
        for layer in [*map(read_yaml, files), settings.config]:
            content = merged(content, layer)
        is_example = files[0].resolve() == EXAMPLE_CONFIG
        others = self.plan.get("is_example") is False or (not self.plan and self.layout.report.exists())
        if others and not settings.configfiles and self.workflow.is_main_process:
            raise UserError(
                f"{self.layout.root} holds another analysis, which the example would overwrite. "
                "Name that analysis's config, or choose an empty folder with --directory."
            )
        return validate(content), files[0].parent, is_example

    def _check_inputs(self) -> None:
        for path in [] if self.is_module else self.inputs:  # A parent workflow may yet make them.
            if not path.is_file():
                raise UserError(
                    f"there is no file {path}. Paths (data.path, predict, stan) are relative to the config file."
                )

    def _mark_due(self) -> None:
        self.layout.work.mkdir(parents=True, exist_ok=True)
        seen = Path(".snakemake", "eightstep")
        if not seen.exists():  # In a copied folder the dates are in any order, and would cause needless refits.
            moment = time.time() - 2
            for path in self.layout.root.rglob("*"):
                os.utime(path, (moment, moment))
            seen.parent.mkdir(exist_ok=True)
            seen.touch()
        self.layout.due.write_text(str(time.time_ns()))  # New content too, or Snakemake's checksum would excuse it.

    @property
    def inputs(self) -> list[Path]:
        return input_files(self.config, self.base)

    @property
    def plan(self) -> dict[str, Any]:
        if not self.layout.plan.exists():
            return {}
        if (modified := self.layout.plan.stat().st_mtime_ns) != self._plan[0]:
            self._plan = modified, json.loads(self.layout.plan.read_bytes())
        return self._plan[1]

    @property
    def is_preview(self) -> bool:
        """A dry run or --dag before any real run. It shows every step, not only the checkpoint."""
        return not self.plan and (self.workflow.dryrun or self.workflow.executor_plugin is None)

    @property
    def provisional_plan(self) -> dict[str, Any]:
        models = self.config.models
        return {"programs": dict.fromkeys(models, "Stan"), "predicted": list(models) if self.config.predict else []}

    @cached_property
    def _inputs_key(self) -> str:
        with plain_errors(self.layout):
            return inputs_key(self.config, self.base)

    def is_current(self, task: str, name: str = "") -> bool:
        if task == "prepare":
            return not self.workflow.is_main_process or self.plan.get("inputs_key") == self._inputs_key
        return bool(self.plan) and stored_key(self.layout.record(task, name)) == self.plan["keys"][task].get(name, "")

    def size(self, model: str) -> Size:
        return Size(**self.plan.get("sizes", {}).get(model, {}))

    def start(self) -> None:
        """Before the first job of a real run."""
        with plain_errors():
            hold_lock(self.layout.work / "lock")
            start_server()
            if self.workflow.executor_plugin and self.workflow.executor_plugin.name == "slurm":
                cancel_leftovers()
            if not self.is_current("prepare"):
                self.layout.set_report_aside()

    def run(self, task: str, wildcards: Any, threads: int = 1) -> None:
        name = "/".join(wildcards)
        source = (self.config, self.base, self.is_example) if task == "prepare" else None
        try:
            run_in_worker(self.layout.log(task, name), self.layout, task, name, threads, source)
        except UserError as error:
            self._failures.append(f"eightstep: {name + ': ' if name else ''}{error}")
            raise WorkflowError(self._failures[-1]) from None
        if task in _MILESTONES:
            say(_MILESTONES[task].format(name))

    def report_success(self) -> None:
        if self.layout.report.exists():
            say(f"The report is {self.layout.report.absolute()}")

    def report_failure(self) -> None:
        """Repeats the cause, which Snakemake's own messages have pushed up the terminal."""
        for failure in list(dict.fromkeys(self._failures))[:3]:
            say(f"\n{failure}\n")
        if self.layout.outdated_report.exists():
            say(f"The old report is out of date, and is now {self.layout.outdated_report}.")
