"""From one candidate's settings and its rows to a Regression, refusing what cannot be fitted."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from eightstep.config import Candidate
from eightstep.errors import UserError, located
from eightstep.model.blueprint import Blueprint
from eightstep.model.families import Family, family_named
from eightstep.model.formula import Formula, LogScale, parse_formula, parse_spread
from eightstep.model.links import IDENTITY
from eightstep.model.outcome import check_support, event_level, outcome_values, trial_counts
from eightstep.model.parts import GroupPart, LinearPart
from eightstep.model.priors import PriorChooser
from eightstep.model.regression import Regression, total_offset


def formula_columns(candidate: Candidate) -> list[str]:
    if not candidate.formula:
        return []
    formula = parse_formula(candidate.formula)
    with located("spread"):
        spread = parse_spread(candidate.spread).columns if candidate.spread else []
    if formula.outcome in spread:
        raise UserError(f"spread: the outcome '{formula.outcome}' cannot predict its own spread")
    return list(dict.fromkeys([formula.outcome, *formula.right.columns, *spread, *filter(None, [candidate.trials])]))


def build_regression(candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Regression:
    formula, family = parse_formula(str(candidate.formula), blueprint.mask), family_named(str(candidate.family))
    _check_options(candidate, formula, family)
    log_scale = LogScale() if family.logs_outcome else formula.log_scale
    values = frame[formula.outcome]
    event = event_level(values, formula.outcome in blueprint.declared)
    y = outcome_values(values, event)
    trials = trial_counts(frame[candidate.trials]) if candidate.trials else np.ones(len(frame))
    check_support(values, y, trials, family, log_scale)

    learned: dict[str, Any] = {}
    modelled, offset = log_scale.forward(y) if log_scale else y, total_offset(formula, frame, learned)
    unit = float(np.std(modelled - offset, ddof=1)) if family.link is IDENTITY else 1.0
    if unit == 0:
        raise UserError("the offset is the outcome itself, apart from a constant")
    chooser = PriorChooser(
        candidate.priors, family.link.typical(modelled, offset, trials), unit, blueprint, family.link is not IDENTITY
    )
    spread_terms = parse_spread(candidate.spread, blueprint.mask) if candidate.spread else None
    model = Regression(
        formula,
        family,
        log_scale,
        event,
        candidate.trials,
        spread_terms,
        fixed=LinearPart.learn(formula.fixed, frame, trials, chooser),
        spread=LinearPart.learn(spread_terms, frame, trials, chooser, spread=True) if spread_terms else None,
        groups=sorted(
            (GroupPart.learn(term, frame, trials, chooser) for term in formula.groups),
            key=lambda group: len(group.levels),
        ),
        auxiliary=[chooser.auxiliary(name) for name in family.parameters],
        learned=learned,
        term_names=chooser.term_names,
        blueprint=blueprint,
    )
    _check_identified(model, len(frame))
    return model


def _check_options(candidate: Candidate, formula: Formula, family: Family) -> None:
    if formula.log_scale and (family.link is not IDENTITY or family.logs_outcome):
        raise UserError(
            f"the {family.name} family takes the outcome as it is. Write {formula.outcome}, not {formula.left}."
        )
    if family.needs_trials and not candidate.trials:
        raise UserError(f"the {family.name} family needs 'trials: COLUMN'. For a yes/no outcome use family: bernoulli.")
    if candidate.trials and not family.needs_trials:
        raise UserError(f"trials: the {family.name} family has no trials")
    if candidate.spread and "sigma" not in family.parameters:
        raise UserError(f"spread: the {family.name} family has no sigma to vary")


def _check_identified(model: Regression, rows: int) -> None:
    names = Counter(prior.parameter for prior in model.priors if prior.distribution.kind != "lkj")
    for name in (name for name, count in names.items() if count > 1):
        raise UserError(f"the parameter {name} is in the model twice")
    for group in model.groups:
        if len(group.levels) == rows and "sigma" in model.family.parameters:
            raise UserError(
                f"each group of '{group.term.label}' has one row, so its effects cannot be told from the residuals"
            )
