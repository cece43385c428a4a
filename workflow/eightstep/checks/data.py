"""Faults that show before any fit: lost rows, collinear columns, separation and extrapolation."""

from collections.abc import Mapping

import numpy as np

from eightstep.checks.findings import Finding, verdict
from eightstep.data.rows import Selection
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.model.separation import separating_direction
from eightstep.wording import joined

MOST_DROPPED_SHARE = 0.05


def check_dropped_rows(selection: Selection) -> Finding:
    share = selection.incomplete / selection.eligible
    causes = joined(f"{name} ({count:,})" for name, count in selection.missing.items())
    loss = (
        f"{selection.incomplete:,} of {selection.eligible:,} rows ({share:.1%}) were dropped for missing "
        f"values in {causes}."
    )
    return verdict(
        1,
        "missing_rows",
        share > MOST_DROPPED_SHARE,
        loss if selection.incomplete else "No row lacks a value that the primary model needs.",
        loss,
        "If the dropped rows differ from the kept ones (see step 1), the answers may be biased. "
        "Add a candidate without the column that costs most, and compare its own answers in step 6.",
    )


def check_shared_rows(own_rows: Mapping[str, int], shared: int) -> list[Finding]:
    more = joined(f"{name} ({count:,})" for name, count in own_rows.items() if count > shared)
    message = f"Candidates are compared on the {shared:,} rows that all can use, fewer than those of {more}."
    advice = "Each model's own results use all its rows. The ranking may not hold for the rows that it leaves out."
    is_costly = shared < (1 - MOST_DROPPED_SHARE) * max(own_rows.values())
    return [verdict(1, "shared_rows", is_costly, message, message, advice)] if more else []


def check_collinearity(model: Model) -> Finding:
    names = [name for part in model.coefficients for name in part.centring.collinear]
    return verdict(
        2,
        "collinearity",
        bool(names),
        "No design column is a combination of the others.",
        f"The columns {joined(names)} are exactly collinear or empty. "
        "Their separate effects come from the priors alone.",
        "Remove one of them from the formula.",
    )


def separated_columns(model: Model, rows: Rows) -> list[str] | None:
    """Those that give the outcome perfectly in some rows, the most involved first. None without separation."""
    direction = separating_direction(model, rows)
    if direction is None:
        return None
    fixed = model.coefficients[0]
    sizes = np.abs(fixed.centring.basis @ direction * fixed.centring.scales)
    ranked = [fixed.design.names[place] for place in np.argsort(-sizes) if sizes[place] > 0.2 * sizes.max()]
    return [name for name in ranked if name != "Intercept"]


def check_separation(names: list[str] | None) -> Finding:
    return verdict(
        2,
        "separation",
        names is not None,
        "No predictor separates the outcome perfectly.",
        f"Separation: for some rows, {joined(names or [], 4)} predicts the outcome perfectly. The data bound that "
        "effect on one side only, so its estimate and the probability of its direction lean on the prior.",
        "Report the counts behind it. With few such rows, merge the level or leave the term out; "
        "otherwise give it a prior that you can defend in `priors.terms`.",
    )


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


def check_subgroups(same_for_all: dict[str, tuple[str, ...]]) -> Finding:
    """By contrast with `at`, the columns there on which the model does not let the effect depend."""
    faults = [f"{name} ({joined(columns)})" for name, columns in same_for_all.items() if columns]
    return verdict(
        6,
        "subgroups",
        bool(faults),
        "The model lets each contrast differ with the values that it is asked at.",
        f"The contrast {joined(faults)} is asked at values with which its predictor has no interaction, "
        "so the model assumes one effect whatever those are.",
        "For a subgroup's own effect, add the interaction to the formula.",
    )
