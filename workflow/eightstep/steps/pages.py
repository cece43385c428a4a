"""The report, and the verdict that ends a run."""

import platform
from dataclasses import replace
from importlib import metadata

from eightstep import __version__
from eightstep.checks.findings import as_records, flagged_rows
from eightstep.checks.matching import with_matched_sets
from eightstep.errors import UserError
from eightstep.figures.canvas import model_colour
from eightstep.report.render import render_report
from eightstep.report.results import ModelResults, Results
from eightstep.runtime.files import write_csv, write_json, write_text
from eightstep.runtime.inputs import library_versions
from eightstep.runtime.ledger import REPORT
from eightstep.steps.job import Job
from eightstep.steps.s8_compare import CheckedComparison
from eightstep.tasks import FLAGGED_ROWS, TASKS
from eightstep.wording import joined


def _model_results(job: Job, comparison: CheckedComparison) -> ModelResults:
    done = {task: job.result(task) for task in job.task.needs if TASKS[task].each and TASKS[task].has_findings}
    specification, diagnostics = done["specify_model"], done["diagnose_fit"]
    posterior, check = done["summarise_posterior"], done["check_predictions"]
    numbers, shared_numbers = (view.read("row_numbers").index for view in (job, job.compared))
    findings = [finding.numbered(numbers) for result in done.values() if result for finding in result.findings]
    findings += [finding.numbered(shared_numbers) for finding in comparison.findings.get(job.model_name, [])]
    asked_again = job.result("answer_shared") if posterior.effects else None
    return ModelResults(
        job.model_name,
        model_colour(job.read("colour")),
        job.model,
        job.blueprint.lineage,
        specification.equations,
        specification.priors,
        specification.unbounded,
        done["simulate_prior"].prior_sets,
        diagnostics.settings,
        diagnostics.convergence,
        diagnostics.traces,
        diagnostics.diverging,
        posterior.summary,
        posterior.effects,
        posterior.effects if asked_again is None else asked_again,
        job.asked.silences,
        job.read("reading").own_rows[job.model_name],
        posterior.sensitivity,
        check and check.coverage,
        check and check.half_width,
        check and check.accuracy,
        check and check.classification,
        findings,
        job.asked.horizon,
        check and check.levels,
        posterior.synthesis,
        posterior.trajectories,
        job.gaps,
        posterior.complete,
    )


def _candidates(job: Job, comparison: CheckedComparison) -> dict[str, ModelResults]:
    models = {name: _model_results(own, comparison) for name, own in job.models.items()}
    of_all = [finding for own in models.values() for finding in own.findings]
    return {
        name: own if own.failed else replace(own, findings=with_matched_sets(own.model, own.findings, of_all))
        for name, own in models.items()
    }


def write_report(job: Job) -> list[str]:
    """Returns the models whose fits failed."""
    provenance, reading = job.read("provenance"), job.read("reading")
    description, comparison = job.result("describe_data"), job.result("compare_models")
    albums = [album for task in job.task.needs if TASKS[task].draws for album in job.results(task)]
    versions = {"eightstep": __version__, "Python": platform.python_version(), **library_versions()}
    results = Results(
        provenance.config,
        provenance.written,
        provenance.checksum,
        reading.selection,
        reading.shared_rows,
        description.columns.loc[:, (description.columns != "").any()],
        description.counts,
        reading.people,
        reading.frequency,
        description.findings,
        _candidates(job, comparison),
        comparison,
        [picture.inside(job.root) for album in albums for picture in album],
        versions | {name: metadata.version(name) for name in ("matplotlib", "snakemake")},
    )
    write_json(job.file("findings.json"), as_records(results.all_findings))
    write_csv(job.file(FLAGGED_ROWS), flagged_rows(results.all_findings))
    write_text(job.file(REPORT), render_report(results))
    return [name for name, own in results.models.items() if own.failed]


def verdict(job: Job) -> None:
    if failed := job.result("write_report"):
        raise UserError(
            f"the fit of {joined(failed)} failed its diagnostics. {job.root / REPORT} says why, and what to try."
        )
