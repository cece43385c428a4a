"""From one candidate's settings and its rows to a Regression, refusing what cannot be fitted."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.config import Candidate
from eightstep.errors import UserError, located
from eightstep.model.blueprint import Blueprint
from eightstep.model.families import CONSTANTS, family_named
from eightstep.model.family import Family, Parameter
from eightstep.model.formula import Formula, LogScale, parse_formula, parse_spread
from eightstep.model.model import Model, columns_of
from eightstep.model.priors import PriorChooser
from eightstep.model.regression import Regression
from eightstep.model.response import Response, check_support, event_level
from eightstep.model.terms.constant import Constant
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.group import Group
from eightstep.model.terms.offset import Offset


def _further_terms(candidate: Candidate) -> dict[Parameter, str]:
    """As the model's keys give them for parameters other than mu."""
    keyed = ((own, getattr(candidate, own.terms_key)) for own in CONSTANTS.values() if own.terms_key)
    return {parameter: source for parameter, source in keyed if source}


def formula_columns(candidate: Candidate) -> list[str]:
    if not candidate.formula:
        return []
    formula = parse_formula(candidate.formula)
    columns = [formula.outcome, *formula.right.columns]
    for parameter, source in _further_terms(candidate).items():
        with located(str(parameter.terms_key)):
            if formula.outcome in (further := parse_spread(source).columns):
                raise UserError(f"the outcome '{formula.outcome}' cannot predict its own {parameter.terms_key}")
        columns += further
    return list(dict.fromkeys([*columns, *filter(None, [candidate.trials])]))


def build_regression(candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    formula, family = parse_formula(str(candidate.formula), blueprint.mask), family_named(str(candidate.family))
    _check_options(candidate, formula, family)
    event = event_level(frame[formula.outcome], formula.outcome in blueprint.declared)
    response = Response(
        formula.outcome, event, LogScale() if family.logs_outcome else formula.log_scale, candidate.trials
    )
    rows = response.rows(frame)
    check_support(frame[formula.outcome], rows, family, response.log_scale)

    mu, people = family.parameters[0], rows.trials
    offsets = [Offset.learn(f"offset {place}", mu, node, frame) for place, node in enumerate(formula.offsets)]
    modelled, offset = response.modelled(rows), sum((term.matrix(frame)[:, 0] for term in offsets), 0 * people)
    unit = 1.0 if family.is_curved else float(np.std(modelled - offset, ddof=1))
    if unit == 0:
        raise UserError("the offset is the outcome itself, apart from a constant")
    centre, own_names = family.typical(modelled, offset, people), [own.name for own in family.parameters if own.default]
    chooser = PriorChooser(candidate.priors, centre, unit, blueprint, family.is_curved, own_names)
    written = {mu: formula.fixed}
    written |= {own: parse_spread(source, blueprint.mask) for own, source in _further_terms(candidate).items()}
    fixed, *further = (Fixed.learn(own, terms, frame, people, chooser) for own, terms in written.items())
    groups = [
        Group.learn(f"group term {place}", mu, term, frame, people, chooser)
        for place, term in enumerate(formula.groups)
    ]
    groups.sort(key=lambda group: len(group.levels))
    constants = [Constant.learn(own, chooser) for own in family.parameters if own.default]
    terms = (fixed, *offsets, *groups, *constants, *further)
    sources = blueprint.lineage.sources
    in_offsets = sorted(sources(*columns_of(offsets)) & sources(*fixed.columns))
    model = Regression(response, family, terms, formula, in_offsets, chooser.term_names)
    _check_identified(model, len(frame))
    return model


def rebuilt(model: Model, candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    """Under the candidate's priors, with the model's widths of defaults."""
    return build_regression(candidate, frame, replace(blueprint, widths=model.widths))


def _check_options(candidate: Candidate, formula: Formula, family: Family) -> None:
    if formula.log_scale and (family.is_curved or family.logs_outcome):
        raise UserError(
            f"the {family.name} family takes the outcome as it is. Write {formula.outcome}, not {formula.left}."
        )
    if family.needs_trials and not candidate.trials:
        raise UserError(f"the {family.name} family needs 'trials: COLUMN'. For a yes/no outcome use family: bernoulli.")
    if candidate.trials and not family.needs_trials:
        raise UserError(f"trials: the {family.name} family has no trials")
    for parameter in (own for own in _further_terms(candidate) if own not in family.parameters):
        raise UserError(f"{parameter.terms_key}: the {family.name} family has no {parameter.name} to vary")


def _check_identified(model: Regression, rows: int) -> None:
    names = Counter(prior.parameter for prior in model.priors if prior.kind != "correlation")
    for name in (name for name, count in names.items() if count > 1):
        raise UserError(f"the parameter {name} is in the model twice")
    for group in model.groups:
        if len(group.levels) == rows and model.family.scale:
            raise UserError(
                f"each group of '{group.label}' has one row, so its effects cannot be told from the residuals"
            )
