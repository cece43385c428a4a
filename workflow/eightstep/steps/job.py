"""What a step is handed. It gives only the facts and results that the task declares, and so its fingerprint covers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from eightstep.answers.questions import Asked
from eightstep.answers.scenarios import Scenarios
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit
from eightstep.errors import UserError
from eightstep.imputation.gaps import Gaps
from eightstep.imputation.unknown import blind_designs
from eightstep.model.blueprint import Blueprint
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.runtime.layout import Layout
from eightstep.runtime.records import load, stored_key
from eightstep.steps.facts import Columns
from eightstep.tasks import TASKS
from eightstep.tasks.outline import Outline, is_needed_by, model_of
from eightstep.tasks.task import COMPARED, MODEL, Task
from eightstep.validation.blind import Blind

NEW_ROWS = "new_rows"
"""This fact can be large, and so has a record of its own."""


class UndeclaredError(Exception):
    """A fault in eightstep: a step reached for something that its task does not declare."""


@dataclass(frozen=True)
class Job:
    task: Task
    name: str
    threads: int
    _layout: Layout
    _plan: dict[str, Any]
    _subject: str | None = None
    """In a job for all models, the one that this view is of."""
    _view: str = ""
    _prepared: dict[tuple[str, str], Any] = field(default_factory=dict)

    @cached_property
    def _outline(self) -> Outline:
        return Outline(**self._plan["outline"])

    @property
    def model_name(self) -> str:
        if self.task.each == "{program}":
            return self._outline.user_of(self.name)
        return self._subject or model_of(self.name)

    @property
    def models(self) -> dict[str, Self]:
        """A view of each."""
        self._require(not self.task.each, "the other models")
        return {name: replace(self, _subject=name) for name in self._outline.models}

    @cached_property
    def compared(self) -> Self:
        """A view of this model as it is set beside the other candidates."""
        return replace(self, _view=COMPARED)

    def _require(self, is_declared: bool, what: str) -> None:
        if not is_declared:
            raise UndeclaredError(f"the task {self.task.name} does not declare {what}")

    def read(self, fact: str) -> Any:
        shared = {fact: self._of_prepare(fact)} if fact == NEW_ROWS else self._of_prepare("analysis")
        name = fact if fact in shared else self._view + fact
        self._require(name in self.task.reads, f"the fact '{name}'")
        value = shared[name] if name in shared else self._of_prepare("prepared", self.model_name)[name]
        return value.of(self._of_prepare("rows")) if isinstance(value, Columns) else value

    def results(self, task: str) -> list[Any]:
        """Of each of the task's jobs for this model. There may be none."""
        need = self._view + task if TASKS[task].each else task
        self._require(need in self.task.needs, f"the result of '{need}'")
        jobs = self._outline.jobs_for(need, self.model_name)
        return [self._load(*job) for job in jobs if is_needed_by(self.name, job)]

    def result(self, task: str) -> Any:
        """None if this model has no such job."""
        return next(iter(self.results(task)), None)

    def file(self, file: str) -> Path:
        """Where to write one of the task's files, given from the results folder or from the model's."""
        declared = [own.replace(MODEL, self.model_name) for own in self.task.files]
        found = [own for own in declared if own in (file, f"models/{self.model_name}/{file}")]
        self._require(bool(found), f"the file {file}")
        return self._layout.root / found[0]

    @property
    def root(self) -> Path:
        """The results folder, from which pictures give their paths."""
        return self._layout.root

    def _of_prepare(self, record: str, name: str = "") -> Any:
        if (record, name) not in self._prepared:
            self._prepared[record, name] = self._load(record, name)
        return self._prepared[record, name]

    def _load(self, task: str, name: str) -> Any:
        """Whatever the scheduler decided, nothing is built on a result from other data, settings or code."""
        path, keys = self._layout.record(task, name), self._plan["keys"]
        if stored_key(path) != (keys[task][name] if task in keys else self._plan["inputs_key"]):
            raise UserError(
                f"{path} is missing or out of date. Run again with --forcerun {task if task in keys else 'prepare'}."
            )
        return load(path)

    @property
    def model(self) -> Model:
        return self.read("model")

    @property
    def sampler(self) -> Sampler:
        return self.read("sampler")

    @property
    def blueprint(self) -> Blueprint:
        return self.read("blueprint")

    @property
    def asked(self) -> Asked:
        return self.read("asked")

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The model's own columns, in its rows."""
        return self.read("frame")

    @cached_property
    def variables(self) -> pd.DataFrame:
        """Also those that its questions name, and all that any is derived from."""
        return self.read("variables")

    @cached_property
    def scenarios(self) -> Scenarios:
        return Scenarios(self.model, self.variables, self.blueprint)

    @property
    def gaps(self) -> Gaps | None:
        return self.read("gaps")

    @property
    def batch(self) -> int:
        return int(self.name.partition("/")[2])

    @cached_property
    def blind(self) -> Blind | None:
        return blind_designs(self.model, self.gaps, self.rows, self.sampler.seed) if self.gaps else None

    @cached_property
    def rows(self) -> Rows:
        return self.model.rows(self.frame)

    @cached_property
    def fit(self) -> Fit:
        return self.result("fit_model")
