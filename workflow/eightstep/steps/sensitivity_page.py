"""The page and tables of the target `sensitivity`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.answers.alternatives import ADVICE, JUMP, MAIN_ANALYSIS, MISSING, Alternative, Robustness
from eightstep.answers.departures import thresholds_of
from eightstep.answers.effects import COLUMNS, effects_table, leading
from eightstep.figures.canvas import Picture
from eightstep.figures.posterior import draw_effects
from eightstep.figures.robustness import draw_tipping
from eightstep.report import robustness
from eightstep.report.estimates import in_points, scale_of
from eightstep.report.render import render
from eightstep.runtime.files import write_csv, write_text
from eightstep.steps.drawing import album_of
from eightstep.steps.job import Job
from eightstep.units import Units
from eightstep.wording import significant, to_precision

MOST_FIGURES = 6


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
            alike = [(v, effect) for v in variants for effect in v.effects if effect.key == first.key]
            for variant, effect in alike:
                mean, low, high = (
                    to_precision(value, effect.error_of(value)) for value in (effect.estimate, effect.low, effect.high)
                )
                shift = np.nan if effect is first else round(first.shift_to(effect), 1) + 0.0
                rows.append(
                    (name, f"{label}: {scale}", variant.label, f"{variant.rows:,}", mean, f"{low} to {high}", shift)
                )
            if number < MOST_FIGURES and len(alike) > 1:
                caption = f"{name}: {label} under each analysis, with 95% intervals."
                draw_effects(
                    album, f"{name}_{number + 1}", {variant.label: effect for variant, effect in alike}, scale, caption
                )
        pictures += [picture.inside(job.root) for picture in album.pictures]
    found, primary = job.result("weigh_alternatives"), job.read("provenance").config.primary_model
    summary = _of_primary(job.models[primary], found, units) if found else None
    if found:
        further = [own for own in found.alternatives if own.effects and own.kind in (MISSING, ADVICE)]
        listed = {label for table in tables for label in table.loc[table["model"] == primary, "analysis"]}
        further = [Alternative("", MAIN_ANALYSIS, found.rows, found.effects)] * bool(further) + further
        for other in (other for other in further if other.label not in listed):
            label = robustness.named(other)
            tables.append(effects_table(other.effects).assign(model=primary, analysis=label, rows=other.rows))
    header = ["model", "analysis", "rows", *COLUMNS]
    write_csv(job.file("sensitivity.csv"), pd.concat(tables)[header] if tables else pd.DataFrame(columns=header))
    shifts = pd.DataFrame(rows, columns=["model", "answer", "analysis", "rows", "estimate", "95% interval", "shift"])
    title = f"Sensitivity: {job.read('provenance').config.title}"
    page = render(
        "sensitivity",
        title=title,
        primary=summary,
        failed=failed,
        verdict="" if found and shifts.empty else _largest_shift(shifts),
        unvaried=unvaried,
        shifts=shifts.assign(shift=shifts["shift"].map(significant)),
        pictures={f"figure-{number}": picture for number, picture in enumerate(pictures, 1)},
    )
    write_text(job.file("sensitivity.html"), page)


def _of_primary(job: Job, found: Robustness, units: Units) -> dict[str, object]:
    """Draws its figures and writes tipping.csv. Returns its part of the page."""
    model, main, album = job.model, found.main, album_of(job, "sensitivity")
    if found.answered:
        effects = {MAIN_ANALYSIS: replace(main, prior_interval=None)} | {
            robustness.named(own): effect for own, effect in found.answered
        }
        scale = units.effect(model, main.scale, main.time, main.level)
        draw_effects(album, "primary", effects, scale, "The primary answer under each alternative, with 95% intervals.")
    if found.tipping:
        effect, unit = found.difference, robustness.shift_unit(model, units)
        question, scale = effect.question, scale_of(effect, model, units)
        factor = 100 if in_points(effect, model) else 1
        draw_tipping(
            album, found.tipping, question.predictor, f"shift ({unit})", scale, thresholds_of(question), factor
        )
        rows = [
            (
                question.name,
                question.condition,
                arm.arm,
                arm.missing,
                direction,
                *(point or (np.nan, np.nan)),
                arm.searched,
                unit,
            )
            for arm in found.tipping
            for direction, point in zip(("lower", "higher"), arm.points, strict=True)
        ]
        columns = ["name", "at", "arm", "missing", "direction", "shift", "threshold", "searched", "unit"]
        write_csv(job.file("tipping.csv"), pd.DataFrame(rows, columns=columns))
    return {
        "statement": robustness.statement(found, job.model_name, model, units),
        "verdict": robustness.verdict(found, model),
        "table": robustness.shown_table(found, model) if found.answered else pd.DataFrame(),
        "unanswered": robustness.unanswered(found),
        "jumps": any(own.label == JUMP for own in found.alternatives),
        "tipping": robustness.tipping(found, model, units),
        "pictures": {own.path.stem: own.inside(job.root) for own in album.pictures},
    }


def _largest_shift(shifts: pd.DataFrame) -> str:
    if shifts["shift"].isna().all():
        return "No answer could be compared, so this part says nothing about how robust they are."
    worst = shifts.iloc[shifts["shift"].abs().argmax()]
    return (
        f"The largest shift is {abs(worst['shift'])} posterior sds, "
        f"for {worst['answer']} in {worst['model']} ({worst['analysis']})."
    )
