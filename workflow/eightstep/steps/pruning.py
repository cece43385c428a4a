"""Removing results that the plan no longer has, so that none passes for current after a partial or failed run."""

import shutil
from pathlib import Path
from typing import Any

from eightstep.runtime.layout import Layout
from eightstep.runtime.records import stored_key

_MADE_BY = {
    "describe_data": ["data.csv"],
    "draw_question": ["figures/1_question"],
    "specify_model": ["models/{}/model.txt"],
    "draw_prior_check": ["figures/3_prior_check/{}"],
    "fit_model": ["models/{}/posterior.nc"],
    "draw_diagnostics": ["figures/5_diagnostics/{}"],
    "summarise_posterior": ["models/{}/summary.csv", "models/{}/effects.csv", "models/{}/groups.csv"],
    "draw_posterior": ["figures/6_posterior/{}"],
    "draw_predictive_check": ["figures/7_predictive_check/{}"],
    "predict_rows": ["models/{}/predictions.csv"],
    "compare_models": ["comparison.csv"],
    "draw_comparison": ["figures/8_compare"],
    "write_calibration": ["calibration.html", "calibration.json", "figures/calibration"],
    "write_sensitivity": ["sensitivity.html", "sensitivity.csv", "figures/sensitivity"],
}
# The record under work/prepared names the model, and so goes last, in case of a kill.
_OF_A_MODEL = ["models/{}", "figures/*/{}", "logs/*/{}.log", "*/simulate_ranks/{}", "work/*/{}.pickle"]


def prune(layout: Layout, plan: dict[str, Any]) -> None:
    stale: list[Path] = []
    for task, files in _MADE_BY.items():
        for name in plan["programs"] if "{}" in files[0] else [""]:
            if stored_key(layout.record(task, name)) not in (None, plan["keys"][task].get(name)):
                stale += [*(layout.root / file.format(name) for file in files), layout.record(task, name)]
    for record in layout.work.glob("prepared/*.pickle"):
        if record.stem not in plan["programs"]:
            stale += [path for pattern in _OF_A_MODEL for path in layout.root.glob(pattern.format(record.stem))]
    for path in sorted(stale, key=lambda path: path.parent == layout.work / "prepared"):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
