"""The report, and the verdict that ends a run."""

import platform
from importlib import metadata

from eightstep import __version__
from eightstep.checks.findings import as_records
from eightstep.errors import UserError
from eightstep.figures.canvas import Picture
from eightstep.report.render import render_report
from eightstep.report.results import ModelResults, Results
from eightstep.runtime.files import write_json, write_text
from eightstep.runtime.inputs import library_versions
from eightstep.steps.drawing import colours
from eightstep.steps.job import Job
from eightstep.wording import joined

CHECKING_TASKS = (
    "specify_model",
    "simulate_prior",
    "recover_parameters",
    "diagnose_fit",
    "summarise_posterior",
    "check_predictions",
)
"""Each model's jobs whose results hold findings."""
_FIGURES = {
    1: ("draw_question", "1_question"),
    3: ("draw_prior_check", "3_prior_check"),
    5: ("draw_diagnostics", "5_diagnostics"),
    6: ("draw_posterior", "6_posterior"),
    7: ("draw_predictive_check", "7_predictive_check"),
    8: ("draw_comparison", "8_compare"),
}


def _pictures(job: Job, *steps: int) -> dict[int, list[Picture]]:
    return {
        step: [
            picture.inside(job.layout.figures(_FIGURES[step][1], job.name)) for picture in job.result(_FIGURES[step][0])
        ]
        for step in steps
    }


def _model_results(job: Job) -> ModelResults:
    specification, prior, _, diagnostics, posterior, check = done = [job.result(task) for task in CHECKING_TASKS]
    findings = [finding for result in done if result for finding in result.findings]
    findings += job.result("predict_rows") if job.name in job.plan["predicted"] else []
    return ModelResults(
        job.name,
        colours(job)[job.name],
        job.model,
        specification.equations,
        specification.priors,
        specification.unbounded,
        prior.prior_sets,
        diagnostics.settings,
        diagnostics.convergence,
        diagnostics.traces,
        diagnostics.diverging,
        posterior.summary,
        posterior.effects,
        job.result("answer_shared") if job.name in job.plan["asked_again"] and posterior.effects else posterior.effects,
        job.prepared.asked.silences,
        job.shared("describe_data").own_rows[job.name],
        posterior.sensitivity,
        check and check.coverage,
        check and check.half_width,
        check and check.accuracy,
        check and check.classification,
        findings + job.shared("compare_models").findings.get(job.name, []),
        _pictures(job, 3, 5, 6, 7),
    )


def write_report(job: Job) -> list[str]:
    """Returns the models whose fits failed."""
    analysis, description = job.analysis, job.shared("describe_data")
    versions = {"eightstep": __version__, "Python": platform.python_version(), **library_versions()}
    results = Results(
        analysis.shown_config,
        analysis.checksum,
        analysis.selection,
        description.shared_rows,
        description.columns.loc[:, (description.columns != "").any()],
        description.findings,
        {name: _model_results(job.of(name)) for name in job.config.models},
        job.shared("compare_models"),
        _pictures(job, 1, 8),
        versions | {name: metadata.version(name) for name in ("matplotlib", "snakemake")},
    )
    write_json(job.layout.root / "findings.json", as_records(results.all_findings))
    write_text(job.layout.report, render_report(results))
    job.layout.outdated_report.unlink(missing_ok=True)
    return [name for name, own in results.models.items() if own.failed]


def verdict(job: Job) -> None:
    if failed := job.shared("write_report"):
        raise UserError(
            f"the fit of {joined(failed)} failed its diagnostics. {job.layout.report} says why, and what to try."
        )
