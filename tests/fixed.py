"""A model under draws that are chosen, not sampled, so that answers can be compared exactly."""

import numpy as np
import pytest

from eightstep.answers.effects import Averager
from eightstep.answers.risks import Standardiser


def draws_near(job, eta):
    """Their linear predictors are the model's nearest to these, and so the same in any basis of the same columns."""
    draws = job.model.draw_prior(eta.shape[1], np.random.default_rng(0), narrowing=0.3)
    weights = np.sqrt(job.rows.trials)[:, None]
    for place, fixed in enumerate(job.model.explaining):
        own = np.linalg.lstsq(job.rows.designs[fixed.name] * weights, eta * weights)[0]
        draws |= {fixed.name: np.vstack([own * (-0.6) ** (place + level) for level in range(len(fixed.prefixes))])}
    for term in job.model.smooths:
        own = np.linalg.lstsq(job.rows.designs[term.name] * weights, eta * weights)[0]
        draws |= {term.name: own[:, None]}
    if cuts := job.model.thresholds:
        draws |= cuts.with_derived(np.zeros((len(cuts.priors), eta.shape[1])))
    return draws | {
        term.name: np.linspace(0.5, 0.9, eta.shape[1]) + term.parameter.link.lower for term in job.model.constants
    }


def answers(job, draws):
    """By question and scale."""
    questions = job.asked.questions
    if horizon := job.asked.horizon:
        standardiser = Standardiser(job.scenarios, job.rows, horizon, len(questions))
        found = {own.label: standardiser.answer(own, draws) for own in questions}
        scales = {label: own.by_scale(job.model.family.time_scale, horizon) for label, own in found.items()}
        return {(label, scale): values for label, own in scales.items() for (scale, _), values in own.items()}
    averager = Averager(job.scenarios, job.rows, len(questions))
    return {
        (question.label, f"{scale} of {level}" if level else scale): values
        for question in questions
        for (scale, level), values in averager.answer(question, [draws], False)[0].values.items()
    }


def assert_same_answers(first, second):
    assert first
    assert set(first) == set(second)
    for key, values in first.items():
        assert second[key] == pytest.approx(values, rel=1e-6, abs=1e-9), key


def prior_of_eta(job):
    """The mean and covariance of the linear predictor in each row, under normal priors."""
    part = job.model.coefficients[0]
    centres, scales = np.array([prior.distribution.arguments for prior in part.priors]).T
    loadings = np.kron(np.eye(len(part.prefixes)), job.rows.designs[part.name])[-len(job.rows) :] @ np.linalg.inv(
        part.prior_targets
    )
    return loadings @ centres, loadings * scales**2 @ loadings.T
