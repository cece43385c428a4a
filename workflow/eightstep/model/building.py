"""From one candidate's settings and its rows to a Regression, refusing what cannot be fitted."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.config import SURVIVAL_FAMILY, Candidate
from eightstep.errors import UserError, located
from eightstep.model.blueprint import Blueprint
from eightstep.model.censored_family import Censored
from eightstep.model.censoring import COMPETING
from eightstep.model.competing import PREFIX, CompetingRisks
from eightstep.model.families import CONSTANTS, FAMILIES, family_named
from eightstep.model.family import BASELINE, SIGMA, Family, Parameter
from eightstep.model.formula import Formula, LogScale, Terms, parse_formula, parse_spread
from eightstep.model.interval import learn_interval
from eightstep.model.model import Cause, Model, columns_of
from eightstep.model.priors import PriorChooser
from eightstep.model.regression import Regression
from eightstep.model.response import Response, check_support, event_level, typical_intercept
from eightstep.model.survival import Survival, learn_survival
from eightstep.model.terms.baseline import Baseline
from eightstep.model.terms.constant import Constant
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.group import Group
from eightstep.model.terms.offset import Offset
from eightstep.wording import joined


def _further_terms(candidate: Candidate) -> dict[Parameter, str]:
    """As the model's keys give them for parameters other than mu."""
    keyed = ((own, getattr(candidate, own.terms_key)) for own in CONSTANTS.values() if own.terms_key)
    return {parameter: source for parameter, source in keyed if source}


def formula_columns(candidate: Candidate) -> list[str]:
    """Those in which a blank costs the row."""
    if not candidate.formula:
        return []
    formula = parse_formula(candidate.formula)
    columns = [*(formula.censoring.required if formula.censoring else [formula.outcome]), *formula.right.columns]
    for parameter, source in _further_terms(candidate).items():
        with located(str(parameter.terms_key)):
            for name in set(formula.revealing).intersection(further := parse_spread(source).columns):
                raise UserError(f"the outcome '{name}' cannot predict its own {parameter.terms_key}")
        columns += further
    return list(dict.fromkeys([*columns, *filter(None, [candidate.trials, candidate.competing and COMPETING])]))


def build_regression(candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    formula, family = parse_formula(str(candidate.formula), blueprint.mask), family_named(str(candidate.family))
    _check_options(candidate, formula, family)
    _check_censoring(candidate, formula, family)
    response = _response(candidate, formula, family, frame, blueprint)
    family = Censored(family, response.log_scale) if response.is_censored else family
    model = _with_terms(candidate, formula, family, response, frame, blueprint)
    if isinstance(response, Survival) and response.competing:
        cause, other = Cause(PREFIX, model), replace(response, status=response.competing, competing=response.status)
        priors = candidate.priors.model_copy(update={"terms": cause.own(candidate.priors.terms)})
        settings, widths = candidate.model_copy(update={"priors": priors}), cause.own(blueprint.widths)
        rival = _with_terms(settings, formula, family, other, frame, replace(blueprint, widths=widths))
        model = CompetingRisks.of(model, rival)
    _check_identified(model, len(frame))
    return model


def _response(
    candidate: Candidate, formula: Formula, family: Family, frame: pd.DataFrame, blueprint: Blueprint
) -> Response:
    written, log_scale = formula.censoring, LogScale() if family.logs_outcome else formula.log_scale
    if written and written.is_survival:
        return replace(learn_survival(written, frame, bool(candidate.competing), blueprint), log_scale=log_scale)
    if written:
        is_time = family.times_only or bool(family.time_scale and blueprint.has_times)
        return replace(learn_interval(written, frame, family, is_time), log_scale=log_scale)
    event = event_level(frame[formula.outcome], formula.outcome in blueprint.declared)
    response = Response(formula.outcome, event, log_scale, candidate.trials)
    check_support(frame[formula.outcome], response.rows(frame), family, log_scale)
    return response


def _with_terms(
    candidate: Candidate,
    formula: Formula,
    family: Family,
    response: Response,
    frame: pd.DataFrame,
    blueprint: Blueprint,
) -> Regression:
    mu, rows, people = family.parameters[0], response.rows(frame), response.people(frame)
    offsets = [Offset.learn(f"offset {place}", mu, node, frame) for place, node in enumerate(formula.offsets)]
    modelled, offset = response.modelled(rows), sum((term.matrix(frame)[:, 0] for term in offsets), 0 * people)
    has_no_unit = family.is_curved or response.is_time
    unit = 1.0 if has_no_unit else float(np.std(modelled - offset, ddof=1))
    if unit == 0:
        raise UserError("the offset is the outcome itself, apart from a constant")
    centre = typical_intercept(response, family, rows, offset)
    own_names = [own.name for own in family.parameters if own.default]
    chooser = PriorChooser(candidate.priors, centre, unit, blueprint, has_no_unit, own_names)
    written = _written_terms(candidate, formula, family, blueprint)
    fixed, *further = (Fixed.learn(own, terms, frame, people, chooser) for own, terms in written.items())
    groups = [
        Group.learn(f"group term {place}", mu, term, frame, people, chooser)
        for place, term in enumerate(formula.groups)
    ]
    groups.sort(key=lambda group: len(group.levels))
    constants = [Constant.learn(own, chooser) for own in family.parameters if own.default]
    baseline = [Baseline.learn(formula, frame, rows, people, chooser)] if BASELINE in family.parameters else []
    terms = (fixed, *offsets, *groups, *constants, *further, *baseline)
    sources = blueprint.lineage.sources
    in_offsets = sorted(sources(*columns_of(offsets)) & sources(*fixed.columns))
    return Regression(response, family, terms, formula, in_offsets, chooser.term_names)


def _written_terms(
    candidate: Candidate, formula: Formula, family: Family, blueprint: Blueprint
) -> dict[Parameter, Terms]:
    mu = family.parameters[0]
    written = {mu: formula.fixed}
    written |= {own: parse_spread(source, blueprint.mask) for own, source in _further_terms(candidate).items()}
    if formula.strata and SIGMA in family.parameters:  # As in R's survreg, each has a sigma, and no intercept.
        strata = (formula.strata,)
        written[mu] = Terms(True, tuple(term for term in formula.fixed.terms if term != strata))
        written[SIGMA] = Terms(True, (strata, *(written[SIGMA].terms if SIGMA in written else ())))
    return written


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


def _check_censoring(candidate: Candidate, formula: Formula, family: Family) -> None:
    written, name = formula.censoring, family.name
    is_survival, has_baseline = bool(written and written.is_survival), BASELINE in family.parameters
    of_times = [own for own in FAMILIES.values() if own.time_scale]
    if is_survival and not family.time_scale:
        choices = joined((own.name for own in of_times), last="or")
        raise UserError(f"the {name} family cannot model Surv(). Use family: {choices}.")
    if written and family.discrete:
        raise UserError(f"Interval() needs a continuous family, and {name} is not one")
    if family.times_only and not written:
        raise UserError(f"the {name} family is for a time to an event. Write Surv({formula.left}, event) ~ ...")
    if has_baseline and not is_survival:
        choices = joined((own.name for own in of_times if own is not family), last="or")
        raise UserError(f"the {name} family cannot model Interval(). Use family: {choices}.")
    if candidate.competing and not is_survival:
        raise UserError("competing: it needs an outcome that is written as Surv(time, event)")
    if formula.time_varying and not has_baseline:
        raise UserError(f"tve() needs Surv() with family: {SURVIVAL_FAMILY}")
    if formula.strata and not (written and family.time_scale and family.parameters[1:]):
        raise UserError(
            f"strata() needs a time to an event, and a family whose shape can differ, as {SURVIVAL_FAMILY}'s can"
        )
    if (is_survival or family.times_only) and not formula.fixed.intercept:
        raise UserError("a time to an event needs its intercept, which sets the baseline. Remove the 0 or -1.")


def _check_identified(model: Regression, rows: int) -> None:
    names = Counter(prior.parameter for prior in model.priors if prior.kind != "correlation")
    for name in (name for name, count in names.items() if count > 1):
        raise UserError(f"the parameter {name} is in the model twice")
    for group in model.groups:
        if len(group.levels) == rows and model.family.scale:
            raise UserError(
                f"each group of '{group.label}' has one row, so its effects cannot be told from the residuals"
            )
