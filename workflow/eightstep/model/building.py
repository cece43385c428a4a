"""From one candidate's settings and its rows to a Regression, refusing what cannot be fitted."""

from collections import Counter
from dataclasses import replace

import pandas as pd

from eightstep.config import Candidate
from eightstep.errors import UserError, located
from eightstep.model.blueprint import Blueprint
from eightstep.model.censored_family import Censored
from eightstep.model.censoring import COMPETING
from eightstep.model.competing import PREFIX, CompetingRisks
from eightstep.model.correlated import Correlated
from eightstep.model.families import family_named
from eightstep.model.families.categorical import Categorical
from eightstep.model.families.ordinal import Ordinal, stretch_parameter
from eightstep.model.family import BASELINE, SIGMA, ZERO, Family, Parameter
from eightstep.model.formula import Formula, LogScale, Terms, parse_formula, parse_spread, parse_zeros, spread_syntax
from eightstep.model.interval import learn_interval
from eightstep.model.known_errors import Estimates, KnownErrors
from eightstep.model.levels import LevelFamily, Levels
from eightstep.model.links import PROBABILITY_LINKS
from eightstep.model.model import Cause, Model, columns_of
from eightstep.model.options import check_censoring, check_options, check_repeated
from eightstep.model.priors import PriorChooser
from eightstep.model.regression import Regression
from eightstep.model.response import Response, check_support, event_level, typical_intercept
from eightstep.model.survival import Survival, learn_survival
from eightstep.model.terms.baseline import Baseline
from eightstep.model.terms.by_level import ByLevel
from eightstep.model.terms.constant import Constant
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.group import Group
from eightstep.model.terms.offset import Offset
from eightstep.model.terms.smooth import Smooth
from eightstep.model.terms.term import Term
from eightstep.model.terms.thresholds import Thresholds
from eightstep.model.terms.visits import Visits

MOST_POOLED_LEVELS = 20
"""Of a categorical outcome, each of whose levels has its own group effects and bends."""


def formula_columns(candidate: Candidate) -> list[str]:
    """Those in which a blank costs the row."""
    if not candidate.formula:
        return []
    formula = parse_formula(candidate.formula)
    columns = [*(formula.censoring.required if formula.censoring else [formula.outcome]), *formula.right.columns]
    for key, source in candidate.further_terms.items():
        with located(key):
            for name in set(formula.revealing).intersection(further := spread_syntax(source).columns):
                raise UserError(f"the outcome '{name}' cannot predict its own {key}")
        columns += further
    given = [candidate.trials, candidate.se, candidate.competing and COMPETING]
    given += [candidate.repeated.subject, candidate.repeated.visit] if candidate.repeated else []
    return list(dict.fromkeys([*columns, *filter(None, given)]))


def build_regression(candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    formula, family = parse_formula(str(candidate.formula), blueprint.mask), family_named(str(candidate.family))
    check_options(candidate, formula, family)
    check_censoring(candidate, formula, family)
    with located("repeated"):
        check_repeated(candidate, formula, family)
    family = Correlated() if candidate.repeated else family
    family = family.with_link(PROBABILITY_LINKS[candidate.link]) if candidate.link else family
    response = _response(candidate, formula, family, frame, blueprint)
    if isinstance(family, LevelFamily) and isinstance(response, Levels):
        family = family.of_levels(response)
    family = Censored(family, response.log_scale) if response.is_censored else KnownErrors() if response.se else family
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
    if candidate.se:
        return Estimates.learn(formula.outcome, candidate.se, frame)
    if isinstance(family, LevelFamily):
        return Levels.learn(frame[formula.outcome], family, blueprint)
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
    offset = sum((term.matrix(frame)[:, 0] for term in offsets), 0 * people)
    has_no_unit = family.is_curved or response.is_time
    unit = 1.0 if has_no_unit else response.spread(rows, offset)
    if unit == 0:
        raise UserError("the offset is the outcome itself, apart from a constant")
    centre = typical_intercept(response, family, rows, offset)
    own_names = [own.name for own in family.parameters if own.default]
    chooser = PriorChooser(candidate.priors, centre, unit, blueprint, has_no_unit, own_names)
    parts = _parts(candidate, formula, family, blueprint)
    if isinstance(family, Categorical):
        fixed: Fixed = ByLevel.of_levels(family.parameters, formula.fixed, frame, people, chooser)
    else:
        fixed = Fixed.learn(mu, _without_strata(formula, family), frame, people, chooser)
    groups = [
        Group.learn(f"{own.prefix}group term {place}", own, term, frame, people, chooser)
        for own, part in parts.items()
        for place, term in enumerate(part.groups)
    ]
    groups.sort(key=lambda group: len(group.levels))
    smooths = [
        smooth
        for own, part in parts.items()
        for term in part.smooths
        for smooth in Smooth.learn(own, term, frame, people, chooser)
    ]
    constants: list[Term] = [Constant.learn(own, chooser) for own in family.parameters if own.default]
    if candidate.repeated:
        with located("repeated"):
            constants = [Visits.learn(candidate.repeated, frame, fixed.columns, chooser)]
    written, shaping = _spread(candidate, formula, family, blueprint), list[Term]()
    written |= {ZERO: parts[ZERO].fixed} if family.zero_part else {}
    if isinstance(family, Ordinal):
        shaping.append(cuts := Thresholds.learn(family, rows, fixed, bool(candidate.unequal_odds), chooser))
        if candidate.unequal_odds:
            unequal = _unequal_terms(candidate.unequal_odds, formula, blueprint)
            written |= {stretch_parameter(place): unequal for place in range(cuts.stretch.max() + 1)}
    further = [Fixed.learn(own, terms, frame, people, chooser) for own, terms in written.items()]
    shaping += [Baseline.learn(formula, frame, rows, people, chooser)] if BASELINE in family.parameters else []
    terms = (fixed, *offsets, *smooths, *groups, *constants, *further, *shaping)
    sources = blueprint.lineage.sources
    in_offsets = sorted(sources(*columns_of(offsets)) & sources(*fixed.columns))
    return Regression(response, family, terms, formula, in_offsets, chooser.term_names)


def _parts(candidate: Candidate, formula: Formula, family: Family, blueprint: Blueprint) -> dict[Parameter, Formula]:
    """By the parameters that can have groups and smooths."""
    if isinstance(family, Categorical):
        if (formula.groups or formula.smooths) and len(family.parameters) > MOST_POOLED_LEVELS:
            raise UserError(f"with groups or smooths, a categorical outcome may have {MOST_POOLED_LEVELS} levels")
        return dict.fromkeys(family.parameters, formula)
    with located("zeros"):
        zeros = (
            parse_zeros(candidate.zeros, formula, blueprint.mask) if candidate.zeros else replace(formula, groups=())
        )
    return {family.parameters[0]: formula} | ({ZERO: zeros} if family.zero_part else {})


def _without_strata(formula: Formula, family: Family) -> Terms:
    """As in R's survreg, each stratum has a sigma, and no intercept."""
    if not (formula.strata and SIGMA in family.parameters):
        return formula.fixed
    return Terms(True, tuple(term for term in formula.fixed.terms if term != (formula.strata,)))


def _spread(candidate: Candidate, formula: Formula, family: Family, blueprint: Blueprint) -> dict[Parameter, Terms]:
    with located("spread"):
        terms = parse_spread(candidate.spread, blueprint.mask).terms if candidate.spread else ()
    terms = ((formula.strata,), *terms) if formula.strata and SIGMA in family.parameters else terms
    return {SIGMA: Terms(True, terms)} if terms else {}


def _unequal_terms(source: str, formula: Formula, blueprint: Blueprint) -> Terms:
    with located("unequal_odds"):
        terms = parse_spread(source, blueprint.mask)
        for name in (name for name in terms.columns if name not in formula.fixed.columns):
            raise UserError(f"'{name}' must be among the formula's fixed terms too")
    return terms


def rebuilt(model: Model, candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    """Under the candidate's priors, with the model's widths of defaults."""
    return build_regression(candidate, frame, replace(blueprint, widths=model.widths))


def _check_identified(model: Regression, rows: int) -> None:
    names = Counter(prior.parameter for prior in model.priors if prior.kind != "correlation")
    for name in (name for name, count in names.items() if count > 1):
        raise UserError(f"the parameter {name} is in the model twice")
    if model.response.se and model.response.se in model.group_columns:
        raise UserError(f"se: '{model.response.se}' cannot name the groups too")
    for group in model.groups:
        if len(group.levels) == rows and model.family.scale:
            raise UserError(
                f"each group of '{group.label}' has one row, so its effects cannot be told from the residuals"
            )
