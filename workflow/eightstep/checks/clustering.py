"""Variation between studies or groups that a part of the model has no term for."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from eightstep.checks import panels
from eightstep.checks.advice import as_grouping, with_terms_in
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.significance import between_levels, flagged
from eightstep.model.family import SIGMA, ZERO
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.wording import counted, joined

HETEROGENEITY_P = 0.01


def check_heterogeneity(model: Model, rows: Rows) -> list[Finding]:
    """Cochran's Q, for estimates with known errors and no group term."""
    if not model.response.se or model.pooled:
        return []
    errors = rows.known[SIGMA.name]
    design, y = rows.designs[model.coefficients[0].name] / errors[:, None], (rows.y - model.offset(rows)) / errors
    coefficients, _, rank, _ = np.linalg.lstsq(design, y)
    q, freedom = float(np.sum((y - design @ coefficients) ** 2)), len(rows) - int(rank)
    size = f"Cochran's Q is {q:,.1f} on {counted(freedom, 'degree')} of freedom"
    return [
        verdict(
            7,
            "heterogeneity",
            freedom > 0 and chdtrc(freedom, q) < HETEROGENEITY_P,
            f"The estimates do not clearly vary more than their standard errors allow ({size}).",
            f"The estimates vary more than their standard errors allow ({size}), so the intervals are too narrow.",
            "Add a group term for the column that names the studies, such as `(1 | study)`.",
            Numbers.of(
                "heterogeneity",
                "Without any, Q is near its degrees of freedom.",
                ["Q", "degrees of freedom"],
                [(f"{q:,.1f}", freedom)],
            ),
        )
    ]


def check_zeros_by_group(model: Model, rows: Rows, draws: Draws) -> list[Finding]:
    has_own = {group.label for group in model.groups if group.parameter == ZERO}
    groups = {group.label: group for group in model.groups if group.label not in has_own}
    if not (model.family.zero_part and groups):
        return []
    at_zero = replace(rows, y=np.zeros(len(rows)))
    expected = np.exp(model.predictive(at_zero, model.centre(draws)).log_density())[:, 0]
    signal = ((rows.y == 0) - expected) / np.sqrt(expected * (1 - expected) + 0.01)
    found = flagged({label: between_levels(signal, rows.members[own.name]) for label, own in groups.items()}, 0.005)
    terms = [":".join(map(str, term)) for term in model.coefficients[-1].written.terms]
    terms += [str(own.written.call) for own in model.smooths if own.parameter == ZERO]
    grouped = [*(own for own in model.groups if own.parameter == ZERO), *(groups[label] for label in found)]
    members = {label: rows.members[groups[label].name] for label in found}
    return [
        verdict(
            7,
            "zeros_by_group",
            found,
            f"The zeros do not clearly cluster by {joined(groups, last='or')}.",
            f"The zeros cluster by {joined(found)}, which the zero part leaves out, so its intervals are too narrow.",
            with_terms_in("zeros", [*terms, *(f"(1 | {as_grouping(own.written.factors)})" for own in grouped)]),
            panels.plot(
                "zeros_by_group",
                "Each group's zeros less those expected.",
                (
                    panels.means_by_level(label, "mean residual (sds)", panels.numbered(codes), codes, signal)
                    for label, codes in members.items()
                ),
            ),
        )
    ]
