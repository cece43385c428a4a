from eightstep.config import NAME_PATTERN
from eightstep.flow import Flow
from eightstep.runtime.layout import Layout
from eightstep.runtime.resources import calibration_batches

flow = Flow(workflow, config)
MODELS = list(flow.config.models)
BATCHES = range(len(calibration_batches(flow.config.calibration.simulations)))
# Snakemake itself adds a module's prefix to these paths.
RESULTS = Layout(Path("results"))


wildcard_constraints:
    model=NAME_PATTERN,
    batch=r"\d+",


def record(task, name=""):
    return str(RESULTS.record(task, name))


def log_of(task, name=""):
    return str(RESULTS.log(task, name))


def model_file(file):
    return str(RESULTS.model_file("{model}", file))


def for_all(*patterns, models=MODELS):
    return expand(patterns, model=models)


def records(*tasks):
    return for_all(*(record(task, "{model}") for task in tasks))


def figures(step, model=""):
    return str(RESULTS.figures(step, model))


def reported_figures(step, model=""):
    return report(
        directory(figures(step, model)),
        patterns=["{figure}.png"],
        category=step.replace("_", " "),
        labels={"model": model or "all", "figure": "{figure}"},
    )


def reported_table(file, step):
    labels = {"model": "{model}", "figure": file}
    return report(model_file(file), category=step.replace("_", " "), labels=labels)


def plan():
    """Waits for the checkpoint, except in a cluster job, which only starts after it."""
    if flow.is_preview:
        return flow.provisional_plan
    if workflow.is_main_process:
        checkpoints.prepare.get()
    return flow.plan


def due(task, name=""):
    return ancient(str(RESULTS.due)) if flow.is_current(task, name) else str(RESULTS.due)


def when_changed(task):
    """The input that reruns a job if, and only if, its fingerprint has changed."""

    def inputs(wildcards):
        plan()
        return [ancient(str(RESULTS.plan)), due(task, "/".join(wildcards))]

    return inputs


def sources(wildcards):
    """Their content is in the fingerprint. Their dates count only where a parent workflow makes them."""
    if not flow.is_module:
        return [due("prepare")]
    return [due("prepare"), *(local(str(path)) for path in flow.inputs)]


def program(wildcards):
    """Not ancient: Snakemake skips its own checks of all jobs downstream of one that is due."""
    return record("compile_program", plan()["programs"][wildcards.model])


def threads_for(task):
    return lambda wildcards: flow.size(wildcards.model).threads(task)


def memory_for(task):
    return lambda wildcards, attempt: flow.size(
        wildcards.get("model", flow.config.primary_model)
    ).megabytes(task, attempt)


def minutes_for(task):
    return lambda wildcards, attempt: flow.size(wildcards.model).minutes(task, attempt)


def cross_validations(wildcards):
    plan()
    if flow.is_preview:
        return record("choose_validation")
    if workflow.is_main_process:
        checkpoints.choose_validation.get()
    chosen = flow.layout.work.joinpath("cross_validated.txt").read_text().splitlines()
    return for_all(record("cross_validate", "{model}"), models=chosen)


def predictions(wildcards):
    patterns = record("predict_rows", "{model}"), model_file("predictions.csv")
    return for_all(*patterns, models=plan()["predicted"])


def everything(wildcards):
    """Each file by name, so that one that was deleted is made again."""
    tables = ["model.txt", "posterior.nc", "summary.csv", "effects.csv"]
    steps = ["3_prior_check", "5_diagnostics", "6_posterior", "7_predictive_check"]
    return [
        record("verdict"),
        str(RESULTS.report),
        "results/findings.json",
        "results/comparison.csv",
        *map(figures, ["1_question", "8_compare"]),
        *for_all(*map(model_file, tables), *(figures(s, "{model}") for s in steps)),
        *predictions(wildcards),
    ]
