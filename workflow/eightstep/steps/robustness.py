"""The target `sensitivity`: the primary answer under every alternative."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from eightstep.answers.alternatives import ADVICE, CANDIDATE, JUMP, MISSING, PRIORS, Alternative, Robustness
from eightstep.answers.context import UnanswerableError
from eightstep.answers.departures import Departures
from eightstep.answers.effects import Effect, at_last_visit, summarised
from eightstep.answers.horizon import Horizon
from eightstep.answers.question import Question
from eightstep.answers.questions import asked_again
from eightstep.arrays import Array
from eightstep.engine.fitting import Fit
from eightstep.errors import UserError
from eightstep.imputation.fitting import fit_whole
from eightstep.runtime.blocks import generator
from eightstep.runtime.progress import each
from eightstep.steps.advised import Stock, advice_in
from eightstep.steps.answering import Answering
from eightstep.steps.job import Job
from eightstep.steps.s6_posterior import Posterior


def weigh_alternatives(job: Job) -> Robustness | None:
    """None if the primary model has no answer."""
    primary, stock = job.models[job.read("primary")], job.read("stock")
    posterior = primary.result("summarise_posterior")
    if not posterior.effects:
        return None
    question = _primary_question(primary, posterior, stock)
    answering = replace(Answering.of(primary), questions=[question])
    absent = answering.absent
    if absent is None:
        need = stock.needs(primary.read("candidate"), job.read("all_rows"), primary.model)
        absent = need.absent(stock.config, need.rows(bool(stock.config.impute)))
        absent = absent[absent[primary.model.outcome].isna()]
    departures = Departures(replace(answering, absent=absent).averager, question, primary.fit.draws)
    can_tip = departures.is_missing.any() and not departures.why_not
    answer = answering.answers(primary.fit)[0].values if can_tip else {}
    alternatives = [*_of_missing(primary, posterior, answer, departures), *_of_priors(primary)]
    for name, own in job.models.items():
        if name != primary.model_name and own.model.terms:
            alternatives.append(_answered(CANDIDATE, name, Answering.of(own), own.fit, answering))
    alternatives += _of_advice(job, primary, answering)

    tipping = departures.tipping(answer["difference", ""]) if can_tip else []
    no_tipping = departures.why_not * bool(departures.is_missing.any())
    effects = [own for own in posterior.effects if own.question == question]
    return Robustness(effects, len(primary.frame), alternatives, tipping, no_tipping)


def _primary_question(primary: Job, posterior: Posterior, stock: Stock) -> Question:
    """About the arm if any is, and a contrast before any other."""
    arm = stock.config.study.arm or (posterior.trajectories and posterior.trajectories.arm)
    first = min(posterior.effects, key=lambda own: (own.question.predictor != arm, not own.question.is_contrast))
    return at_last_visit([first, *posterior.effects], primary.model).question


def _of_missing(
    primary: Job, posterior: Posterior, answer: Mapping[tuple[str, str], Array], departures: Departures
) -> Iterator[Alternative]:
    if complete := posterior.complete:
        rows = int(primary.read("complete").rows.sum())
        yield Alternative(MISSING, "complete cases", rows, complete.effects, complete.fault)
    if not departures.jumping.any():
        return
    label, rows, log_scale = JUMP, len(primary.frame), primary.model.log_scale
    if log_scale and log_scale.shift:
        yield Alternative(MISSING, label, rows, [], "it needs the outcome itself, or its plain log")
        return
    scale = "ratio" if log_scale else "difference"
    values = answer[scale, ""]
    values = departures.jump_to_reference(
        log_scale.forward(values) if log_scale else values, generator(primary.sampler.seed, "jump")
    )
    values = np.exp(values * log_scale.log_of_base) if log_scale else values
    yield Alternative(
        MISSING, label, rows, [summarised(departures.question, scale, values, primary.fit.settings, None)]
    )


def _of_priors(primary: Job) -> Iterator[Alternative]:
    for own in primary.result("refit_alternatives")[1:]:
        kind = PRIORS if "priors" in own.label else MISSING
        yield Alternative(kind, own.label, own.rows, own.effects, "its fit failed" * own.failed)


def _answered(kind: str, label: str, other: Answering, fit: Fit, primary: Answering) -> Alternative:
    """The primary model's question, at its times, of another model."""
    scenarios, rows = other.scenarios, len(other.scenarios.frame)
    if fit.failed:
        return Alternative(kind, label, rows, [], "its fit failed")
    try:
        questions = [asked_again(scenarios, primary.questions[0])]
    except UnanswerableError as reason:
        return Alternative(kind, label, rows, [], str(reason))
    horizon = other.horizon
    if primary.horizon and scenarios.model.is_time:
        horizon = Horizon.of(scenarios.model, scenarios.frame, primary.horizon.times, "")
    effects: list[Effect] = replace(other, questions=questions, horizon=horizon).effects(fit)
    return Alternative(kind, label, rows, effects)


def _of_advice(job: Job, primary: Job, answering: Answering) -> Iterator[Alternative]:
    """Each piece of advice is followed alone, from the primary model."""
    findings = [
        *job.result("describe_data").findings,
        *job.result("compare_models").findings.get(primary.model_name, []),
    ]
    findings += [own for task in ("specify_model", "check_predictions") for own in primary.result(task).findings]
    advised = {
        own.label: own for finding in findings if finding.status != "pass" for own in advice_in(finding, primary.model)
    }
    rows = job.read("all_rows")
    for advice in each(list(advised.values()), "advised model"):
        try:
            own, scenarios = advice.followed(job.read("stock"), rows, primary.read("candidate"), primary.model)
            fit = fit_whole(own.model, scenarios.frame, own.gaps, own.candidate.sampler, job.threads)
        except UserError:  # Its message may name a row, which is private.
            yield Alternative(
                ADVICE, advice.label, 0, [], "it cannot be built as it is. Add it as a candidate to see why"
            )
            continue
        other = Answering(scenarios, [], own.asked.horizon, own.absent, own.gaps, job.threads)
        yield _answered(ADVICE, advice.label, other, fit, answering)
