"""Each group's effect, and how far it is pulled from what its own rows would give."""

import numpy as np
import pandas as pd

from eightstep.arrays import INTERVAL, Array
from eightstep.engine.accelerators.group_blocks import Conditionals, as_sparse
from eightstep.engine.parabolas import Parabola
from eightstep.engine.problem import Problem
from eightstep.engine.visits import decorrelated
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.model.separation import sides


def group_estimates(model: Model, rows: Rows, draws: Draws) -> pd.DataFrame:
    tables = {own.prefix: _estimates(own.model, own.rows(rows), own.draws(draws)) for own in model.causes}
    return pd.concat([own.assign(term=prefix + own["term"]) for prefix, own in tables.items()], ignore_index=True)


def _estimates(model: Model, rows: Rows, draws: Draws) -> pd.DataFrame:
    """Both come from a parabola through the log-likelihood, with the coefficients held and finer terms integrated out.

    `unpooled` is its peak. `shrinkage` is the share of an effect's precision that comes from the other groups.
    """
    centre, problem = model.centre(draws), Problem.of(model, rows)
    if visits := model.visits:
        factor = centre[visits.name][:, :, 0]
        problem = decorrelated(problem, factor)
        centre |= {visits.parameter.name: np.linalg.norm(factor, axis=1).mean(keepdims=True)}
    parabola = Parabola.of(problem, problem.values(*problem.point(centre)))
    covariances = [_typical_covariance(draws[term.factor_name]) for term in model.pooled]
    given = Conditionals.of(parabola.effect_information, covariances, problem.effect_spans)
    gradients, tables = _integrated_gradients(problem, given, covariances, parabola.effect_gradient, centre), []
    side = sides(model, rows) * (-1 if model.baseline else 1)  # Long times mean a low hazard.
    for term, group in enumerate(model.groups, len(model.smooths)):
        hessian, gradient = given.information[term], gradients[problem.effect_spans[term]].reshape(group.size, -1)
        steps = (np.linalg.pinv(hessian) @ gradient.T[:, :, None])[:, :, 0] @ group.to_reported.T
        steps[np.linalg.matrix_rank(hessian) < group.size] = np.nan
        members = rows.members[group.name]
        for sign in (-1, 1) if group.parameter.name == MU else ():
            unbounded = np.bincount(members, side != sign) == 0
            steps[unbounded] = [sign * np.inf if name == "Intercept" else np.nan for name in group.design.names]
        left, before = (
            np.einsum("ij,...jk,ik->...i", group.to_reported, own, group.to_reported)
            for own in (given.variances[term], covariances[term])
        )
        sizes = np.bincount(members)
        for column, name in enumerate(group.names):
            effects = group.to_reported[column] @ draws[group.name]
            low, high = np.quantile(effects, INTERVAL, axis=1)
            mean, sd = effects.mean(axis=1), effects.std(axis=1, ddof=1)
            values = {"mean": mean, "sd": sd, "q2.5": low, "q97.5": high, "unpooled": mean + steps[:, column]}
            table = pd.DataFrame({"grouping": group.label, "term": name, "group": group.levels, "rows": sizes} | values)
            tables.append(
                table.assign(
                    shrinkage=left[:, column] / before[column],
                    rank=table["mean"].rank(method="first").astype(int),
                )
            )
    return pd.concat(tables, ignore_index=True)


def _typical_covariance(factors: Array) -> Array:
    """With each variance at its median. Few groups give a long upper tail, which would rule a mean."""
    draws = np.einsum("iks,jks->ijs", factors, factors)
    variances = np.einsum("iis->is", draws)
    correlations = (draws / np.sqrt(variances[:, None] * variances)).mean(axis=-1)
    sds = np.sqrt(np.median(variances, axis=1))
    return correlations * np.outer(sds, sds)


def _integrated_gradients(
    problem: Problem, given: Conditionals, covariances: list[Array], gradients: Array, centre: Draws
) -> Array:
    """From the finest term to the coarsest, each first steps to its own mode, and so takes its part of the pull."""
    for term in reversed(range(1, len(covariances))):
        span, effects = problem.effect_spans[term], centre[problem.model.pooled[term].name][:, :, 0].T
        step = as_sparse(given.variances[term]) @ (
            gradients[span] - np.linalg.solve(covariances[term], effects).ravel()
        )
        gradients = gradients - given.coupling[span].T @ step
    return gradients
