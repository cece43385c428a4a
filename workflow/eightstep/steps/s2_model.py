"""Step 2: each model as maths, with the priors that are really used."""

from dataclasses import dataclass

import pandas as pd

from eightstep.checks.censoring import check_events_by_level
from eightstep.checks.data import check_collinearity, check_separation, separated_columns
from eightstep.checks.findings import Finding
from eightstep.model.formula import term_columns
from eightstep.model.maths import equations, symbols
from eightstep.model.priors import Prior
from eightstep.model.separation import separating_direction
from eightstep.runtime.files import write_text
from eightstep.steps.job import Job
from eightstep.units import Units


@dataclass(frozen=True)
class Specification:
    equations: list[str]
    priors: pd.DataFrame
    findings: list[Finding]
    unbounded: dict[str, list[str]]
    """By column, the coefficients that the data leave open, by separation or collinearity."""


def specify_model(job: Job) -> Specification:
    model = job.model
    if model.source:
        write_text(job.file("model.txt"), model.source)
        return Specification([], pd.DataFrame(), [], {})
    letters, units = symbols(model), Units(job.read("units")).parameters(model)
    rows = [
        (
            letters.get(own.parameter, ""),
            own.parameter,
            _written(own),
            units[own.parameter],
            own.applies,
            own.key or "default",
        )
        for own in model.priors
    ]
    priors = pd.DataFrame(rows, columns=["symbol", "parameter", "prior", "unit", "applies", "set by"])
    write_text(job.file("model.txt"), "\n".join([*equations(model), "", priors.to_string(index=False), ""]))
    can_separate = model.discrete or model.is_censored
    direction = separating_direction(model, job.rows) if can_separate else None
    findings = [check_collinearity(model, job.frame)]
    findings += [check_events_by_level(model, job.frame, job.rows, job.blueprint.mask)] if model.is_time else []
    is_explained = model.is_time and findings[-1].status != "pass"
    findings += [check_separation(model, job.rows, direction)] if can_separate and not is_explained else []
    fixed = model.coefficients[0]
    names, unbounded = {*separated_columns(model, direction), *fixed.centring.collinear}, dict[str, list[str]]()
    for term in fixed.design.terms:
        for column in term_columns(term.factors):
            own_names = (fixed.design.names[place] for place in term.columns)
            unbounded.setdefault(column, []).extend(names.intersection(own_names))
    return Specification(equations(model), priors, findings, unbounded)


def _written(prior: Prior) -> str:
    distribution = prior.distribution
    is_truncated = prior.kind != "correlation" and distribution.mass < 1
    return f"{distribution}, above {distribution.lower:g}" if is_truncated else str(distribution)
