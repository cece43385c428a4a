"""Rows that belong together, by an id that no model takes into account."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from eightstep.data.categories import is_category
from eightstep.data.identifiers import FEWEST_IDS, Grouping, is_named_like_cluster

LEAST_LIKENESS = 0.1
LIKENESS_P = 0.001
_FEWEST_PLAIN_LABELS = 20


def unmodelled_groupings(
    found: Iterable[Grouping], frame: pd.DataFrame, outcome: str, groups: Collection[str]
) -> list[Grouping]:
    """`frame` has the columns that the models use. Of ids that nest or coincide, only the finest is given."""
    rows, chosen, residuals = frame.dropna(), [], None
    modelled = [pd.Series(pd.factorize(rows[name])[0], rows.index) for name in groups if name in rows]
    for grouping in sorted(found, key=lambda grouping: (not grouping.is_named, -grouping.members.max())):
        is_hinted = grouping.is_person or is_named_like_cluster(grouping.name)
        # A slope along an id's numbers does not model its groups.
        is_id = grouping.is_named or (
            grouping.is_numeric and (grouping.has_traits or is_named_like_cluster(grouping.name))
        )
        if grouping.name in (outcome, *groups) or (grouping.name in frame and not is_id):
            continue
        members = grouping.members[grouping.members.index.isin(rows.index)]
        count = members.nunique()
        if count < (FEWEST_IDS if is_hinted else _FEWEST_PLAIN_LABELS) or count > len(members) * (
            0.95 if is_hinted else 0.5
        ):
            continue
        if not grouping.is_named:
            residuals = _residuals(rows, outcome, groups) if residuals is None else residuals
            least = LEAST_LIKENESS if is_hinted else 3 * LEAST_LIKENESS
            if not _are_alike(residuals[members.index], members, grouping.is_numeric, least):
                continue
        if not any(members.groupby(other).nunique().max() == 1 for other in modelled):
            chosen.append(grouping)
            modelled.append(members)
    return chosen


def _residuals(rows: pd.DataFrame, outcome: str, groups: Collection[str]) -> pd.Series:
    """Roughly what the models leave of the outcome. Ranks keep one wild value from deciding."""
    left = (rows[outcome].cat.codes if is_category(rows[outcome]) else rows[outcome]).rank()
    predictors = rows.drop(columns=outcome)
    labels = [name for name in predictors if name in groups or is_category(rows[name])]
    numbers = predictors.drop(columns=labels).select_dtypes("number")
    design = (numbers - numbers.mean()).to_numpy(float)
    left -= left.mean() + design @ np.linalg.lstsq(design.T @ design, design.T @ left.to_numpy())[0]
    for name in labels:
        left -= left.groupby(rows[name]).transform("mean")
    return left


def _are_alike(residuals: pd.Series, members: pd.Series, is_numeric: bool, least: float) -> bool:
    """An analysis of variance. Numbers are set against their neighbours, since a trend along them shows no id."""
    codes = np.unique(members, return_inverse=True)[1]
    sizes = np.bincount(codes)
    means, freedom = np.bincount(codes, residuals) / sizes, len(codes) - len(sizes)
    within = ((residuals - means[codes]) ** 2).sum() / freedom
    between = (sizes * (means - residuals.mean()) ** 2).sum() / (len(sizes) - 1)
    if is_numeric:
        jumps = (np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])).mean()
        between = min(between, jumps) if jumps > between / 3 else 0
    if between <= within or between < 1e-9:
        return False
    likeness = (between - within) / (between + (sizes.mean() - 1) * within)
    return bool(likeness >= least and fdtrc(len(sizes) - 1, freedom, between / max(within, 1e-12)) < LIKENESS_P)
