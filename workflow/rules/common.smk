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


def figures(task, models=("",)):
    """For a target. No rule has figures as its output, as Snakemake would delete their folder with all that it holds."""

    def inputs(wildcards):
        plan()
        files = [(model, file) for model in models for file in flow.pictures(task, model)]
        return [*(record(task, model) for model in models), *(reported_figure(*it) for it in files)]

    return inputs


def reported_figure(model, file):
    return report(
        str(RESULTS.root / file),
        category=Path(file).parts[1].replace("_", " "),
        labels={"model": model or "all", "figure": Path(file).stem},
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
    return flow.finished_plan


def due(task, name=""):
    return ancient(str(RESULTS.due)) if flow.is_current(task, name) else str(RESULTS.due)


def when_changed(task):
    """The input that reruns a job if, and only if, its fingerprint has changed."""

    def inputs(wildcards):
        flow.check_way(task)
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


def planned(task, models):
    """The task's records for those models that the plan lists under this name."""
    return lambda wildcards: for_all(record(task, "{model}"), models=plan()[models])


def compared_fit(wildcards):
    is_refitted = wildcards.model in plan()["refitted"]
    return record("fit_shared" if is_refitted else "fit_model", wildcards.model)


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
    return for_all(record("cross_validate", "{model}"), models=[m for m in MODELS if m in chosen])


def predictions(wildcards):
    patterns = record("predict_rows", "{model}"), model_file("predictions.csv")
    return for_all(*patterns, models=plan()["predicted"])


def everything(wildcards):
    """The verdict brings in every job that the report needs, and each is due if a file that it wrote is gone."""
    steps = ["prior_check", "diagnostics", "posterior", "predictive_check"]
    albums = [figures("draw_question"), figures("draw_comparison")]
    albums += [figures(f"draw_{step}", MODELS) for step in steps]
    return [
        record("verdict"),
        str(RESULTS.report),
        *for_all(model_file("posterior.nc")),
        *(file for album in albums for file in album(wildcards)),
        *predictions(wildcards),
    ]
