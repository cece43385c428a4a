"""Recognising eightstep's files in a results folder that has no ledger: one of version 0.1.0, or a partial copy."""

import json
import re
from contextlib import suppress
from typing import Any

from eightstep.config import NAME_PATTERN
from eightstep.runtime.ledger import OUTDATED_REPORT, REPORT, Entry, Ledger

_PNG, _ANY = rb"\x89PNG", b""
_PAGE, _FINDINGS = rb'<!doctype html>\n<html lang="en">', rb'\[\n \{\n  "step": '
_EFFECTS = rb"name,predictor,change,at,scale,mean,mcse_mean,sd,q2.5,q97.5,p_increase,p_margin,q50\n"
_STAMP = ".snakemake_timestamp"


def _figures(folder: str, names: str) -> dict[str, bytes]:
    return {f"figures/{folder}/{name}.png": _PNG for name in names.split()} | {f"figures/{folder}/{_STAMP}": rb"\Z"}


_WRITTEN_BY = {
    "describe_data": {"data.csv": rb"column,read as,unit,derived from,missing,in the rows used\n"},
    "draw_question": _figures("1_question", "variables outcome"),
    "specify_model": {"models/{}/model.txt": _ANY},
    "draw_prior_check": _figures("3_prior_check/{}", "statistics curves recovery"),
    "fit_model": {"models/{}/posterior.nc": rb"\x89HDF"},
    "export_draws": {"models/{}/arviz.nc": rb"\x89HDF"},
    "draw_diagnostics": _figures("5_diagnostics/{}", "chains"),
    "summarise_posterior": {
        "models/{}/summary.csv": rb"parameter,mean,mcse_mean,sd,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat\n",
        "models/{}/effects.csv": _EFFECTS,
        "models/{}/groups.csv": rb"grouping,term,group,rows,mean,sd,",
    },
    "draw_posterior": _figures(
        "6_posterior/{}", "parameters regression groups effects_difference effects_ratio effects_odds_ratio"
    ),
    "draw_predictive_check": _figures(
        "7_predictive_check/{}", "calibration replicates statistics predictive_band residuals"
    ),
    "predict_rows": {"models/{}/predictions.csv": rb"(?s).*,pred_q2.5,pred_q97.5,extrapolated,note\n"},
    "compare_models": {"comparison.csv": rb"model,criterion,elpd,se_elpd,p,se_p,ic,se_ic,elpd_diff,"},
    "draw_comparison": _figures("8_compare", "elpd pareto_k"),
    "write_report": {REPORT: _PAGE, OUTDATED_REPORT: _PAGE, "findings.json": _FINDINGS},
    "write_calibration": {"calibration.html": _PAGE, "calibration.json": _FINDINGS} | _figures("calibration", "{}"),
    "write_sensitivity": {"sensitivity.html": _PAGE, "sensitivity.csv": rb"model,analysis,rows," + _EFFECTS}
    | _figures("sensitivity", "{}_1 {}_2 {}_3 {}_4 {}_5 {}_6"),
}
"""Each task's results, and how each file starts."""
_OTHER_TASKS = """prepare compile_program simulate_prior recover_parameters simulate_ranks diagnose_fit score_rows
    refit_alternatives check_predictions choose_validation cross_validate verdict
    store_posterior fit_shared score_shared answer_shared
    analysis rows all_rows new_rows prepared"""
_TASK = f"({'|'.join([*_WRITTEN_BY, *_OTHER_TASKS.split()])})(/.+)?"
_WORKING_FILE = rf"work/({_TASK}\.pickle|plan\.json|cross_validated\.txt|due|lock)|logs/{_TASK}\.log"


def usual_results(task: str) -> list[str]:
    """With {} for a model's name."""
    return [file for file in _WRITTEN_BY.get(task, {}) if not file.endswith(_STAMP)]


def _start(ledger: Ledger, file: str, size: int = 2**16) -> bytes:
    if not ledger.is_plain(file):
        return b""
    with (ledger.root / file).open("rb") as opened:
        return opened.read(size)


def _was_used(ledger: Ledger) -> bool:
    return (
        b'"inputs_key"' in _start(ledger, "work/plan.json")
        or (_start(ledger, "work/due").isdigit() and ledger.is_plain("work/lock"))
        or bool(re.search(rb"\d prepare finished in ", _start(ledger, "logs/prepare.log")))
        or any(b", through eightstep " in _start(ledger, file, 2**26) for file in (REPORT, OUTDATED_REPORT))
    )


def _json(ledger: Ledger, file: str) -> Any:
    with suppress(ValueError):
        return json.loads(_start(ledger, file, 2**26))


def _models(ledger: Ledger) -> set[str]:
    """Not the folders under models/, where the user may keep a copy of one."""
    names = {path.stem for pattern in ("work/prepared/*.pickle", "logs/*/*.log") for path in ledger.root.glob(pattern)}
    with suppress(TypeError, KeyError):
        names |= {finding["model"] or "" for finding in _json(ledger, "findings.json")}
    return {name for name in names if re.fullmatch(NAME_PATTERN, str(name))}


def holds_the_example(ledger: Ledger) -> bool:
    plan = _json(ledger, "work/plan.json")
    return isinstance(plan, dict) and plan.get("is_example") is True


def recognise(ledger: Ledger) -> list[Entry]:
    if not _was_used(ledger):
        return []
    root, models = ledger.root, _models(ledger)
    starts = {
        pattern.format(model): start
        for results in _WRITTEN_BY.values()
        for pattern, start in results.items()
        for model in (models if "{}" in pattern else [""])
    }
    results = [
        file for file, start in starts.items() if ledger.is_plain(file) and re.match(start, _start(ledger, file))
    ]
    working = [path.relative_to(root).as_posix() for top in ("work", "logs") for path in root.glob(f"{top}/**/*")]
    return [Entry(file).holding(root / file) for file in results] + [
        Entry(file) for file in working if re.fullmatch(_WORKING_FILE, file) and ledger.is_plain(file)
    ]
