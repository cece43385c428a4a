"""Recognising eightstep's files in a results folder that has no ledger: one of version 0.1.0, or a partial copy."""

import json
import re
from contextlib import suppress
from typing import Any

from eightstep.config import NAME_PATTERN
from eightstep.runtime.ledger import OUTDATED_REPORT, REPORT, Entry, Ledger, is_result
from eightstep.tasks import TASKS
from eightstep.tasks.task import MODEL

_EFFECTS = rb"name,predictor,change,at,scale,mean,mcse_mean,sd,q2.5,q97.5,p_increase,p_margin,q50(,time,level)?\n"
_STAMP = ".snakemake_timestamp"
_STARTS = {
    ".png": rb"\x89PNG",
    ".nc": rb"\x89HDF",
    ".html": rb'<!doctype html>\n<html lang="en">',
    ".json": rb'\[\n \{\n  "step": ',
    _STAMP: rb"\Z",
    "/model.txt": b"",
    "data.csv": rb"column,read as,unit,derived from,missing,in the rows used\n",
    "flagged_rows.csv": rb"model,check,row,note\n",
    "summary.csv": rb"parameter,mean,mcse_mean,sd,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat\n",
    "effects.csv": _EFFECTS,
    "means.csv": rb"name,predictor,value,at,time,level,mean,sd,",
    "missing.csv": rb"name,predictor,change,at,scale,time,level,",
    "tipping.csv": rb"name,at,arm,missing,direction,",
    "synthesis.csv": rb"quantity,at,study,estimate,se,mean,",
    "groups.csv": rb"grouping,term,group,rows,mean,sd,",
    "predictions.csv": rb"(?s).*,(pred_q2.5,pred_q97.5|mean_q97.5\[.+\]\x22?),extrapolated,note\n",
    "comparison.csv": rb"model,criterion,elpd,se_elpd,p,se_p,ic,se_ic,elpd_diff,",
    "sensitivity.csv": rb"model,analysis,rows," + _EFFECTS,
}
"""How each kind of result starts, by how its name ends."""
_RESULTS = {file for task in TASKS.values() for file in task.files if is_result(file)}
_RESULTS |= {OUTDATED_REPORT} | {f"{file.rpartition('/')[0]}/{_STAMP}" for file in _RESULTS if file.endswith(".png")}
_RECORD = f"({'|'.join([*TASKS, 'prepare', 'analysis', 'rows', 'all_rows', 'new_rows', 'prepared'])})(/.+)?"
_WORKING_FILE = rf"work/({_RECORD}\.pickle|plan\.json|cross_validated\.txt|due|lock)|logs/{_RECORD}\.log"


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
        pattern.replace(MODEL, model): next(start for ending, start in _STARTS.items() if pattern.endswith(ending))
        for pattern in _RESULTS
        for model in (models if MODEL in pattern else [""])
    }
    results = [
        file for file, start in starts.items() if ledger.is_plain(file) and re.match(start, _start(ledger, file))
    ]
    working = [path.relative_to(root).as_posix() for top in ("work", "logs") for path in root.glob(f"{top}/**/*")]
    return [Entry(file).holding(root / file) for file in results] + [
        Entry(file) for file in working if re.fullmatch(_WORKING_FILE, file) and ledger.is_plain(file)
    ]
