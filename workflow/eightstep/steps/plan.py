"""Each job's fingerprint: its code, its settings, and the fingerprints of the jobs that it builds on."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from eightstep.data.mask import Mask
from eightstep.data.rows import missing_counts, only_rows
from eightstep.engine.accelerators import compression
from eightstep.engine.programs import program_of
from eightstep.runtime.code import code_digest
from eightstep.runtime.fingerprints import digest
from eightstep.runtime.inputs import library_versions
from eightstep.runtime.resources import Size, calibration_batches
from eightstep.steps.job import Analysis, Prepared

_TASKS = {
    "s1_question": ["describe_data"],
    "s2_model": ["specify_model"],
    "s3_prior_check": ["simulate_prior", "recover_parameters", "simulate_ranks"],
    "s4_fit": ["compile_program", "fit_model"],
    "exports": ["store_posterior", "export_draws"],
    "s5_diagnostics": ["diagnose_fit"],
    "s6_posterior": ["summarise_posterior", "refit_alternatives"],
    "s7_predictive_check": ["score_rows", "check_predictions", "predict_rows"],
    "s8_compare": [
        "fit_shared",
        "score_shared",
        "answer_shared",
        "choose_validation",
        "cross_validate",
        "compare_models",
    ],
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
        self.by_task[task][name] = digest(
            task, code_digest(f"eightstep.steps.{MODULE_OF[task]}"), self.versions, *parts
        )
        return self.by_task[task][name]


def make_plan(
    analysis: Analysis, models: Mapping[str, Prepared], rows: pd.DataFrame, new: pd.DataFrame | None, inputs_key: str
) -> dict[str, Any]:
    config, keys, digests = analysis.config, _Keys(), _Digests(rows)
    units, mask = config.data.units, analysis.mask
    alternatives = {name: priors.model_dump(exclude_unset=True) for name, priors in config.prior_alternatives.items()}
    programs = {name: program_of(prepared.model).name for name, prepared in models.items()}
    predicted = [name for name, prepared in models.items() if new is not None and prepared.model.terms]
    new_digests = column_digests(new) if new is not None else None
    compared_scores = {}
    for colour, (name, prepared) in enumerate(models.items()):
        keys.add("compile_program", programs[name])
        basis, asked = _basis(prepared, digests, programs[name]), _asked(prepared, digests, mask)
        look = [colour, units, _hidden(mask, prepared.variables)]
        keys.add("specify_model", name, basis, units, prepared.candidate.stan)
        prior = keys.add("simulate_prior", name, basis, asked, alternatives)
        keys.add("draw_prior_check", name, prior, keys.add("recover_parameters", name, basis), look)
        fit = keys.add("fit_model", name, basis)
        keys.add("store_posterior", name, fit)
        keys.add("export_draws", name, fit)
        keys.add("draw_diagnostics", name, keys.add("diagnose_fit", name, fit), look)
        posterior, scores = keys.add("summarise_posterior", name, fit, asked), keys.add("score_rows", name, fit)
        keys.add("draw_posterior", name, posterior, look)
        keys.add("draw_predictive_check", name, keys.add("check_predictions", name, scores), posterior, look)
        if name in predicted:
            keys.add("predict_rows", name, fit, new_digests, asked)
        for batch, count in enumerate(calibration_batches(config.calibration.simulations)):
            keys.add("simulate_ranks", f"{name}/{batch}", basis, count)

        compared, compared_scores[name] = prepared.compared, [scores]
        if prepared.is_refitted:
            fit = keys.add("fit_shared", name, _basis(compared, digests, programs[name]))
            compared_scores[name].append(keys.add("score_shared", name, fit))
        if prepared.for_comparison:
            keys.add("answer_shared", name, fit, _asked(compared, digests, mask))
        held_out = digests.of(compared, [*filter(None, [config.compare.group])])
        keys.add("cross_validate", name, fit, held_out, config.sampler.seed)
        keys.add("refit_alternatives", name, posterior, alternatives, fit)
    primary = models[config.primary_model]
    shown = list(dict.fromkeys(analysis.columns + primary.variables))
    roles = [digests.of(primary, shown), _hidden(mask, shown), primary.model.event, primary.asked.focus, units]
    counts = [(name, int(own.kept.sum()), int(own.compared.kept.sum())) for name, own in models.items()]
    data = analysis.shown_config.data.model_dump(exclude={"path"})
    keys.add(
        "describe_data", "", roles, repr((analysis.selection, analysis.findings)), data, counts, missing_counts(rows)
    )
    keys.add("draw_question", "", roles, primary.candidate.trials, primary.model.discrete)
    shared = digests.of(primary.compared, analysis.columns)
    ranked = [compared_scores, keys.by_task["cross_validate"], shared, analysis.groups, config.primary_model]
    # Snakemake may pass over a job that is due behind a checkpoint that is not, so these two change together.
    ranking = keys.add("compare_models", "", keys.add("choose_validation", "", ranked, config.compare.group))
    keys.add("draw_comparison", "", ranking)
    for task in _TASKS["pages"] + _TASKS["on_demand"]:
        keys.add(task, "", inputs_key)
    return {
        "inputs_key": inputs_key,
        "keys": keys.by_task,
        "programs": programs,
        "predicted": predicted,
        "refitted": list(keys.by_task["fit_shared"]),
        "asked_again": list(keys.by_task["answer_shared"]),
        "sizes": {
            name: asdict(model_size(prepared, 0 if new is None else len(new))) for name, prepared in models.items()
        },
    }


class _Digests:
    """Of columns in a model's rows. Models mostly share their rows, and each column is then read once."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows, self.known = rows, dict[bytes, dict[str, str]]()

    def of(self, prepared: Prepared, names: list[str]) -> list[str]:
        known = self.known.setdefault(prepared.kept.tobytes(), {})
        known |= column_digests(only_rows(self.rows[[name for name in names if name not in known]], prepared.kept))
        return [known[name] for name in names]


def _basis(prepared: Prepared, digests: _Digests, program: str) -> str:
    """All that a fit is made from."""
    model = prepared.model
    sources = [sorted(found) for part in model.coefficients for found in part.centring.sources]
    priors = [repr(model.priors), sources, str(model.formula)]
    settings = prepared.candidate.model_dump(exclude={"priors", "stan"})
    code = code_digest("eightstep.engine.default_widths")
    return digest(digests.of(prepared, model.columns), settings, priors, model.event, program, code)


def _asked(prepared: Prepared, digests: _Digests, mask: Mask) -> str:
    """All that answers are made from, beside the fit."""
    blueprint = prepared.model.blueprint
    columns, hidden = digests.of(prepared, prepared.variables), _hidden(mask, prepared.variables)
    return digest(repr(prepared.asked), repr(blueprint.lineage), sorted(blueprint.measured), columns, hidden)


def _hidden(mask: Mask, names: list[str]) -> list[object]:
    return [(name, name in mask.columns, mask.labels.get(name)) for name in names]


def model_size(prepared: Prepared, new_rows: int = 0) -> Size:
    rows = int(prepared.kept.sum())
    model, sampler = prepared.model, prepared.candidate.sampler
    if model.family.is_simulated:
        return Size(rows, len(model.columns), rows, 2 * rows, 0, sampler.chains, sampler.draws)
    columns = sum(len(part.priors) for part in model.coefficients)
    effects = sum(len(group.levels) * group.size for group in model.groups)
    sampled = min(rows, columns + effects) if compression.applies(model) and len(model.groups) < 2 else rows
    return Size(rows, columns, sampled, columns + 2 * effects, new_rows, sampler.chains, sampler.draws, model.is_curved)
