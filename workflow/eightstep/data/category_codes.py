"""Whole numbers that stand for categories, as opposed to counts, doses and times."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from eightstep.data.identifiers import is_named_like_cluster, is_named_like_person
from eightstep.data.names import is_named_like_number_of, is_named_like_quantity, words

MOST_NAMED_CODES = 60
MOST_UNNAMED_CODES = 6
_KINDS = {
    *("race", "ethnic", "ethnicity", "religion", "marital", "occupation", "job", "industry", "sector", "language"),
    *("region", "province", "area", "zone", "location", "nationality", "origin", "party", "season", "colour", "color"),
    *("group", "grp", "arm", "treatment", "treat", "trt", "rx", "drug", "diet", "condition", "method", "brand"),
    *("type", "kind", "category", "cat", "code", "status", "diagnosis", "dx", "histology", "celltype", "genotype"),
    *("species", "breed", "variety", "strain", "sex", "gender", "department", "dept", "cause", "reason"),
}


def is_named_like_category(name: str) -> bool:
    """By its last word, so that age_group is one and group_size is not."""
    is_kind = _KINDS.intersection(words(name)[-1:]) or is_named_like_cluster(name) or is_named_like_person(name)
    return bool(is_kind) and not is_named_like_number_of(name)


def looks_like_categories(values: pd.Series, people: Iterable[pd.Series] = ()) -> bool:
    """`values` are numbers, and `people` the ids within which they may be visits."""
    if values.head(1000).nunique() > MOST_NAMED_CODES:
        return False
    name, counts = str(values.name), values.value_counts().sort_index()
    codes, sizes = counts.index.to_numpy(float), counts.to_numpy()
    if not 3 <= len(codes) <= min(MOST_NAMED_CODES, sizes.sum() / 3) or (codes % 1 != 0).any() or codes[0] < 0:
        return False
    if is_named_like_category(name):
        if codes[0] == 0 and sizes.min() < sizes.max() / 5 and words(name)[-1] not in _KINDS:
            return False  # Stays in hospital, or years of school.
        are_numbered = np.median(np.diff(codes)) == 1 and (codes[0] <= 2 or codes[0] >= 100)
        return bool(are_numbered or (len(codes) <= 12 and not _may_be_amounts(name)))
    is_run = codes[0] in (0, 1) and (np.diff(codes) == 1).all() and len(codes) <= MOST_UNNAMED_CODES
    if not is_run or is_named_like_quantity(name):
        return False
    thins_out = sizes[-1] <= sizes[-2] and sizes[-1] < sizes.max() / (2 if codes[0] == 0 else 5)
    if thins_out and (codes[0] == 0 or len(codes) > 4):
        return False
    return not any(_are_visits(values, ids) for ids in people)


def _may_be_amounts(name: str) -> bool:
    """A drug at 0, 10 and 20 is a dose."""
    return words(name)[-1] in ("treatment", "treat", "trt", "rx", "drug", "area", "condition")


def _are_visits(values: pd.Series, ids: pd.Series) -> bool:
    steps = values.groupby(ids).diff().dropna()
    return bool(len(steps) > len(values) / 3 and (steps > 0).all())
