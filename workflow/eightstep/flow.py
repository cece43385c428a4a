"""What the Snakefile needs: the config, which jobs are due, and a way to run one. It imports nothing heavy.

File dates decide nothing. `prepare` writes each job's fingerprint into the plan, and a job stores it in its
record. Where the two differ, the job gets an input that is newer than its outputs: the file `due`.
"""

import os
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from eightstep.config import Config
from eightstep.config_file import merged, read_yaml, validate
from eightstep.errors import UserError
from eightstep.runtime import slurm
from eightstep.runtime.inputs import files_read, input_files, inputs_key
from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import Entry, is_result
from eightstep.runtime.locations import BUNDLE, EXAMPLE_CONFIG
from eightstep.runtime.lock import hold_lock
from eightstep.runtime.outputs import files_of
from eightstep.runtime.ownership import EXAMPLE, Ownership, known_as, note
from eightstep.runtime.progress import say
from eightstep.runtime.records import is_made, planned_key, signed_plan, stored_key
from eightstep.runtime.terminal import TOLD, Failures, plain_errors
from eightstep.runtime.workers import run_in_worker, start_server
from eightstep.steps.pruning import prune
from eightstep.tasks import TASKS
from eightstep.tasks.outline import Outline, calibration_batches, imputation_batches
from eightstep.tasks.resources import Size
from eightstep.tasks.task import Task

_ONLY_LOOKS = re.compile(r"-[a-zA-Z]*[nlSD][a-zA-Z]*|--(dry-?run|\w*dag|\w+graph|lint|list.*|.*summary|report(=.*)?)")


def only_looks() -> bool:
    """Whether the command runs no job. Snakemake itself knows that only after it has read the Snakefile."""
    return any(map(_ONLY_LOOKS.fullmatch, sys.argv[1:]))


def retire_results(layout: Layout, configs: list[Path], is_module: bool = False) -> None:
    """After a fault in a config or its files, so that its old results cannot pass for those of the new one."""
    folder = Ownership(layout, known_as(layout, configs))
    if not folder.has_results:
        return
    with suppress(UserError):
        if folder.owner in ("", EXAMPLE, folder.claimant) and all(map(Path.is_file, configs)) and not only_looks():
            if not is_module:
                hold_lock(layout.state / "lock")
            folder.take_files()
            layout.set_report_aside()
    if layout.report.exists():
        say(f"Nothing was run: {layout.report} is the old report, from an earlier run.")
    else:
        _say_what_is_outdated(layout)


def _say_what_is_outdated(layout: Layout) -> None:
    if layout.outdated_report.exists():
        say(f"{layout.outdated_report} is the old report, from an earlier run.")
    if layout.outdated.exists():
        say(f"The tables and figures that are out of date are now in {layout.outdated}.")


def _dates(*paths: Path) -> list[int]:
    return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]


class Flow:
    def __init__(self, workflow: Any, given: Mapping[str, Any]) -> None:
        self.workflow = workflow
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.layout = Layout(Path(workflow.modifier.path_modifier.replace_prefix("results/")))
        self._earlier_rules = {rule.name for rule in workflow.rules}
        self._plan: tuple[object, dict[str, Any]] = (None, {})
        self._entries: tuple[object, list[Entry]] = (None, [])
        self._failures = Failures(f"{self.layout.root}/logs/", self._spawns_jobs, not workflow.is_main_process)
        if not workflow.output_settings.verbose:
            logger.addFilter(self._failures)
        files = [workflow.main_snakefile] if self.is_module else workflow.config_settings.configfiles
        self._sources = [Path(file) for file in files] or [EXAMPLE_CONFIG]
        self.is_example = self._sources[0].resolve() == EXAMPLE_CONFIG
        self.base = Path() if self.is_module else self._sources[0].parent
        with plain_errors(self._retire_results):
            self.config = self._load(given)

    def _load(self, given: Mapping[str, Any]) -> Config:
        if self.is_module:  # A parent workflow may yet make its inputs.
            return validate(given)
        content: dict[str, Any] = {}
        for layer in [*map(read_yaml, self._sources), self.workflow.config_settings.config]:
            content = merged(content, layer)
        config = validate(content)
        for path in input_files(config, self.base) if self.workflow.is_main_process else []:
            if not path.is_file():
                raise UserError(
                    f"there is no file {path}. Paths (data.path, predict, stan) are relative to the config file."
                )
        return config

    def _retire_results(self) -> None:
        if self.workflow.is_main_process:
            retire_results(self.layout, self._sources, self.is_module)

    def _spawns_jobs(self) -> bool:
        """Such a job shows its own error."""
        return bool(self.workflow.executor_plugin) and self.workflow.executor_plugin.name == "local"

    @cached_property
    def _folder(self) -> Ownership:
        # In a clone, the example's config may have been edited into an analysis of the user's own table.
        is_example = self.is_example and self.inputs[0].resolve() == BUNDLE / "config/data/bdims.csv"
        return Ownership(self.layout, EXAMPLE if is_example else known_as(self.layout, self._sources))

    def take_folder(self) -> None:
        """Once the rules are known. Every refusal comes before anything is touched."""
        rules = [rule for rule in self.workflow.rules if rule.name not in self._earlier_rules and rule.log]
        for rule in rules:
            slurm.keep_names_as_text(rule)
            if task := TASKS.get(rule.params.get("task")):
                rule.docstring = task.summary
        if not self.workflow.is_main_process:
            return
        # A file where the others' results go is in the way only of a run that asks for them.
        asked = [
            name
            for name, own in TASKS.items()
            if not own.on_demand and (self.config.predict or own.only != "predicted")
        ]
        with plain_errors(lambda: say(f"Nothing was run. Any results in {self.layout.root} are from an earlier run.")):
            folder, is_real = self._folder, not only_looks()
            folder.check_owner()
            outputs = {file for name in ["prepare", *asked] for file in self._files_of(name)}
            folder.check_inputs([*self._sources, *files_read(self.config, self.base)], outputs)
            is_prepared = self.is_current("prepare")
            folder.check_way(outputs, quick=is_prepared)
            if is_real:
                if not self.is_module:
                    hold_lock(self.layout.state / "lock")
                folder.take()
            note(self.layout.due, str(time.time_ns()))  # New content too, or Snakemake's checksum would excuse it.
            folder.settle_dates()
            if is_real and is_prepared and any(entry.is_aside for entry in folder.entries.values()):
                prune(self.layout, self.plan)

    def _files_of(self, task: str) -> set[str]:
        names = {"", *self.config.models}
        earlier = {e.home for e in self._folder.entries.values() if e.task == task and e.name in names}
        return earlier | files_of(self.layout, task, self.config.models)

    def check_way(self, task: Task) -> None:
        """When a run turns out to need a task."""
        if task.on_demand and self.workflow.is_main_process:
            with plain_errors():
                Ownership(self.layout, self._folder.claimant).check_way(self._files_of(task.name))

    def share_one_server(self) -> None:
        """No profile reaches a cluster job, which would start Snakemake and load the libraries for each of its steps.

        The setting exists only from the time that the DAG is built.
        """
        if not self.workflow.is_main_process:
            self.workflow.execution_settings.use_threads = True

    @property
    def inputs(self) -> list[Path]:
        return input_files(self.config, self.base)

    @property
    def plan(self) -> dict[str, Any]:
        if (dates := _dates(self.layout.plan, self.layout.record("prepare"))) != self._plan[0]:
            with plain_errors():
                self._plan = dates, signed_plan(self.layout)
        return self._plan[1]

    @property
    def outline(self) -> Outline:
        if self.is_preview:
            models, batches = list(self.config.models), calibration_batches(self.config.calibration.simulations)
            outline = Outline(dict.fromkeys(models, "Stan"), batches, models if self.config.predict else [], [], [])
            count = imputation_batches(self.config.impute.imputations) if self.config.impute else 0
            return replace(outline, imputed=models * bool(count), imputation_batches=count)
        with plain_errors():
            if not self.plan:
                raise UserError(
                    f"{self.layout.plan} was not signed with the secret in this machine's cache. "
                    "Every node must see the same cache: set EIGHTSTEP_CACHE to a shared folder."
                )
        return Outline(**self.plan["outline"])

    @property
    def is_preview(self) -> bool:
        """A dry run or --dag before any real run. It shows every step, not only the checkpoint."""
        return not self.plan and (self.workflow.dryrun or self.workflow.executor_plugin is None)

    @cached_property
    def _inputs_key(self) -> str:
        with plain_errors(self._retire_results):
            return inputs_key(self.config, self.base)

    def _made_by(self, task: str, name: str) -> list[Entry]:
        if (dates := _dates(self.layout.ledger.folder)) != self._entries[0]:
            self._entries = dates, self.layout.ledger.entries()
        job = task, name, planned_key(self.plan, task, name) or ""
        return [entry for entry in self._entries[1] if (entry.task, entry.name, entry.key) == job]

    def is_current(self, task: str, name: str = "") -> bool:
        """Whether the job was done on what the plan says, and all that it wrote is still there."""
        if task == "prepare" and not self.workflow.is_main_process:
            return True
        entries = [entry for entry in self._made_by(task, name) if not entry.file.startswith("logs/")]
        if task == "prepare":
            records = [self.layout.root / entry.file for entry in entries if not entry.content]
            is_done = self.plan.get("inputs_key") == self._inputs_key and all(map(stored_key, records))
        else:
            is_done = is_made(self.layout, self.plan, task, name)
        return is_done and all(not e.is_aside and self.layout.ledger.is_intact(e, quick=True) for e in entries)

    def pictures(self, task: str, name: str) -> list[str]:
        """Those of a job that is current, relative to the results folder."""
        entries = self._made_by(task, name) if self.is_current(task, name) else []
        return sorted(entry.file for entry in entries if is_result(entry.file) and entry.file.endswith(".png"))

    def size(self, wildcards: Any) -> Size:
        model = wildcards.get("model", self.config.primary_model)
        return Size(**self.plan.get("sizes", {}).get(model, {}))

    def start(self) -> None:
        """Before the first job of a real run."""
        with plain_errors():
            if only_looks():  # An argument only seemed to say so.
                hold_lock(self.layout.state / "lock")
                self._folder.take()
            start_server()
            os.environ["PYTHONSAFEPATH"] = "1"  # Or a cluster job imports from the working directory first.
            if self.workflow.executor_plugin and self.workflow.executor_plugin.name == "slurm":
                slurm.cancel_leftovers()
                slurm.Supervisor(self.workflow.scheduler._executor, self._failures.tell, self._is_done)
            if not self.is_current("prepare"):
                self.layout.set_report_aside()

    def _is_done(self, job: Any) -> bool:
        return all(self.is_current(member.name, "/".join(member.wildcards)) for member in slurm.members(job))

    def run(self, task: str, wildcards: Any, threads: int = 1) -> None:
        name = "/".join(wildcards)
        source = (self.config, self.base, self.is_example) if task == "prepare" else None
        try:
            run_in_worker(self.layout.log(task, name), self.layout, task, name, threads, source)
        except UserError as error:
            self._failures.tell(f"{name + ': ' if name else ''}{error}")
            raise WorkflowError(TOLD) from None
        if milestone := "Read the table and checked the config." if source else TASKS[task].milestone:
            say(milestone.format(name))

    def report_success(self) -> None:
        if self.layout.report.exists():
            say(f"The report is {self.layout.report.absolute()}")

    def report_failure(self) -> None:
        _say_what_is_outdated(self.layout)
