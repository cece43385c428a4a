"""The page of the target `calibration`."""

import pandas as pd

from eightstep.checks.calibration import judge_ranks
from eightstep.checks.findings import as_records
from eightstep.figures.simulated import draw_ranks
from eightstep.report.render import render
from eightstep.runtime.files import write_json, write_text
from eightstep.steps.drawing import album_of
from eightstep.steps.job import Job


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
