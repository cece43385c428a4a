"""Columns in which only some codes have a value label: numbers with codes for missing, scales, or categories."""

import re
from collections.abc import Mapping

import pandas as pd

from eightstep.data.numbers import as_number

_NO_ANSWER = re.compile(
    r"refus|declin|prefer not|(do ?n.?t|not) know|unknown|missing|inapplicable|skip|no (answer|response|data|opinion)"
    r"|not (appl|asked|answered|stated|ascertained|available|recorded|reported|in univ)|can.?t (say|choose)"
    r"|\b(dk|n/?a|niu|iap)\b|keine angabe|wei(ß|ss) nicht|verweigert|trifft nicht zu$|ne sait pas|no sabe|no contesta",
    re.IGNORECASE,
)
_OPEN_END = re.compile(r"\b(or|and) (more|less|fewer|older|over|under|above|below)\b|\d ?\+|^none$", re.IGNORECASE)
_NINES = re.compile(r"-?9+[6-9]")
_SCALE_TOPS = (1, 2, 3, 4, 5, 6, 7, 10, 20, 100)


def _numbered(labels: Mapping[str, str]) -> dict[str, float]:
    return {code: number for code in labels if (number := as_number(code)) is not None}


def unlabelled_levels(values: pd.Series, labels: Mapping[str, str]) -> list[float]:
    """The few plain codes of a column that is otherwise a labelled category."""
    numbers = _numbered(labels)
    levels = values[values.isin([numbers[code] for code in numbers if not _NO_ANSWER.search(labels[code])])]
    plain = values[~values.isin(list(numbers.values()))]
    if levels.nunique() < 2 or len(levels) <= len(plain):
        return []
    is_scale = plain.between(levels.min(), levels.max()).all() and plain.nunique() >= levels.nunique() - 1
    return [] if is_scale else sorted(plain.unique())


def codes_for_missing(values: pd.Series, labels: Mapping[str, str], is_checked: bool) -> list[str]:
    """The labels, used or not, that are no point on these values' scale. Once checked, only their words count."""
    numbers = _numbered(labels)
    worded = [code for code in numbers if _NO_ANSWER.search(labels[code])]
    plain = values[~values.isin(list(numbers.values()))]
    if is_checked or plain.empty:
        return worded
    others = {code: number for code, number in numbers.items() if code not in worded}
    low, high = _extent(plain.min(), plain.max(), set(others.values()))
    apart = [
        code
        for code, number in others.items()
        if not _OPEN_END.search(labels[code])
        and (not low <= number <= high or (_NINES.fullmatch(code) and number > plain.max()))
    ]
    return [code for code in numbers if code in worded + apart]


def _extent(low: float, high: float, labelled: set[float]) -> tuple[float, float]:
    """The plain numbers' range, widened to the ends of a usual scale and to the labelled codes that continue it."""
    ends = [
        (bottom, top)
        for top in _SCALE_TOPS
        for bottom in (1, 0, -top)
        if {bottom, top} <= labelled and bottom <= low and high <= top
    ]
    if ends:
        low, high = ends[0]
    # Surveys put their codes for missing just under 0.
    for number in sorted(labelled, reverse=True):
        low = number if low - 1 <= number < low and (number >= 0 or low < 0) else low
    for number in sorted(labelled):
        high = number if high < number <= high + 1 else high
    return low, high
