"""Step 8: the comparison of the candidates whose fits did not fail."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.answers.effects import Effect
from eightstep.checks.findings import Finding
from eightstep.checks.groups import check_omitted_groups
from eightstep.checks.ranking import check_pareto_k, not_cross_validated, not_refitted
from eightstep.checks.residuals import Residuals
from eightstep.engine.convergence import Convergence
from eightstep.engine.fitting import Fit
from eightstep.imputation.fitting import fit_whole
from eightstep.model.model import Model
from eightstep.runtime.blocks import generator
from eightstep.runtime.files import write_csv, write_text
from eightstep.steps.answering import Answering
from eightstep.steps.job import Job
from eightstep.steps.s7_predictive_check import score_rows
from eightstep.tasks import CHOSEN
from eightstep.validation.comparison import COLUMNS, Accuracy, Comparison, compare, standings
from eightstep.validation.holdout import CrossValidated, fold_of_units
from eightstep.validation.holdout import cross_validate as score_folds
from eightstep.validation.loo import MOST_REFITS, Scores


@dataclass(frozen=True)
class CheckedComparison(Comparison):
    findings: dict[str, list[Finding]]


def fit_shared(job: Job) -> Fit:
    own = job.compared
    return fit_whole(own.model, own.frame, own.gaps, own.sampler, job.threads)


def score_shared(job: Job) -> Scores | None:
    return score_rows(job.compared)


def answer_shared(job: Job) -> list[Effect]:
    return Answering.of(job.compared).effects(job.compared.fit)


def _scores(job: Job) -> dict[str, Scores | None]:
    """On the shared rows, for each model whose own fit did not fail."""
    return {name: own.compared.result("score_rows") for name, own in job.models.items() if own.result("score_rows")}


def _to_cross_validate(job: Job, scores: Mapping[str, Scores | None]) -> list[str]:
    able = {name: own for name, own in scores.items() if own and job.models[name].model.can_hold_out}
    is_needed = job.read("held_out") is not None or any(len(own.high_k) > MOST_REFITS for own in able.values())
    return list(able) if is_needed else []


def choose_validation(job: Job) -> None:
    write_text(job.file(CHOSEN), "\n".join(_to_cross_validate(job, _scores(job))))


def cross_validate(job: Job) -> CrossValidated | Convergence:
    job, held_out = job.compared, job.read("held_out")
    units = job.rows.persons if held_out is None else pd.factorize(held_out.iloc[:, 0])[0]
    folds = fold_of_units(int(units.max()) + 1, job.read("seed"))
    return score_folds(job.model, job.rows, units, folds, job.sampler, job.threads, job.blind)


def _has_errors(model: Model) -> bool:
    """Whether the distance of a row from its prediction means anything."""
    return model.response.is_amount and not (model.is_censored or model.response.se)


def compare_models(job: Job) -> CheckedComparison:
    fitted, models, groups = _scores(job), job.models, job.read("held_out")
    by_group = groups is not None
    scores, wanted = {name: own for name, own in fitted.items() if own}, _to_cross_validate(job, fitted)
    tried = {name: models[name].result("cross_validate") for name in wanted}
    held_out = {name: result for name, result in tried.items() if isinstance(result, CrossValidated)}
    criteria = {
        "loo": ({name: s.elpd for name, s in scores.items()}, {name: s.lppd - s.elpd for name, s in scores.items()}),
        "waic": (
            {name: s.lppd - s.p_waic for name, s in scores.items()},
            {name: s.p_waic for name, s in scores.items()},
        ),
        "kfold": (
            {name: result.elpd for name, result in held_out.items()},
            {} if by_group else {name: scores[name].lppd - result.elpd for name, result in held_out.items()},
        ),
    }
    if len({len(own.elpd) for own in scores.values()}) > 1:  # Some leave out patients, and others rows.
        del criteria["loo"], criteria["waic"]
    kinds = {name: models[name].model.family.kind for name in (job.read("primary"), *models)}
    tables = {
        (criterion, kind): compare(criterion, alike, penalties, kind)
        for criterion, (elpd, penalties) in criteria.items()
        for kind in dict.fromkeys(kinds.values())
        if (alike := {name: values for name, values in elpd.items() if kinds[name] == kind})
    }
    table = pd.concat(tables.values(), ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    write_csv(job.file("comparison.csv"), table)

    findings = {name: [not_refitted(models[name].compared.fit.convergence)] for name in fitted if name not in scores}
    primary = models[job.read("primary")].compared
    frame, candidates = job.read("shared_rows").dropna(axis=1), [own.compared.model for own in models.values()]
    for name, own in scores.items():
        model = models[name].compared.model
        signal = Residuals.of(own.for_checks, model, primary.rows.y, generator(0, "unused")).signal
        findings[name] = [
            check_pareto_k(own, name in held_out, model.can_hold_out),
            *check_omitted_groups(model, candidates, [] if groups is None else groups.columns, frame, signal),
        ]
        if (wanted or by_group) and name not in held_out:
            findings[name].append(not_cross_validated(tried.get(name)))
    criterion = "kfold" if held_out else "loo"
    predicted = {name: result.mean for name, result in (held_out or scores).items()}
    return CheckedComparison(
        table,
        criterion,
        {name: own for key, ranked in tables.items() if key[0] == criterion for name, own in standings(ranked).items()},
        max((result.folds for result in held_out.values()), default=0),
        {
            name: Accuracy.of(primary.model, primary.rows, mean)
            for name, mean in predicted.items()
            if _has_errors(primary.model) and _has_errors(models[name].model)
        },
        {name: own.pareto_k.astype(np.float32) for name, own in scores.items()},
        min((own.k_limit for own in scores.values()), default=0.7),
        findings,
    )
