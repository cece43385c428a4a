"""What a model misses about its groups, or about those that it leaves out."""

from collections.abc import Collection, Iterable
from functools import partial

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import as_grouping, with_slope, with_term
from eightstep.checks.evidence import Panel
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.levels import categories_of, codes_of, levels_of
from eightstep.checks.significance import between_levels, f_test, flagged
from eightstep.data.categories import is_category
from eightstep.data.syntax import quoted
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.model.terms.group import group_labels
from eightstep.wording import joined


def check_slopes(model: Model, frame: pd.DataFrame, rows: Rows, z: Array) -> list[Finding]:
    """A category has a slope for each level but one. Its codes along one line would miss most ways to differ."""
    tests, pictured, categories = {}, {}, categories_of(model, frame)
    for group in model.groups:
        index = rows.members[group.name]
        varying = {name for other in model.groups if other.label == group.label for name in other.columns}
        sizes = np.maximum(np.bincount(index), 1)
        within = z - (np.bincount(index, z) / sizes)[index]
        for name in (name for name in model.fixed_columns if name not in varying):
            key = name, group.written.factors
            x = codes_of(frame[name]) if name in categories else frame[name].to_numpy()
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
                pictured[key] = partial(panels.slopes, name, x, z, group.label, panels.numbered(index), index)
            if min(used - common, left := len(z) - len(sizes) - used) > 0:
                tests[key] = f_test(explained, within @ within, used - common, left)
    found = flagged(tests, 0.01)
    word = "effect" if any(name in categories for name, _ in found) else "slope"
    differing = (f"The {word} of {name} differs from one {as_grouping(group)} to the next." for name, group in found)
    finding = verdict(
        7,
        "group_slopes",
        bool(found),
        f"The groups show no clear slopes of their own for {joined(dict.fromkeys(name for name, _ in tests), 6)}.",
        f"{' '.join(differing)} The model assumes one {word} for all, so its intervals are too narrow.",
        next((with_slope(model, categories.get(name, quoted(name)), group) for name, group in found), ""),
        panels.plot("group_slopes", f"The {word} that is left within each group.", (pictured[key]() for key in found)),
    )
    return [finding] if tests else []


def check_omitted_groups(
    model: Model, others: Collection[Model], held_out: Iterable[str], frame: pd.DataFrame, signal: Array
) -> list[Finding]:
    """Against the categories and groups that other candidates, or compare.group, know of."""
    groups = [*(group.written.factors for other in others for group in other.groups), *((name,) for name in held_out)]
    # A column that only helps to name nested groups, such as the wafer's number in its lot, means nothing alone.
    nested = {name for factors in groups for name in factors}.difference(*(other.predictors for other in others))
    plain = [str(name) for name, values in frame.items() if is_category(values) and name not in nested]
    terms: dict[tuple[str, ...], str] = {(name,): quoted(name) for name in plain}
    terms |= {(name,): term for other in others for name, term in categories_of(other, frame).items()}
    terms |= {factors: f"(1 | {as_grouping(factors)})" for factors in groups}
    own = [*({name} for name in model.columns), *(set(group.written.factors) for group in model.groups)]
    codes = {
        factors: pd.factorize(group_labels(frame, factors))[0] if factors[1:] else codes_of(frame[factors[0]])
        for factors in terms
        if not any(known.issuperset(factors) for known in own) and set(factors) <= set(frame)
    }
    # With one row in each level, there is nothing to set the levels' differences against.
    codes = {factors: members for factors, members in codes.items() if np.bincount(members).max() > 1}
    found = flagged({factors: between_levels(signal, members) for factors, members in codes.items()}, 0.005)

    def panel(factors: tuple[str, ...]) -> Panel:
        levels = panels.numbered(codes[factors]) if factors[1:] else levels_of(frame[factors[0]])
        return panels.means_by_level(":".join(factors), "mean residual (sds)", levels, codes[factors], signal)

    finding = verdict(
        7,
        "by_group",
        bool(found),
        f"The residuals do not clearly differ by {joined(map(':'.join, codes), last='or')}.",
        f"The residuals differ by {joined(map(':'.join, found))}, which this model leaves out.",
        with_term(model, terms[found[0]]) if found else "",
        panels.plot(
            "by_group",
            "The mean leave-one-out residual in each. Above 0, the model predicts too little.",
            map(panel, found),
        ),
    )
    return [finding] if codes else []
