"""The files that each task may write, as far as they are known beforehand."""

from collections.abc import Collection

from eightstep.runtime.layout import Layout
from eightstep.tasks import TASKS
from eightstep.tasks.task import MODEL


def files_of(layout: Layout, task: str, models: Collection[str]) -> set[str]:
    """From the results folder. Snakemake deletes some of these before a job starts."""
    each, files = (TASKS[task].each, TASKS[task].files) if task in TASKS else ("", ("work/plan.json",))
    each = each.format(model=MODEL, batch="*", program="*")
    own = [path.relative_to(layout.root).as_posix() for path in (layout.log(task, each), layout.record(task, each))]
    named = {pattern.replace(MODEL, model) for pattern in (*own, *files) for model in models}
    matches = (path for file in named if "*" in file for path in layout.root.glob(file))
    return named | {path.relative_to(layout.root).as_posix() for path in matches}
