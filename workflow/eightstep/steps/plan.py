"""Each job's fingerprint: its code, the facts that it reads, and the fingerprints of the jobs that it needs."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from eightstep.runtime.code import code_digest
from eightstep.runtime.fingerprints import digest
from eightstep.runtime.inputs import library_versions
from eightstep.steps.digests import Digests
from eightstep.steps.facts import Facts
from eightstep.tasks import TASKS
from eightstep.tasks.outline import Outline, model_of
from eightstep.tasks.task import Task


def make_plan(outline: Outline, shared: Facts, by_model: Mapping[str, Facts], table: pd.DataFrame) -> dict[str, Any]:
    digests, versions = Digests(table), library_versions()
    keys: dict[str, dict[str, str]] = {task: {} for task in TASKS}

    def read(fact: str, models: list[str]) -> object:
        if fact in shared:
            return digests.of(shared[fact])
        return [digests.of(by_model[model][fact]) for model in models]

    for task in TASKS.values():
        code = code_digest(f"eightstep.steps.{task.module}")
        for name in outline.names(task.name):
            models = _models_of(outline, task, name)
            facts = [read(fact, models) for fact in task.reads]
            needed = [keys[need][job] for need, job in outline.needed(task.name, name)]
            keys[task.name][name] = digest(task.name, name or models, code, versions, facts, needed)
        for checkpoint in {TASKS[need].chosen_by for need in task.needs if need in TASKS} - {""}:
            # Snakemake may pass over a job that is due behind a checkpoint that is not, so they change together.
            keys[checkpoint][""] = digest(keys[checkpoint][""], keys[task.name])
    return {"outline": asdict(outline), "keys": keys}


def _models_of(outline: Outline, task: Task, name: str) -> list[str]:
    """Those whose facts the job reads."""
    if task.each == "{program}":
        return [outline.user_of(name)]
    return [model_of(name)] if name else outline.models
