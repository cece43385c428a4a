"""Patterns in the residuals along predictors and between groups."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import with_curve, with_slope, with_spread, with_term
from eightstep.checks.evidence import Panel, Plot
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.residuals import FALSE_ALARM_RATE, Residuals
from eightstep.data.categories import is_category
from eightstep.data.syntax import quoted
from eightstep.model.bases import Spline
from eightstep.model.model import Model
from eightstep.model.rows import Rows, evenly
from eightstep.model.terms.group import group_labels
from eightstep.wording import joined

FITTED = "the fitted value"
MOST_ROWS = 50_000
"""Enough to find any pattern of a size that matters."""

type Test = tuple[float, float]
"""A p-value, and the share of variance explained."""


def _score_test(response: Array, basis: Array, nuisance: Array) -> Test:
    """Robust to unequal spread, which would otherwise pass for every other pattern."""
    left = basis - nuisance @ np.linalg.lstsq(nuisance, basis)[0]
    directions, sizes, _ = np.linalg.svd(left, full_matrices=False)
    directions = directions[:, sizes > 1e-8 * np.linalg.norm(basis)]
    if not directions.shape[1]:
        return 1.0, 0.0
    response = response - nuisance @ np.linalg.lstsq(nuisance, response)[0]
    score, weighted = directions.T @ response, directions * response[:, None]
    statistic = score @ np.linalg.pinv(weighted.T @ weighted) @ score
    return float(chdtrc(len(score), statistic)), float(score @ score / (response @ response))


def _f_test(explained: float, total: float, used: int, left: int) -> Test:
    if min(used, left) < 1 or total <= explained:
        return 1.0, 0.0
    noise = (total - explained) / left
    return float(fdtrc(used, left, explained / used / noise)), (explained - used * noise) / total


def _between_levels(response: Array, codes: Array) -> Test:
    centred, sizes = response - response.mean(), np.bincount(codes)
    levels = int(np.count_nonzero(sizes))
    explained = (np.bincount(codes, centred) ** 2 / np.maximum(sizes, 1)).sum()
    return _f_test(explained, centred @ centred, levels - 1, len(codes) - levels)


def _flagged[K](tests: Mapping[K, Test], smallest_share: float) -> list[K]:
    """Strongest first, with the false-alarm rate shared among the tests."""
    found = [key for key, (p, share) in tests.items() if p < FALSE_ALARM_RATE / len(tests) and share > smallest_share]
    return sorted(found, key=lambda key: tests[key][0])


def _codes(values: pd.Series) -> Array:
    return values.cat.codes.to_numpy() if is_category(values) else np.unique(values.to_numpy(), return_inverse=True)[1]


def _levels(values: pd.Series) -> list[Any]:
    """In the order of their codes."""
    return list(values.cat.categories if is_category(values) else np.unique(values.to_numpy()))


def _categories(model: Model, frame: pd.DataFrame) -> dict[str, str]:
    """The predictors that are levels, each as a formula would write it. Numbers are, inside C()."""
    factors = [factor for term in model.coefficients for factor in term.design.levels if factor.is_call("C", "factor")]
    declared = {factor.parts[0].value: f"C({factor.parts[0]})" for factor in factors if factor.parts[0].kind == "name"}
    return declared | {name: quoted(name) for name in model.predictors if is_category(frame[name])}


def _plot(name: str, caption: str, found: Iterable[Panel]) -> Plot:
    return Plot(name, f"{caption} {panels.CHANCE}", list(islice(found, 6)))


def _with_constant(*columns: Array) -> Array:
    return np.column_stack([np.ones(len(columns[0])), *columns])


def check_patterns(
    model: Model, frame: pd.DataFrame, rows: Rows, residuals: Residuals, fitted: Array | None, binary: bool
) -> list[Finding]:
    kept = evenly(len(frame), MOST_ROWS)
    sample = frame[model.predictors].iloc[kept]
    categories = _categories(model, frame)
    numeric = {
        str(name): values.to_numpy()
        for name, values in sample.items()
        if name not in categories and values.nunique() > 2
    }
    levels = {str(name): values for name, values in sample.items() if name not in numeric}
    findings = []
    if numeric:
        findings.append(_check_curvature(model, numeric, residuals.signal[kept]))
    if numeric and any(_codes(values).max() < panels.MOST_LEVELS for values in levels.values()):
        findings.append(_check_interactions(model, numeric, levels, categories, residuals.signal[kept]))
    if model.predictors and not binary:
        along = numeric | ({FITTED: fitted[kept]} if fitted is not None and len(model.predictors) > 1 else {})
        findings.append(_check_spread(model, along, levels, np.minimum(np.abs(residuals.z[kept]), 4), rows.y))
    if model.groups:
        findings += _check_slopes(model, frame, rows, residuals.z)
    return findings


def _standardised(numeric: Mapping[str, Array]) -> dict[str, Array]:
    return {name: (values - values.mean()) / values.std() for name, values in numeric.items()}


def _check_curvature(model: Model, numeric: Mapping[str, Array], signal: Array) -> Finding:
    freedom = {name: min(4, len(np.unique(x)) - 1) for name, x in numeric.items()}
    tests = {
        name: _score_test(signal, Spline.natural(x, df=min(3, freedom[name]))(x), _with_constant(x))
        for name, x in _standardised(numeric).items()
    }
    curved = _flagged(tests, 0.002)
    return verdict(
        7,
        "curvature",
        bool(curved),
        "The residuals show no curve along any numeric predictor.",
        f"The residuals show curvature in {joined(curved)}: the model has the wrong shape there.",
        with_curve(model, curved[0], freedom[curved[0]]) if curved else "",
        _plot(
            "curvature",
            "The mean leave-one-out residual in bins, and a line at that of all rows. "
            "Above 0, the model predicts too little.",
            (panels.means_along(name, "mean residual (sds)", numeric[name], signal) for name in curved),
        ),
    )


def _check_interactions(
    model: Model,
    numeric: Mapping[str, Array],
    levels: Mapping[str, pd.Series],
    categories: Mapping[str, str],
    signal: Array,
) -> Finding:
    tests, numeric, codes = {}, _standardised(numeric), {name: _codes(values) for name, values in levels.items()}
    few = [name for name, own in codes.items() if own.max() < panels.MOST_LEVELS]
    for name, category in islice(product(numeric, few), 40):
        dummies = np.eye(codes[category].max() + 1)[codes[category]]
        tests[name, category] = _score_test(
            signal, dummies * numeric[name][:, None], np.column_stack([dummies, numeric[name]])
        )
    found = _flagged(tests, 0.002)
    return verdict(
        7,
        "slopes_by_level",
        bool(found),
        f"The residuals' slopes along {joined(dict.fromkeys(name for name, _ in tests), 6)} are alike "
        f"in all levels of {joined(dict.fromkeys(by for _, by in tests), 6)}.",
        f"The slope of {joined(f'{name} differs by {category}' for name, category in found)}.",
        with_term(model, ":".join(categories.get(name, quoted(name)) for name in found[0])) if found else "",
        _plot(
            "slopes_by_level",
            "The residuals' slope within each level, in their sds per sd of the predictor.",
            (_slopes(name, numeric[name], signal, by, _levels(levels[by]), codes[by]) for name, by in found),
        ),
    )


def _slopes(name: str, x: Array, residuals: Array, by: str, levels: list[Any], codes: Array) -> Panel:
    present, slopes, errors, common = panels.slopes_by_level(x, residuals, codes)
    return panels.by_level(by, f"residual slope of {name}", [levels[code] for code in present], slopes, errors, common)


def _check_spread(
    model: Model, numeric: Mapping[str, Array], levels: Mapping[str, pd.Series], size: Array, y: Array
) -> Finding:
    tests = {name: _between_levels(size, _codes(values)) for name, values in levels.items()}
    centred = size - size.mean()
    for name, x in numeric.items():
        rank = pd.Series(x).rank(pct=True).to_numpy() - 0.5
        basis = _with_constant(rank, rank**2)
        trend = basis @ np.linalg.lstsq(basis, centred)[0]
        tests[name] = _f_test(trend @ trend, centred @ centred, 2, len(size) - 3)

    def panel(name: str) -> Panel:
        if name in numeric:
            return panels.means_along(name, "relative spread", numeric[name], size / size.mean())
        return panels.means_by_level(
            name, "relative spread", _levels(levels[name]), _codes(levels[name]), size / size.mean()
        )

    unequal = _flagged(tests, 0.004)
    columns = [name for name in unequal if name != FITTED] or (model.predictors[:4] if unequal else [])
    return verdict(
        7,
        "unequal_spread",
        bool(unequal),
        "The residuals' spread is even along each predictor.",
        f"The residuals have unequal spread: it changes with {joined(unequal)}, "
        "so some intervals are too narrow and others too wide.",
        with_spread(model, columns, y),
        _plot("unequal_spread", "The residuals' mean size, as a multiple of that in all rows.", map(panel, unequal)),
    )


def _check_slopes(model: Model, frame: pd.DataFrame, rows: Rows, z: Array) -> list[Finding]:
    """A category has a slope for each level but one. Its codes along one line would miss most ways to differ."""
    tests, pictured, categories = {}, {}, _categories(model, frame)
    for group in model.groups:
        index = rows.members[group.name]
        varying = {name for other in model.groups if other.label == group.label for name in other.columns}
        sizes = np.maximum(np.bincount(index), 1)
        within = z - (np.bincount(index, z) / sizes)[index]
        for name in (name for name in model.fixed_columns if name not in varying):
            key = name, _written(group.written.factors)
            x = _codes(frame[name]) if name in categories else frame[name].to_numpy()
            if name in categories and x.max() > 1:
                cells = np.unique(index * (x.max() + 1) + x, return_inverse=True)[1]
                explained = (np.bincount(cells, within) ** 2 / np.bincount(cells)).sum()
                used, common = int(cells.max()) + 1 - len(sizes), len(np.unique(x)) - 1
                pictured[key] = partial(panels.cells_within, f"{name} within {group.label}", cells, index, within)
            else:
                x = (x - x.mean()) / x.std()
                x -= (np.bincount(index, x) / sizes)[index]
                squares = np.bincount(index, x**2)
                sloped = squares > 1e-10
                explained = (np.bincount(index, x * within)[sloped] ** 2 / squares[sloped]).sum()
                used, common = int(sloped.sum()), 1
                pictured[key] = partial(_slopes, name, x, z, group.label, panels.numbered(index), index)
            if min(used - common, left := len(z) - len(sizes) - used) > 0:
                tests[key] = _f_test(explained, within @ within, used - common, left)
    found = _flagged(tests, 0.01)
    word = "effect" if any(name in categories for name, _ in found) else "slope"
    finding = verdict(
        7,
        "group_slopes",
        bool(found),
        f"The groups show no slopes of their own for {joined(dict.fromkeys(name for name, _ in tests), 6)}.",
        f"The {word} of {joined(f'{name} differs from one {group} to the next' for name, group in found)}. "
        f"The model assumes one {word} for all, so its intervals are too narrow.",
        next((with_slope(model, categories.get(name, quoted(name)), group) for name, group in found), ""),
        _plot("group_slopes", f"The {word} that is left within each group.", (pictured[key]() for key in found)),
    )
    return [finding] if tests else []


def _written(factors: Iterable[str]) -> str:
    return ":".join(map(quoted, factors))


def check_omitted_groups(
    model: Model, others: Collection[Model], held_out: Iterable[str], frame: pd.DataFrame, signal: Array
) -> list[Finding]:
    """Against the categories and groups that other candidates, or compare.group, know of."""
    groups = [*(group.written.factors for other in others for group in other.groups), *((name,) for name in held_out)]
    # A column that only helps to name nested groups, such as the wafer's number in its lot, means nothing alone.
    nested = {name for factors in groups for name in factors}.difference(*(other.predictors for other in others))
    plain = [str(name) for name, values in frame.items() if is_category(values) and name not in nested]
    terms: dict[tuple[str, ...], str] = {(name,): quoted(name) for name in plain}
    terms |= {factors: f"(1 | {_written(factors)})" for factors in groups}
    own = [*({name} for name in model.columns), *(set(group.written.factors) for group in model.groups)]
    codes = {
        factors: pd.factorize(group_labels(frame, factors))[0] if factors[1:] else _codes(frame[factors[0]])
        for factors in terms
        if not any(known.issuperset(factors) for known in own)
    }
    found = _flagged({factors: _between_levels(signal, members) for factors, members in codes.items()}, 0.005)

    def panel(factors: tuple[str, ...]) -> Panel:
        levels = panels.numbered(codes[factors]) if factors[1:] else _levels(frame[factors[0]])
        return panels.means_by_level(":".join(factors), "mean residual (sds)", levels, codes[factors], signal)

    finding = verdict(
        7,
        "by_group",
        bool(found),
        f"The residuals do not differ by {joined(map(':'.join, codes))}.",
        f"The residuals differ by {joined(map(':'.join, found))}, which this model leaves out.",
        with_term(model, terms[found[0]]) if found else "",
        _plot(
            "by_group",
            "The mean leave-one-out residual in each. Above 0, the model predicts too little.",
            map(panel, found),
        ),
    )
    return [finding] if codes else []
