"""The pages of the targets `calibration` and `sensitivity`."""

import numpy as np
import pandas as pd

from eightstep.answers.effects import COLUMNS, effects_table, leading
from eightstep.checks.calibration import judge_ranks
from eightstep.checks.findings import as_records
from eightstep.figures.canvas import Picture
from eightstep.figures.posterior import draw_effects
from eightstep.figures.simulated import draw_ranks
from eightstep.report.render import render
from eightstep.runtime.files import write_csv, write_json, write_text
from eightstep.steps.drawing import album_of
from eightstep.steps.job import Job
from eightstep.units import Units
from eightstep.wording import significant, to_precision

MOST_FIGURES = 6


def write_calibration(job: Job) -> None:
    config, findings, pictures = job.read("provenance").config, [], {}
    for name, own in job.models.items():
        wanted = config.calibration.simulations
        curves, finding = judge_ranks(pd.concat(own.results("simulate_ranks")).head(wanted), wanted)
        findings.append((name, finding))
        if curves:
            draw_ranks(album := album_of(own, "calibration"), name, curves)
            pictures[f"ranks-{len(findings)}"] = album.pictures[0].inside(job.root)
    write_json(job.file("calibration.json"), as_records(findings))
    page = render("calibration", title=f"Calibration: {config.title}", findings=findings, pictures=pictures)
    write_text(job.file("calibration.html"), page)


def write_sensitivity(job: Job) -> None:
    pictures, units = list[Picture](), Units(job.read("units"))
    tables, rows, failed, unvaried = [], [], [], []
    for name, own in job.models.items():
        variants, model, album = own.result("refit_alternatives"), own.model, album_of(own, "sensitivity")
        if len(variants) < 2:
            unvaried.append(name)
            continue
        failed += [(name, variant.label) for variant in variants if variant.failed]
        tables += [
            effects_table(v.effects).assign(model=name, analysis=v.label, rows=v.rows) for v in variants if v.effects
        ]
        for number, first in enumerate(leading(variants[0].effects)):
            label, scale = units.question(first.question), units.effect(model, first.scale, first.time, first.level)
            found = [(v, effect) for v in variants for effect in v.effects if effect.key == first.key]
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
        pictures += [picture.inside(job.root) for picture in album.pictures]
    header = ["model", "analysis", "rows", *COLUMNS]
    write_csv(job.file("sensitivity.csv"), pd.concat(tables)[header] if tables else pd.DataFrame(columns=header))
    shifts = pd.DataFrame(rows, columns=["model", "answer", "analysis", "rows", "estimate", "95% interval", "shift"])
    title = f"Sensitivity: {job.read('provenance').config.title}"
    page = render(
        "sensitivity",
        title=title,
        failed=failed,
        verdict=_largest_shift(shifts),
        unvaried=unvaried,
        shifts=shifts.assign(shift=shifts["shift"].map(significant)),
        pictures={f"figure-{number}": picture for number, picture in enumerate(pictures, 1)},
    )
    write_text(job.file("sensitivity.html"), page)


def _largest_shift(shifts: pd.DataFrame) -> str:
    if shifts["shift"].isna().all():
        return "No answer could be compared, so this page says nothing about how robust they are."
    worst = shifts.iloc[shifts["shift"].abs().argmax()]
    return (
        f"The largest shift is {abs(worst['shift'])} posterior sds, "
        f"for {worst['answer']} in {worst['model']} ({worst['analysis']})."
    )
