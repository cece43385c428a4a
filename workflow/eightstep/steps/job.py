"""What a step is handed: the prepared analysis, and the results of earlier steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from eightstep.answers.questions import Question
from eightstep.answers.scenarios import Followers
from eightstep.config import Candidate, Config
from eightstep.data.rows import Selection
from eightstep.engine.fitting import Fit
from eightstep.errors import UserError
from eightstep.model.candidate import Model
from eightstep.model.rows import Rows
from eightstep.runtime.layout import Layout
from eightstep.runtime.records import load, stored_key


@dataclass(frozen=True)
class Analysis:
    config: Config
    checksum: str
    selection: Selection
    identifiers: list[str]
    """Grouping columns. Their values never reach the report."""


@dataclass(frozen=True)
class Prepared:
    candidate: Candidate
    model: Model
    followers: Followers
    focus: list[str]
    questions: list[Question]


@dataclass(frozen=True)
class Job:
    layout: Layout
    name: str
    threads: int
    plan: dict[str, Any]

    @cached_property
    def analysis(self) -> Analysis:
        return self.shared("analysis")

    @property
    def config(self) -> Config:
        return self.analysis.config

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows that all candidates share."""
        return self.shared("rows")

    @cached_property
    def prepared(self) -> Prepared:
        return self.result("prepared")

    @property
    def model(self) -> Model:
        return self.prepared.model

    @cached_property
    def rows(self) -> Rows:
        return self.model.rows(self.frame)

    @cached_property
    def fit(self) -> Fit:
        return self.result("fit_model")

    def result(self, task: str) -> Any:
        return self._load(task, self.name)

    def shared(self, task: str) -> Any:
        return self._load(task, "")

    def _load(self, task: str, name: str) -> Any:
        """Whatever the scheduler decided, nothing is built on a result from other data, settings or code."""
        path, keys = self.layout.record(task, name), self.plan["keys"]
        if stored_key(path) != (keys[task][name] if task in keys else self.plan["inputs_key"]):
            raise UserError(
                f"{path} is missing or out of date. Run again with --forcerun {task if task in keys else 'prepare'}."
            )
        return load(path)

    def of(self, name: str) -> "Job":
        return replace(self, name=name)

    def file(self, file: str) -> Path:
        return self.layout.model_file(self.name, file)
