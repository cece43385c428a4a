"""Widening the default priors that would overrule the data.

A prior scaled to a column's sd is too narrow for a very skewed predictor, for nearly collinear ones, and for a
huge effect. The Laplace approximation shows by how much a flat prior would move the posterior.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Candidate, Priors
from eightstep.engine.accelerators import compression
from eightstep.engine.accelerators.laplace import Approximation, approximate
from eightstep.engine.problem import Problem
from eightstep.engine.visits import with_independent_rows
from eightstep.errors import UserError
from eightstep.model.blueprint import Blueprint
from eightstep.model.building import build_regression
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.model.separation import separating_direction
from eightstep.model.terms.fixed import Fixed

LARGEST_SHIFT = 0.1
"""In posterior sds, of any combination of the coefficients."""
AMPLE = 20
"""Rows or events per coefficient. With fewer, shrinkage is welcome, and the limit grows in proportion."""
MOST_FROM_PRIOR = 0.03
"""Of a posterior's precision."""
MOST_ROW_VARIANCE = 2
MOST_ROUNDS = 14
MOST_PER_ROUND = 16


def build_with_defaults(candidate: Candidate, frame: pd.DataFrame, blueprint: Blueprint) -> Model:
    """The widths are found under default priors alone, so that writing one prior changes no other."""
    plain = build_regression(candidate.model_copy(update={"priors": Priors()}), frame, replace(blueprint, widths={}))
    widths: dict[str, float] = {}
    with suppress(UserError):  # An exact fit is for step 4 to refuse, so that steps 1 and 2 can show why.
        for cause in plain.causes:
            widths |= cause.named(_widths(cause.model, cause.rows(plain.rows(frame))))
    if not widths and candidate.priors == Priors():
        return plain
    return build_regression(candidate, frame, replace(blueprint, widths=widths))


def _widths(model: Model, rows: Rows) -> dict[str, float]:
    problem = with_independent_rows(Problem.of(model, rows))
    problem = compression.compress(problem) if compression.applies(model) else problem
    names = [prior.parameter for prior in problem.coefficient_priors]
    blocks = _blocks(model)
    limit = LARGEST_SHIFT * max(1, AMPLE * max(1, len(blocks) - 1) / _cases(model, rows))
    collinear = [
        name in part.centring.collinear
        for part in model.coefficients
        for name in part.design.names[part.kept] * len(part.prefixes)
    ]
    free = np.pad(~np.isin(blocks, blocks[collinear]), (0, len(names) - len(blocks)))  # Curves and gaps keep theirs.
    blocks, widths = np.pad(blocks, (0, len(names) - len(blocks)), constant_values=len(names)), np.ones(len(names))
    if not (fitted := approximate(problem)):
        return {}
    free &= _are_pinned(fitted, blocks)
    is_slope, separated = np.array(names) != "Intercept", np.zeros(len(names), bool)
    if (model.family.has_atoms or model.is_censored) and (_factors(fitted, free, blocks, limit) > 1).any():
        direction = separating_direction(model, rows)
        if direction is not None:  # There a flat prior has no posterior to be near.
            direction = np.pad(direction, (0, len(names) - len(direction)))
            separated = free & np.isin(blocks, blocks[(np.abs(direction) > 1e-6) & is_slope])
            free &= ~separated
    for _ in range(MOST_ROUNDS):
        factors = _factors(fitted, free, blocks, limit)
        if _drag(fitted, separated, free & is_slope) > limit:
            factors[separated] = 2
        if (factors == 1).all():
            break
        widths *= factors
        if not (fitted := approximate(replace(problem, prior_widths=widths))):
            break
    return {name: float(width) for name, width in zip(names, widths, strict=True) if width > 1}


def _are_pinned(fitted: Approximation, blocks: Array) -> Array:
    """The likelihood of a zero part, of unequal odds or of a rare level may flatten out, and leave a flat prior no
    posterior. So their priors are widened only where the data already say far more, or fix every row's predictor."""
    model, root, pinned = fitted.model, _standardised_root(fitted), np.ones(len(blocks), bool)
    for term in model.coefficients[int(model.predictor_count == 1) :] if model.family.is_joint else ():
        span = fitted.problem.coefficient_spans[term.parameter.name]
        are_fixed = _largest_variance(fitted, term, span) < MOST_ROW_VARIANCE
        for block in np.unique(blocks[span]):
            is_slope = block != blocks[span][0] or bool(term.kept.start)
            is_ample = np.linalg.norm(root[blocks == block], 2) ** 2 < MOST_FROM_PRIOR
            pinned[blocks == block] = is_ample or (are_fixed and is_slope)
    return pinned


def _largest_variance(fitted: Approximation, term: Fixed, span: slice) -> float:
    """Of a row's linear predictor. A level's is taken against the other levels' mean, so that none is favoured."""
    design, count = fitted.problem.rows.designs[term.name], len(term.predictors)
    roots = fitted.root[span].reshape(len(term.prefixes), design.shape[1], -1)
    if count > 1:
        roots = np.pad(roots, ((0, 1), (0, 0), (0, 0)))
        roots = (roots - roots.mean(axis=0)) * count / (count - 1)
    return max(float(np.einsum("ij,ij->i", design @ (own @ own.T), design).max()) for own in roots)


def _cases(model: Model, rows: Rows) -> float:
    if model.is_time:
        return float(rows.has_event.sum())
    if not model.discrete or model.levels:
        return len(rows)
    others = (rows.trials - rows.y).sum() if model.family.counts_events else len(rows)
    return float(max(1, min(rows.y.sum(), others)))


def _blocks(model: Model) -> Array:
    """Coefficients of the same predictors are widened together, so that their order and coding do not matter."""
    numbers: dict[tuple[int, frozenset[str]], int] = {}
    found = []
    for place, part in enumerate(model.coefficients):
        pairs = zip(part.design.terms, part.centring.sources, strict=True)
        keys = [(place, sources) for term, sources in pairs for _ in term.columns][part.kept]
        found += [numbers.setdefault(key, len(numbers)) for key in keys] * len(part.prefixes)
    return np.array(found)


def _standardised_root(fitted: Approximation) -> Array:
    """Of the posterior covariance, with each coefficient in units of its prior."""
    return fitted.to_prior_scores @ fitted.root


def _drag(fitted: Approximation, pulling: Array, moved: Array) -> float:
    """How far some priors move other coefficients, as a separated level's does where its rows have extreme values."""
    if not (pulling.any() and moved.any()):
        return 0.0
    root = _standardised_root(fitted)
    shift = root[moved] @ root[pulling].T @ fitted.prior_scores()[pulling]
    return float(np.sqrt(shift @ np.linalg.solve(root[moved] @ root[moved].T, shift)))


def _factors(fitted: Approximation, free: Array, blocks: Array, limit: float) -> Array:
    """By how much to widen the free priors: the blocks that pull hardest are doubled until the pull is small."""
    factors = np.ones(len(free))
    # In units of its prior each coefficient has a prior precision of 1, and the data's is the rest.
    root = _standardised_root(fitted)[free]
    variances, axes = np.linalg.eigh(root @ root.T)
    variances = variances.clip(1e-9, 1 - 1e-9)
    from_data = axes * (1 / variances - 1) @ axes.T
    under_flat = axes @ (axes.T @ fitted.prior_scores()[free] / (1 - variances))
    while factors.max() < MOST_PER_ROUND:
        pull, wider = under_flat / factors[free], factors[free]
        squared_shifts = pull * np.linalg.solve(from_data * np.outer(wider, wider) + np.eye(len(pull)), pull)
        if not squared_shifts.sum() > limit**2:
            break
        by_block = np.bincount(blocks[free], squared_shifts)
        factors[np.isin(blocks, np.flatnonzero(by_block >= by_block.max() / 2))] *= 2
    return factors
