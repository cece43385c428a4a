"""Each job's fingerprint: its code, its settings, and the fingerprints of the jobs that it builds on."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from eightstep.engine.programs import program_name
from eightstep.model.regression import Regression
from eightstep.runtime.fingerprints import code_digest, digest
from eightstep.runtime.inputs import library_versions
from eightstep.runtime.resources import Size, calibration_batches
from eightstep.steps.job import Analysis, Prepared

_TASKS = {
    "s1_question": ["describe_data"],
    "s2_model": ["specify_model"],
    "s3_prior_check": ["simulate_prior", "recover_parameters", "simulate_ranks"],
    "s4_fit": ["compile_program", "fit_model"],
    "s5_diagnostics": ["diagnose_fit"],
    "s6_posterior": ["summarise_posterior", "refit_alternatives"],
    "s7_predictive_check": ["score_rows", "check_predictions", "predict_rows"],
    "s8_compare": ["choose_validation", "cross_validate", "compare_models"],
    "drawing": [
        "draw_question",
        "draw_prior_check",
        "draw_diagnostics",
        "draw_posterior",
        "draw_predictive_check",
        "draw_comparison",
    ],
    "pages": ["write_report", "verdict"],
    "on_demand": ["write_calibration", "write_sensitivity"],
}
MODULE_OF = {task: module for module, tasks in _TASKS.items() for task in tasks}


def column_digests(frame: pd.DataFrame) -> dict[str, str]:
    """Of the values and the order of levels, not of row numbers or of how the file spelt them."""
    return {
        str(name): digest(
            name,
            hashlib.sha256(pd.util.hash_pandas_object(values, index=False).to_numpy().tobytes()).hexdigest(),
            list(getattr(values.dtype, "categories", [])),
        )
        for name, values in frame.items()
    }


class _Keys:
    def __init__(self) -> None:
        self.by_task: dict[str, dict[str, str]] = {task: {} for task in MODULE_OF}
        self.versions = library_versions()

    def add(self, task: str, name: str, *parts: object) -> str:
        self.by_task[task][name] = digest(task, code_digest(f"steps.{MODULE_OF[task]}"), self.versions, *parts)
        return self.by_task[task][name]


def make_plan(
    analysis: Analysis,
    models: Mapping[str, Prepared],
    frame: pd.DataFrame,
    all_rows: pd.DataFrame,
    new: pd.DataFrame | None,
    inputs_key: str,
) -> dict[str, Any]:
    config, keys = analysis.config, _Keys()
    shared = column_digests(frame)
    unfiltered = column_digests(all_rows) if analysis.selection.dropped else shared
    units = config.data.units
    alternatives = {name: priors.model_dump(exclude_unset=True) for name, priors in config.prior_alternatives.items()}
    programs = {name: program_name(prepared.model) for name, prepared in models.items()}
    predicted = [
        name for name, prepared in models.items() if new is not None and isinstance(prepared.model, Regression)
    ]
    new_digests = column_digests(new) if new is not None else None
    for colour, (name, prepared) in enumerate(models.items()):
        model, candidate = prepared.model, prepared.candidate
        keys.add("compile_program", programs[name])
        priors = (
            [(prior.distribution.kind, prior.distribution.arguments, prior.key) for prior in model.priors]
            if isinstance(model, Regression)
            else None
        )
        settings = candidate.model_dump(exclude={"priors", "stan"})
        basis = digest(
            [shared[column] for column in model.columns],
            settings,
            priors,
            model.event,
            programs[name],
            code_digest("model.building"),
        )
        asked = [repr(prepared.questions), prepared.focus, repr(prepared.followers.expressions)]
        look = [colour, units]
        keys.add("specify_model", name, basis, units, candidate.stan)
        prior = keys.add("simulate_prior", name, basis, asked, alternatives)
        keys.add("draw_prior_check", name, prior, keys.add("recover_parameters", name, basis), look)
        fit = keys.add("fit_model", name, basis)
        keys.add("draw_diagnostics", name, keys.add("diagnose_fit", name, fit), look)
        posterior = keys.add("summarise_posterior", name, fit, asked)
        keys.add("draw_posterior", name, posterior, look)
        keys.add(
            "draw_predictive_check",
            name,
            keys.add("check_predictions", name, keys.add("score_rows", name, fit)),
            posterior,
            look,
        )
        keys.add("cross_validate", name, fit, shared.get(config.compare.group or ""), config.sampler.seed)
        keys.add("refit_alternatives", name, posterior, alternatives, [unfiltered[column] for column in model.columns])
        if name in predicted:
            keys.add("predict_rows", name, fit, new_digests)
        for batch, count in enumerate(calibration_batches(config.calibration.simulations)):
            keys.add("simulate_ranks", f"{name}/{batch}", basis, count)
    roles = [
        shared,
        analysis.identifiers,
        [(prepared.model.outcome, prepared.focus) for prepared in models.values()][0],
        units,
    ]
    keys.add(
        "describe_data",
        "",
        roles,
        repr(analysis.selection),
        config.data.model_dump(exclude={"path"}),
        [p.model.event for p in models.values()],
    )
    keys.add(
        "draw_question", "", roles, config.focus, config.primary_model, repr(models[config.primary_model].candidate)
    )
    choice = keys.add("choose_validation", "", keys.by_task["score_rows"], config.compare.group)
    keys.add(
        "draw_comparison",
        "",
        keys.add("compare_models", "", choice, keys.by_task["cross_validate"], shared, analysis.identifiers),
    )
    for task in _TASKS["pages"] + _TASKS["on_demand"]:
        keys.add(task, "", inputs_key)
    return {
        "inputs_key": inputs_key,
        "keys": keys.by_task,
        "programs": programs,
        "predicted": predicted,
        "sizes": {
            name: asdict(_size(prepared, len(frame), 0 if new is None else len(new)))
            for name, prepared in models.items()
        },
    }


def _size(prepared: Prepared, rows: int, new_rows: int) -> Size:
    model, sampler = prepared.model, prepared.candidate.sampler
    if not isinstance(model, Regression):
        return Size(rows, len(model.columns), rows, 2 * rows, 0, sampler.chains, sampler.draws)
    columns = sum(len(part.priors) for part in model.linear_parts)
    effects = sum(len(group.levels) * group.size for group in model.groups)
    sampled = min(rows, columns + effects) if model.compressible and len(model.groups) < 2 else rows
    return Size(rows, columns, sampled, columns + 2 * effects, new_rows, sampler.chains, sampler.draws, model.is_curved)
