"""The pages of the targets `calibration` and `sensitivity`."""

import numpy as np
import pandas as pd

from eightstep.answers.effects import COLUMNS, effects_table
from eightstep.checks.calibration import judge_ranks
from eightstep.checks.findings import as_records
from eightstep.figures.canvas import Album
from eightstep.figures.posterior import draw_effects
from eightstep.figures.simulated import draw_ranks
from eightstep.report.render import render
from eightstep.runtime.files import write_csv, write_json, write_text
from eightstep.runtime.resources import calibration_batches
from eightstep.steps.drawing import colours
from eightstep.steps.job import Job
from eightstep.units import Units
from eightstep.wording import significant, to_precision

MOST_FIGURES = 6


def write_calibration(job: Job) -> None:
    album, wanted, findings = Album(job.layout.figures("calibration")), job.config.calibration.simulations, []
    for name, album.colour in colours(job).items():
        batches = [
            job.of(f"{name}/{batch}").result("simulate_ranks") for batch in range(len(calibration_batches(wanted)))
        ]
        curves, finding = judge_ranks(pd.concat(batches), wanted)
        findings.append((name, finding))
        if curves:
            draw_ranks(album, name, curves)
    write_json(job.layout.root / "calibration.json", as_records(findings))
    page = render("calibration", title=f"Calibration: {job.config.title}", findings=findings, pictures=album.located())
    write_text(job.layout.root / "calibration.html", page)


def write_sensitivity(job: Job) -> None:
    album, units = Album(job.layout.figures("sensitivity")), Units(job.config.data.units)
    tables, rows, failed, unvaried = [], [], [], []
    for name, album.colour in colours(job).items():
        variants, model = job.of(name).result("refit_alternatives"), job.of(name).model
        if len(variants) < 2:
            unvaried.append(name)
            continue
        failed += [(name, variant.label) for variant in variants if variant.failed]
        tables += [
            effects_table(v.effects).assign(model=name, analysis=v.label, rows=v.rows) for v in variants if v.effects
        ]
        main = variants[0].effects
        for number, first in enumerate(effect for effect in main if effect.scale == main[0].scale):
            label, scale = units.question(first.question), units.effect(model, first.scale)
            found = [
                (v, effect)
                for v in variants
                for effect in v.effects
                if (effect.question, effect.scale) == (first.question, first.scale)
            ]
            for variant, effect in found:
                mean, low, high = (
                    to_precision(value, effect.error_of(value)) for value in (effect.estimate, effect.low, effect.high)
                )
                shift = np.nan if effect is first else round(first.shift_to(effect), 1) + 0.0
                rows.append(
                    (name, f"{label}: {scale}", variant.label, f"{variant.rows:,}", mean, f"{low} to {high}", shift)
                )
            if number < MOST_FIGURES and len(found) > 1:
                caption = f"{name}: {label} under each analysis, with 95% intervals."
                draw_effects(
                    album, f"{name}_{number + 1}", {variant.label: effect for variant, effect in found}, scale, caption
                )
    header = ["model", "analysis", "rows", *COLUMNS]
    write_csv(
        job.layout.root / "sensitivity.csv", pd.concat(tables)[header] if tables else pd.DataFrame(columns=header)
    )
    shifts = pd.DataFrame(rows, columns=["model", "answer", "analysis", "rows", "estimate", "95% interval", "shift"])
    title = f"Sensitivity: {job.config.title}"
    page = render(
        "sensitivity",
        title=title,
        failed=failed,
        verdict=_largest_shift(shifts),
        unvaried=unvaried,
        shifts=shifts.assign(shift=shifts["shift"].map(significant)),
        pictures=album.located(),
    )
    write_text(job.layout.root / "sensitivity.html", page)


def _largest_shift(shifts: pd.DataFrame) -> str:
    if shifts["shift"].isna().all():
        return "No answer could be compared, so this page says nothing about how robust they are."
    worst = shifts.iloc[shifts["shift"].abs().argmax()]
    return (
        f"The largest shift is {abs(worst['shift'])} posterior sds, "
        f"for {worst['answer']} in {worst['model']} ({worst['analysis']})."
    )
