"""Faults that show before any fit: lost rows, collinear columns, separation and extrapolation."""

import numpy as np
from scipy.optimize import linprog

from eightstep.arrays import Array
from eightstep.checks.findings import Finding, verdict
from eightstep.data.rows import Selection
from eightstep.model.links import LOGIT
from eightstep.model.regression import Regression
from eightstep.model.rows import Rows, evenly
from eightstep.wording import joined

MOST_DROPPED_SHARE = 0.05


def check_dropped_rows(selection: Selection) -> Finding:
    share = selection.dropped / selection.after_filter
    causes = joined(f"{name} ({count:,})" for name, count in selection.missing.items())
    loss = (
        f"{selection.dropped:,} of {selection.after_filter:,} rows ({share:.1%}) were dropped for missing "
        f"values in {causes}."
    )
    return verdict(
        1,
        "missing_rows",
        share > MOST_DROPPED_SHARE,
        loss if selection.dropped else "No row lacks a value that a model needs.",
        loss,
        "If the dropped rows differ from the kept ones (see step 1), the answers may be biased. "
        "The target `sensitivity` refits each model on its own complete rows.",
    )


def check_collinearity(model: Regression) -> Finding:
    names = [name for part in model.linear_parts for name in part.centring.collinear]
    return verdict(
        2,
        "collinearity",
        bool(names),
        "No design column is a combination of the others.",
        f"The columns {joined(names)} are exactly collinear or empty. "
        "Their separate effects come from the priors alone.",
        "Remove one of them from the formula.",
    )


def check_separation(model: Regression, rows: Rows) -> Finding:
    side = np.where(rows.y == 0, -1.0, (rows.y == rows.trials) * (model.family.link is LOGIT))
    sample = evenly(len(rows), 1000)
    direction = _separating(rows.design[sample], side[sample])
    if len(rows) > 1000 and (
        direction is not None or np.linalg.matrix_rank(rows.design[sample]) < rows.design.shape[1]
    ):
        direction = _separating(rows.design, side)
    names = []
    if direction is not None:
        sizes = np.abs(model.fixed.centring.basis @ direction * model.fixed.centring.scales)
        ranked = [model.fixed.design.names[place] for place in np.argsort(-sizes) if sizes[place] > 0.2 * sizes.max()]
        names = [name for name in ranked if name != "Intercept"]
    return verdict(
        2,
        "separation",
        direction is not None,
        "No predictor separates the outcome perfectly.",
        f"Separation: for some rows, {joined(names, 4)} predicts the outcome perfectly. The data show the direction "
        "of that effect, and only the prior keeps its size finite.",
        "Give that term a prior that you can defend in `priors.terms`, and report the interval's inner end.",
    )


def _separating(design: Array, side: Array) -> Array | None:
    """A direction along which the likelihood never falls, by linear programming (Konis 2007)."""
    distinct = np.unique(np.column_stack([design, side]), axis=0)
    design, side = distinct[:, :-1], distinct[:, -1]
    pushed, pinned = design[side != 0] * side[side != 0, None], design[side == 0]
    if not len(pushed) or (len(pinned) and np.linalg.matrix_rank(pinned) == design.shape[1]):
        return None
    best = linprog(-pushed.sum(axis=0), -pushed, np.zeros(len(pushed)), pinned, np.zeros(len(pinned)), bounds=(-1, 1))
    return best.x if best.success and (pushed @ best.x).max() > 1e-4 else None


def check_extrapolation(beyond_data: dict[str, tuple[str, ...]]) -> Finding:
    """By contrast, the values that it asks about and that the data do not reach."""
    faults = [f"{name} ({joined(values)})" for name, values in beyond_data.items() if values]
    return verdict(
        6,
        "extrapolation",
        bool(faults),
        "Every contrast stays within the range of the data.",
        f"The data do not reach the values of the contrast {joined(faults)}, where the model's shape is unchecked.",
        "Ask about values within the data, or report the answer as an extrapolation.",
    )
