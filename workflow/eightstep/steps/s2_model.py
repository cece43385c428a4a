"""Step 2: each model as maths, with the priors that are really used."""

from dataclasses import dataclass, replace

import pandas as pd

from eightstep.checks.atoms import check_atoms
from eightstep.checks.censoring import check_events_by_level
from eightstep.checks.data import check_collinearity, check_separated_events, check_separation, separated_columns
from eightstep.checks.findings import Finding
from eightstep.checks.gaps import check_imputed
from eightstep.model.formula import term_columns
from eightstep.model.maths import equations, symbols
from eightstep.model.model import Model
from eightstep.model.priors import WIDTH, Prior
from eightstep.model.separation import separated_events, separating_direction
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
            units.get(own.parameter, ""),
            own.applies,
            own.key or "default",
        )
        for own in _shown_priors(model)
    ]
    priors = pd.DataFrame(rows, columns=["symbol", "parameter", "prior", "unit", "applies", "set by"])
    write_text(job.file("model.txt"), "\n".join([*equations(model), "", priors.to_string(index=False), ""]))
    can_separate = model.family.has_atoms or model.is_censored
    direction = separating_direction(model, job.rows) if can_separate else None
    findings = [check_collinearity(model, job.frame)]
    findings += [check_events_by_level(model, job.frame, job.rows, job.blueprint.mask)] if model.is_time else []
    is_explained = model.is_time and findings[-1].status != "pass"
    events = {name: separated_columns(*own) for name, own in separated_events(model, job.rows).items()}
    if events and direction is None:
        findings.append(check_separated_events(events))
    elif can_separate and not is_explained:
        findings.append(check_separation(model, job.rows, direction))
    findings += check_atoms(model, job.rows.y) + check_imputed(job.gaps)
    names = {*separated_columns(model.coefficients[0], direction), *(name for own in events.values() for name in own)}
    unbounded = dict[str, list[str]]()
    for fixed, term in ((own, term) for own in model.explaining for term in own.design.terms):
        for column in term_columns(term.factors):
            own_names = (fixed.design.names[place] for place in term.columns)
            unbounded.setdefault(column, []).extend(names.union(fixed.centring.collinear).intersection(own_names))
    return Specification(equations(model), priors, findings, unbounded)


def _shown_priors(model: Model) -> list[Prior]:
    """The gaps' default priors are all alike, and may be hundreds."""
    gaps = [
        own for own in model.priors if own.is_penalty and own.kind == "gap" and own.distribution.arguments == (0, WIDTH)
    ]
    hidden = {own.parameter for own in gaps}
    return [
        *(own for own in model.priors if own.parameter not in hidden),
        *(replace(own, parameter="gap[k]") for own in gaps[:1]),
    ]


def _written(prior: Prior) -> str:
    distribution = prior.distribution
    is_truncated = prior.kind != "correlation" and distribution.mass < 1
    return f"{distribution}, above {distribution.lower:g}" if is_truncated else str(distribution)
