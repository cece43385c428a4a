from eightstep.config import NAME_PATTERN
from eightstep.flow import Flow
from eightstep.runtime.layout import Layout
from eightstep.tasks import CHOSEN, TASKS

flow = Flow(workflow, config)
# Snakemake itself adds a module's prefix to these paths.
RESULTS = Layout(Path("results"))


wildcard_constraints:
    model=NAME_PATTERN,
    batch=r"\d+",


def record(task, name=""):
    return str(RESULTS.record(task, name))


def log_of(task, name=""):
    return str(RESULTS.log(task, name))


def outline():
    """Waits for the checkpoint, except in a cluster job, which only starts after it."""
    if workflow.is_main_process and not flow.is_preview:
        checkpoints.prepare.get()
    return flow.outline


def due(task, name=""):
    """The input that reruns a job if, and only if, its fingerprint has changed."""
    return ancient(str(RESULTS.due)) if flow.is_current(task, name) else str(RESULTS.due)


def sources(wildcards):
    """Their content is in the fingerprint. Their dates count only where a parent workflow makes them."""
    if not flow.is_module:
        return [due("prepare")]
    return [due("prepare"), *(local(str(path)) for path in flow.inputs)]


def inputs_of(task):
    """The records are not ancient: Snakemake skips its own checks of all jobs downstream of one that is due."""

    def inputs(wildcards):
        flow.check_way(task)
        flow.share_one_server()
        name = "/".join(wildcards)
        jobs = outline().needed(task.name, name) + [(other, name) for other in task.after]
        records = [path for job in jobs for path in if_chosen(*job)]
        return [ancient(str(RESULTS.plan)), due(task.name, name), *dict.fromkeys(records)]

    return inputs


def if_chosen(task, name):
    if not (checkpoint := TASKS[task].chosen_by):
        return [record(task, name)]
    if flow.is_preview:
        return [record(checkpoint)]
    if workflow.is_main_process:
        getattr(checkpoints, checkpoint).get()
    chosen = (flow.layout.root / CHOSEN).read_text().splitlines()
    return [record(task, name)] * (name in chosen)


def outputs_of(task):
    """Figures are left out: Snakemake would demand each one, or else delete their folder with all that it holds."""
    model = task.each or "all"
    shown = [reported(file, task.category, model, Path(file).name) for file in task.shows]
    return [record(task.name, task.each), *shown, *(f"results/{file}" for file in task.writes)]


def reported(file, category, model, label):
    return report(f"results/{file}", category=category, labels={"model": model, "figure": label})


def reported_figure(file):
    _, folder, *model, _ = Path(file).parts
    return reported(file, folder.replace("_", " "), "".join(model) or "all", Path(file).stem)


def results_of(*tasks):
    """For a target: all that these tasks write. A job is due if any file that it wrote is gone."""

    def inputs(wildcards):
        for task, name in ((task, name) for task in tasks for name in outline().names(task)):
            yield record(task, name)
            yield from map(reported_figure, flow.pictures(task, name))

    return lambda wildcards: list(inputs(wildcards))


everything = results_of(
    "verdict", *(task.name for task in TASKS.values() if task.files and not task.on_demand)
)


def threads_for(task):
    return lambda wildcards: task.work.threads(flow.size(wildcards))


def memory_for(task):
    return lambda wildcards, attempt: task.work.megabytes(flow.size(wildcards), attempt)


def minutes_for(task):
    return lambda wildcards, attempt: task.work.minutes(flow.size(wildcards), attempt)
