"""The files that each task will write, as far as they are known beforehand."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from eightstep.runtime.layout import Layout
from eightstep.runtime.unlisted import usual_results

_WILDCARD = re.compile(r"\{(\w+)(?:[^{}]|\{[^{}]*\})*\}")


def declared_outputs(layout: Layout, rules: Iterable[Any]) -> dict[str, list[str]]:
    """By task, with {} for a model and * for another wildcard. Snakemake deletes these before a job starts."""
    found = {}
    for rule in rules:
        paths = [Path(file) for file in [*rule.log, *rule.output]]
        files = [path.relative_to(layout.root).as_posix() for path in paths if path.is_relative_to(layout.root)]
        task = Path(files[0]).parts[1].partition(".")[0]  # As in logs/TASK.log and work/TASK/NAME.pickle.
        found[task] = [_WILDCARD.sub(lambda it: "{}" if it[1] == "model" else "*", file) for file in files]
        found[task] += usual_results(task)
    return found


def expanded(layout: Layout, patterns: Iterable[str], models: Iterable[str]) -> set[str]:
    files = {pattern.replace("{}", model) for pattern in patterns for model in models}
    matches = (path for file in files if "*" in file for path in layout.root.glob(file))
    return files | {path.relative_to(layout.root).as_posix() for path in matches}
