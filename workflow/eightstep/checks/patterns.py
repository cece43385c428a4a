"""Patterns in the residuals along predictors."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import with_curve, with_spread, with_term
from eightstep.checks.evidence import Panel
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.groups import check_slopes
from eightstep.checks.levels import categories_of, codes_of, levels_of
from eightstep.checks.residuals import Residuals
from eightstep.checks.significance import Test, f_test, flagged, score_test, spread_between_levels
from eightstep.data.syntax import quoted
from eightstep.model.bases import Spline
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly
from eightstep.wording import joined

FITTED = "the fitted value"
MOST_ROWS = 50_000
"""Enough to find any pattern of a size that matters."""


def _with_constant(*columns: Array) -> Array:
    return np.column_stack([np.ones(len(columns[0])), *columns])


def check_patterns(
    model: Model,
    frame: pd.DataFrame,
    rows: Rows,
    residuals: Residuals,
    fitted: Array | None,
    binary: bool,
    by_level: Mapping[str, Array] | None = None,
) -> list[Finding]:
    """`by_level` has the residuals of each level of a categorical outcome, in place of the one signal."""
    kept = evenly(len(frame), MOST_ROWS)
    signals = {level: own[kept] for level, own in (by_level or {"": residuals.signal}).items()}
    sample = frame[model.predictors].iloc[kept]
    categories = categories_of(model, frame)
    numeric = {
        str(name): values.to_numpy()
        for name, values in sample.items()
        if name not in categories and values.nunique() > 2
    }
    levels = {str(name): values for name, values in sample.items() if name not in numeric}
    findings = []
    if numeric:
        findings.append(_check_curvature(model, numeric, signals))
    if numeric and any(codes_of(values).max() < panels.MOST_LEVELS for values in levels.values()):
        findings.append(_check_interactions(model, numeric, levels, categories, signals))
    if model.predictors and not binary:
        along = numeric | ({FITTED: fitted[kept]} if fitted is not None and len(model.predictors) > 1 else {})
        findings.append(_check_spread(model, along, levels, np.minimum(np.abs(residuals.z[kept]), 4), rows.y))
    if model.groups:
        findings += check_slopes(model, frame, rows, residuals.z)
    return findings


def _standardised(numeric: Mapping[str, Array]) -> dict[str, Array]:
    return {name: (values - values.mean()) / values.std() for name, values in numeric.items()}


def _check_curvature(model: Model, numeric: Mapping[str, Array], signals: Mapping[str, Array]) -> Finding:
    tests = {
        (name, level): score_test(signal, Spline.natural(x, df=min(3, len(np.unique(x)) - 1))(x), _with_constant(x))
        for name, x in _standardised(numeric).items()
        for level, signal in signals.items()
    }
    curved = flagged(tests, 0.002)
    return verdict(
        7,
        "curvature",
        bool(curved),
        "The residuals show no clear curve along any numeric predictor.",
        f"The residuals show curvature in {joined(dict(curved))}: the model has the wrong shape there.",
        with_curve(model, curved[0][0]) if curved else "",
        panels.plot(
            "curvature",
            "The mean leave-one-out residual in bins, and a line at that of all rows. "
            "Above 0, the model predicts too little.",
            (
                replace(panels.means_along(name, "mean residual (sds)", numeric[name], signals[level]), title=level)
                for name, level in curved
            ),
        ),
    )


def _check_interactions(
    model: Model,
    numeric: Mapping[str, Array],
    levels: Mapping[str, pd.Series],
    categories: Mapping[str, str],
    signals: Mapping[str, Array],
) -> Finding:
    tests: dict[tuple[str, str, str], Test] = {}
    numeric, codes = _standardised(numeric), {name: codes_of(values) for name, values in levels.items()}
    few = [name for name, own in codes.items() if own.max() < panels.MOST_LEVELS]
    for name, category in islice(product(numeric, few), 40):
        dummies = np.eye(codes[category].max() + 1)[codes[category]]
        slopes, common = dummies * numeric[name][:, None], np.column_stack([dummies, numeric[name]])
        tests |= {(name, category, level): score_test(signal, slopes, common) for level, signal in signals.items()}
    found = {(name, by): signals[level] for name, by, level in flagged(tests, 0.002)}
    return verdict(
        7,
        "slopes_by_level",
        bool(found),
        f"The residuals' slopes along {joined(dict.fromkeys(name for name, *_ in tests), 6)} do not clearly differ "
        f"between the levels of {joined(dict.fromkeys(by for _, by, _ in tests), 6)}.",
        f"The slope of {joined(f'{name} differs by {category}' for name, category in found)}.",
        with_term(model, ":".join(categories.get(name, quoted(name)) for name in next(iter(found)))) if found else "",
        panels.plot(
            "slopes_by_level",
            "The residuals' slope within each level, in their sds per sd of the predictor.",
            (
                panels.slopes(name, numeric[name], signal, by, levels_of(levels[by]), codes[by])
                for (name, by), signal in found.items()
            ),
        ),
    )


def _check_spread(
    model: Model, numeric: Mapping[str, Array], levels: Mapping[str, pd.Series], size: Array, y: Array
) -> Finding:
    tests = {name: spread_between_levels(size, codes_of(values)) for name, values in levels.items()}
    centred = size - size.mean()
    for name, x in numeric.items():
        rank = pd.Series(x).rank(pct=True).to_numpy() - 0.5
        basis = _with_constant(rank, rank**2)
        trend = basis @ np.linalg.lstsq(basis, centred)[0]
        tests[name] = f_test(trend @ trend, centred @ centred, 2, len(size) - 3)

    def panel(name: str) -> Panel:
        if name in numeric:
            return panels.means_along(name, "relative spread", numeric[name], size / size.mean())
        return panels.means_by_level(
            name, "relative spread", levels_of(levels[name]), codes_of(levels[name]), size / size.mean()
        )

    unequal = flagged(tests, 0.004)
    columns = [name for name in unequal if name != FITTED] or (model.predictors[:4] if unequal else [])
    return verdict(
        7,
        "unequal_spread",
        bool(unequal),
        "The residuals' spread does not clearly change with any predictor.",
        f"The residuals have unequal spread: it changes with {joined(unequal)}, "
        "so some intervals are too narrow and others too wide.",
        with_spread(model, columns, y),
        panels.plot(
            "unequal_spread", "The residuals' mean size, as a multiple of that in all rows.", map(panel, unequal)
        ),
    )
