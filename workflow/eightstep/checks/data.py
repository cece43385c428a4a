"""Faults that show before any fit: lost rows, collinear columns, separation and extrapolation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import linalg

from eightstep.answers.horizon import Horizon
from eightstep.answers.question import Question
from eightstep.arrays import Array
from eightstep.checks.evidence import Numbers, Shown
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.gaps import MOST_DROPPED_SHARE
from eightstep.model.levels import Levels
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.model.terms.fixed import Fixed
from eightstep.wording import joined, significant

_FOR_SEPARATION = (
    "Report the counts behind it. With few such rows, merge the level or leave the term out; "
    "otherwise give it a prior that you can defend in `priors.terms`."
)


def check_shared_rows(own_rows: Mapping[str, int], shared: int) -> list[Finding]:
    more = joined(f"{name} ({count:,})" for name, count in own_rows.items() if count > shared)
    message = f"Candidates are compared on the {shared:,} rows that all can use, fewer than those of {more}."
    advice = "Each model's own results use all its rows. The ranking may not hold for the rows that it leaves out."
    is_costly = shared < (1 - MOST_DROPPED_SHARE) * max(own_rows.values())
    rows = [(name, count, shared) for name, count in own_rows.items()]
    counts = Numbers.of("rows", "The rows of each candidate.", ["model", "its own", "compared on"], rows)
    return [verdict(1, "shared_rows", is_costly, message, message, advice, counts, about="all models")] if more else []


def check_collinearity(model: Model, frame: pd.DataFrame) -> Finding:
    names = [name for part in model.coefficients for name in part.centring.collinear]
    return verdict(
        2,
        "collinearity",
        bool(names),
        "No design column is a combination of the others.",
        f"The columns {joined(names)} are exactly collinear or empty. "
        "Their separate effects come from the priors alone.",
        "Remove one of them from the formula.",
        lambda: Numbers.of(
            "collinearity",
            "Columns that the others give, apart from a constant.",
            ["column", "equals"],
            [relation for term in model.coefficients for relation in _relations(term, frame)][:8],
        ),
    )


def _relations(term: Fixed, frame: pd.DataFrame) -> list[tuple[str, str]]:
    if not (names := term.centring.collinear):
        return []
    columns = term.design.matrix(frame)[:, np.isin(term.design.names, names)]
    columns -= columns.mean(axis=0)
    sizes = np.linalg.norm(columns, axis=0)
    # Pivoting puts the columns that depend on others last. The nudge keeps the formula's order where they tie.
    standard = columns / np.where(sizes > 0, sizes, 1)
    triangle, order = linalg.qr(standard * np.linspace(1.001, 1, len(names)), mode="r", pivoting=True)
    rank = min(int((np.abs(np.diag(triangle)) > 1e-5).sum()), len(names) - 1)
    kept, found = np.sort(order[:rank]), []
    for column in np.sort(order[rank:])[:8]:
        weights = np.linalg.lstsq(standard[:, kept], standard[:, column])[0]
        pairs = [(other, weight) for other, weight in zip(kept, weights, strict=True) if abs(weight) > 1e-6]
        parts = [f"{significant(weight * sizes[column] / sizes[other])} × {names[other]}" for other, weight in pairs]
        found.append((names[column], " + ".join(parts[:8] + ["…"] * (len(parts) > 8)).replace("+ −", "− ") or "0"))
    return found


def separated_columns(fixed: Fixed, direction: Array | None) -> list[str]:
    """Those that give the outcome perfectly in some rows, the most involved first."""
    if direction is None:
        return []
    sizes = np.abs(fixed.centring.basis @ direction * fixed.centring.scales)
    ranked = [fixed.design.names[place] for place in np.argsort(-sizes) if sizes[place] > 0.2 * sizes.max()]
    return [name for name in ranked if name != "Intercept"]


def _ranges_along(response: Levels, y: Array, push: Array) -> Numbers:
    values = pd.Series(push.round(6))
    parts = values if values.nunique() <= 6 else pd.qcut(values, 4, labels=False, duplicates="drop")
    codes = pd.Series(np.searchsorted(response.values, y)).groupby(parts)
    table = [(len(own), response.levels[own.min()], response.levels[own.max()]) for _, own in codes]
    caption = "The rows in parts, from those that the predictors put lowest to those that they put highest."
    return Numbers.of("separation", caption, ["rows", "lowest level", "highest level"], table)


def check_separation(model: Model, rows: Rows, direction: Array | None) -> Finding:
    def counts() -> Numbers:
        assert direction is not None
        push = rows.designs[model.coefficients[0].name] @ direction
        if isinstance(model.response, Levels):
            return _ranges_along(model.response, rows.y, push)
        side = np.sign(push) * (np.abs(push) > 1e-6)
        kinds = {-1: "predicted perfectly, at the low end", 1: "predicted perfectly, at the high end", 0: "the others"}
        if model.is_censored:
            table = [("all censored on one side", int((side != 0).sum())), ("the others", int((side == 0).sum()))]
            return Numbers.of("separation", "The counts behind it.", ["rows", "in all"], table)
        outcomes = {kind: rows.y[side == own] for own, kind in kinds.items() if (side == own).any()}
        cells = [(kind, len(y), int((y == 0).sum()), int((y > 0).sum())) for kind, y in outcomes.items()]
        none, some = ("no event", "an event") if model.family.counts_events else ("a count of 0", "more")
        return Numbers.of(
            "separation", "The counts behind it.", ["rows", "in all", f"with {none}", f"with {some}"], cells
        )

    columns = joined(separated_columns(model.coefficients[0], direction), 4)
    predicted = "censoring" if model.is_censored else "the outcome"
    return verdict(
        2,
        "separation",
        direction is not None,
        "No predictor separates the outcome perfectly.",
        f"Separation: for some rows, {columns} predicts {predicted} perfectly. "
        "The data bound that effect on one side only, so its estimate and the probability of its direction lean on "
        "the prior.",
        _FOR_SEPARATION,
        counts,
    )


def check_separated_events(columns: Mapping[str, list[str]]) -> Finding:
    """By a level or a zero, the columns that rule it in or out."""
    faults = [f"{joined(names, 4)} rules {event} in or out" for event, names in columns.items()]
    return verdict(
        2,
        "separation",
        faults,
        "No predictor rules one of the outcome's kinds in or out perfectly.",
        f"Separation: for some rows, {joined(faults, 4)}. The data bound those coefficients on one side only, "
        "so they, and ratios of those probabilities, lean on the prior.",
        _FOR_SEPARATION,
        Numbers.of(
            "ruled_out",
            "What is ruled in or out.",
            ["outcome", "by"],
            [(own, joined(names)) for own, names in columns.items()],
        ),
    )


def check_extrapolation(beyond_data: dict[str, tuple[str, ...]], asked: pd.DataFrame) -> Finding:
    """By contrast, the values that it asks about and that the data do not reach. `asked` has their numeric columns."""
    faults = [f"{name} ({joined(values)})" for name, values in beyond_data.items() if values]
    return verdict(
        6,
        "extrapolation",
        bool(faults),
        "Every contrast stays within the range of the data.",
        f"The data do not reach the values of the contrast {joined(faults)}, where the model's shape is unchecked.",
        "Ask about values within the data, or report the answer as an extrapolation.",
        Numbers.of(
            "ranges",
            "What the data cover of the columns that contrasts set.",
            ["column", "from", "to"],
            [(name, significant(values.min(), 5), significant(values.max(), 5)) for name, values in asked.items()],
        ),
    )


def check_times(horizon: Horizon, questions: list[Question]) -> Finding:
    ends = {"all rows": horizon.end}
    ends |= {own.label: end for own in questions if (end := horizon.end_for(own)) < horizon.end}
    beyond = [
        (subject, significant(end, 4), joined(f"{time:.12g}" for time in horizon.times if time > end))
        for subject, end in ends.items()
        if horizon.times[-1] > end
    ]
    faults = (f"by {times} for {subject}, where it ends at {end}" for subject, end, times in beyond)
    return verdict(
        6,
        "extrapolation",
        beyond,
        "Every time lies within the follow-up.",
        f"Some risks lie beyond the follow-up, and rest on the model's shape alone: {'; '.join(faults)}.",
        "Choose `times` within the follow-up, in the outcome's units, or report these as extrapolations.",
        Numbers.of("follow_up", "The follow-up, and the times.", ["for", "it ends at", "asked beyond it"], beyond),
    )


def check_subgroups(same_for_all: dict[str, tuple[str, ...]]) -> Finding:
    """By contrast with `at`, the columns there on which the model does not let the effect depend."""
    faults = [f"{name} ({joined(columns)})" for name, columns in same_for_all.items() if columns]
    return verdict(
        6,
        "subgroups",
        bool(faults),
        "The model lets each contrast differ with the values that it is asked at.",
        f"In {joined(faults)}, a contrast is asked at values with which its predictor has no interaction, "
        "so the model assumes one effect whatever those are.",
        "For a subgroup's own effect, add the interaction to the formula.",
        Shown("model", 2),
    )
