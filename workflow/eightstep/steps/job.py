"""What a step is handed: the prepared analysis, and the results of earlier steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from eightstep.answers.questions import Asked
from eightstep.arrays import Array
from eightstep.checks.findings import Finding
from eightstep.config import Candidate, Config
from eightstep.data.mask import Mask
from eightstep.data.rows import Selection, only_rows
from eightstep.engine.fitting import Fit
from eightstep.errors import UserError
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.runtime.layout import Layout
from eightstep.runtime.records import load, stored_key

_ON_SHARED_ROWS = {"fit_model": "fit_shared", "score_rows": "score_shared"}


@dataclass(frozen=True)
class Analysis:
    config: Config
    shown_config: Config
    """With whatever could single out a person hidden."""
    checksum: str
    columns: list[str]
    """All that the candidates and compare.group name."""
    groups: list[str]
    mask: Mask
    selection: Selection
    """The primary model's."""
    findings: list[Finding]
    """On the table and the config, before any model."""


@dataclass(frozen=True)
class Prepared:
    candidate: Candidate
    model: Model
    variables: list[str]
    """Its columns, those that its questions name, and all that they are derived from."""
    kept: Array
    """Which of the table's rows it is fitted to."""
    asked: Asked
    for_comparison: "Prepared | None" = None
    """On the rows that all candidates share, and with the questions that all are asked, where either differs."""

    @property
    def compared(self) -> "Prepared":
        return self.for_comparison or self

    @property
    def is_refitted(self) -> bool:
        return self.compared.model is not self.model

    def frame(self, table: pd.DataFrame) -> pd.DataFrame:
        return only_rows(table[self.variables], self.kept)


@dataclass(frozen=True)
class Job:
    layout: Layout
    name: str
    threads: int
    plan: dict[str, Any]
    is_compared: bool = False

    @cached_property
    def analysis(self) -> Analysis:
        return self.shared("analysis")

    @property
    def config(self) -> Config:
        return self.analysis.config

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.prepared.frame(self.shared("rows"))

    @property
    def all_columns(self) -> pd.DataFrame:
        """This model's rows, with the other candidates' columns too, which may have gaps there."""
        names = list(dict.fromkeys(self.analysis.columns + self.prepared.variables))
        return only_rows(self.shared("rows")[names], self.prepared.kept)

    @cached_property
    def compared(self) -> "Job":
        """This model as it is set beside the other candidates."""
        return replace(self, is_compared=True)

    @cached_property
    def prepared(self) -> Prepared:
        own = self.result("prepared")
        return own.compared if self.is_compared else own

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
        is_refitted = self.is_compared and self.name in self.plan["refitted"]
        return self._load(_ON_SHARED_ROWS.get(task, task) if is_refitted else task, self.name)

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
        return replace(self, name=name, is_compared=False)

    def file(self, file: str) -> Path:
        return self.layout.model_file(self.name, file)
