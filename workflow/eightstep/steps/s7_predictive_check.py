"""Step 7: predictions against the data, and for new rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.answers.predictions import columns_of, predict
from eightstep.arrays import INTERVAL, Array
from eightstep.checks.binary import Classification, check_calibration, paired_auc
from eightstep.checks.clustering import check_heterogeneity, check_zeros_by_group
from eightstep.checks.dispersion import check_dispersion
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.hazards import check_hazards
from eightstep.checks.matching import check_matched_sets
from eightstep.checks.outcome_levels import LevelFit, check_level_counts, fit_of_levels
from eightstep.checks.overlays import Overlays, check_overlays, overlay
from eightstep.checks.patterns import check_patterns
from eightstep.checks.replicates import Replicates, check_replicates, replicate
from eightstep.checks.residuals import PERSON_TIME, Residuals, check_distribution, is_person_time
from eightstep.checks.significance import FALSE_ALARM_RATE
from eightstep.checks.unequal_odds import check_unequal_odds
from eightstep.checks.visits import check_visit_correlation
from eightstep.model.rows import evenly
from eightstep.runtime.blocks import generator, in_blocks
from eightstep.runtime.files import write_csv
from eightstep.steps.job import NEW_ROWS, Job
from eightstep.validation.blind import row_log_densities
from eightstep.validation.comparison import Accuracy
from eightstep.validation.lone_rows import without_lone_groups
from eightstep.validation.loo import Scores, leave_one_out, with_refits, without_flattery
from eightstep.validation.uniformity import Uniformity
from eightstep.wording import counted


@dataclass(frozen=True)
class PredictiveCheck:
    """Times to an event have only their residuals."""

    z: Array
    fitted: Array
    findings: list[Finding]
    replicates: Replicates | None = None
    uniformity: Uniformity | None = None
    coverage: float | None = None
    half_width: float | None = None
    """Of the 95% predictive interval, for the median row."""
    accuracy: Accuracy | None = None
    """By leave-one-out, where that is reliable."""
    classification: Classification | None = None
    overlays: Overlays | None = None
    """For a censored outcome."""
    levels: LevelFit | None = None


def score_rows(job: Job) -> Scores | None:
    if job.fit.failed:
        return None
    scores = leave_one_out(job.model, job.rows, job.fit, job.threads)
    if job.blind:
        scores = without_flattery(scores, job.model, job.rows, job.fit, job.blind, job.threads)
    return with_refits(scores, job.model, job.rows, job.sampler, job.threads, job.blind)


def check_predictions(job: Job) -> PredictiveCheck | None:
    if job.fit.failed:
        return None
    model, rows, honest = job.model, job.rows, job.result("score_rows")
    scores = honest.for_checks
    rng = generator(job.fit.settings.seed, "residuals")
    binary, residuals = model.is_binary(rows, job.fit.draws), Residuals.of(scores, model, rows.y, rng)
    # Without the groups' effects, which have seen the row itself and would tilt its residual.
    eta = model.values(rows.in_new_groups(), model.centre(job.fit.draws)).eta[:, 0] if model.terms else None
    if eta is not None and model.is_censored:
        return _check_censored(job, residuals, eta)
    if eta is not None and model.levels:
        return _check_levels(job, scores, residuals, eta)
    if eta is not None and is_person_time(model, rows.y):
        findings = check_patterns(model, job.frame, rows, residuals, eta, binary=True)
        return PredictiveCheck(residuals.z, eta - model.offset(rows), [PERSON_TIME, *findings])
    replicates = replicate(model, rows, job.fit, scores.mean, binary, job.threads)
    uniformity = Uniformity.of(residuals.pit, FALSE_ALARM_RATE)
    findings = check_replicates(model, replicates, rows.y)
    findings += check_patterns(model, job.frame, rows, residuals, eta, binary)
    classification = None
    if binary:
        risks = _risks(job)
        auc = paired_auc(model, rows, job.fit, risks, job.blind)
        classification = Classification.of(rows.y, scores.mean, risks if eta is None else eta, auc)
        classification = replace(classification, brier=float(np.mean((rows.y - honest.mean) ** 2)))
        findings += [check_calibration(classification), *check_matched_sets(model, job.frame, rows, risks)]
    else:
        distances = replicates.distances
        dispersion = (
            [check_dispersion(model, job.frame, rows, job.fit.draws, residuals, distances)] if distances else []
        )
        findings += check_distribution(model, residuals, uniformity, dispersion, rows.y)
    findings += check_heterogeneity(model, rows) + check_zeros_by_group(model, rows, job.fit.draws)
    findings += _check_visits(job)
    some = without_lone_groups(rows)[evenly(len(rows), 200)]  # As for the left-out rows, whose coverage is quoted.
    new = model.predictive(some, job.fit.draws.thinned(2000)).simulate(rng)
    half_width = float(np.median(np.ptp(np.quantile(new, INTERVAL, axis=1), axis=0)) / 2)
    return PredictiveCheck(
        residuals.z,
        scores.mean if eta is None else eta,
        findings,
        replicates,
        uniformity,
        scores.coverage,
        half_width,
        None if scores.unreliable else Accuracy.of(model, rows, honest.mean),
        classification,
    )


def _check_levels(job: Job, scores: Scores, residuals: Residuals, eta: Array) -> PredictiveCheck:
    model, rows, draws, rng = job.model, job.rows, job.fit.draws, generator(job.fit.settings.seed, "replicates")
    levels, by_level = fit_of_levels(model, rows, draws, scores, rng)
    findings = [check_level_counts(model, levels)]
    findings += check_patterns(model, job.frame, rows, residuals, eta, binary=True, by_level=by_level)
    if not model.thresholds:
        return PredictiveCheck(residuals.z, eta, findings, levels=levels)
    uniformity = Uniformity.of(residuals.pit, FALSE_ALARM_RATE)
    findings += check_unequal_odds(model, rows, draws, rng) + check_distribution(
        model, residuals, uniformity, [], rows.y
    )
    return PredictiveCheck(residuals.z, eta, findings + _check_visits(job), uniformity=uniformity, levels=levels)


def _check_visits(job: Job) -> list[Finding]:
    rng = generator(job.fit.settings.seed, "visits")
    return check_visit_correlation(job.model, job.rows, job.fit.draws, job.read("occasions"), rng)


def _check_censored(job: Job, residuals: Residuals, eta: Array) -> PredictiveCheck:
    model, rows, draws, horizon = job.model, job.rows, job.fit.draws, job.read("horizon")
    rng = generator(job.fit.settings.seed, "replicates")
    overlays = overlay(model, rows, draws, job.read("arms"), eta, horizon.start if horizon else 0.0, rng)
    is_followed, findings = "entry" in rows.known, [check_overlays(model, overlays, rows.y)]
    findings += check_patterns(model, job.frame, rows, residuals, eta, binary=is_followed)
    if is_followed:
        findings += check_hazards(model, job.frame, rows, draws)
        return PredictiveCheck(residuals.signal, eta, findings, overlays=overlays)
    uniformity = Uniformity.of(residuals.pit, FALSE_ALARM_RATE)
    findings += check_distribution(model, residuals, uniformity, [], rows.y)
    return PredictiveCheck(residuals.z, eta, findings, uniformity=uniformity, overlays=overlays)


def _risks(job: Job) -> Array:
    """Each row's fitted probability of the event."""
    rows, draws = job.rows, job.fit.draws.thinned(100)
    parts = in_blocks(
        lambda part: np.exp(row_log_densities(job.model, rows[part], draws, job.blind)).mean(axis=1),
        len(rows),
        len(draws),
    )
    return np.where(rows.y == 1, np.concatenate(parts), 1 - np.concatenate(parts)).round(12)


@dataclass(frozen=True)
class Predicted:
    findings: list[Finding]


def predict_rows(job: Job) -> Predicted:
    (given, new), horizon = job.read(NEW_ROWS), job.read("horizon")
    if job.fit.failed:
        write_csv(job.file("predictions.csv"), pd.DataFrame(columns=[*given, *columns_of(job.model, horizon)]))
        return Predicted([])
    table = predict(job.model, new, job.frame, job.fit.draws, job.fit.settings.seed, job.threads, horizon)
    write_csv(
        job.file("predictions.csv"), given.rename(columns={name: f"{name} (given)" for name in table}).join(table)
    )
    beyond, blank = int(table["note"].str.contains("extrapolation in ").sum()), int(table.iloc[:, 0].isna().sum())
    faults = [f"{beyond:,} lie{'s' * (beyond == 1)} outside the range of the data"] if beyond else []
    faults += [f"{blank:,} lack{'s' * (blank == 1)} a predictor and got no prediction"] if blank else []
    faults += ["all are asked about a time beyond the follow-up"] if horizon and horizon.times[-1] > horizon.end else []
    finding = verdict(
        7,
        "new_rows",
        bool(faults),
        f"Predicted {counted(len(table), 'new row')}, all within the range of the data.",
        f"Of {counted(len(table), 'new row')}, {' and '.join(faults)}.",
        "The columns `extrapolated` and `note` of predictions.csv mark them.",
        Numbers.of(
            "new_rows",
            "The rows to predict.",
            ["in all", "outside the data", "not predicted"],
            [(len(table), beyond, blank)],
        ),
    )
    return Predicted([finding])
