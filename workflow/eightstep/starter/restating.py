"""Columns that define the outcome, or are made from it."""

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.names import has_word, words

MOST_UNEXPLAINED = 0.001
_MOST_ROWS = 5000


def restatements(frame: pd.DataFrame, y: pd.Series) -> dict[str, str]:
    """Each such column of the frame, with the reason."""
    frame = frame.iloc[:: max(1, len(frame) // _MOST_ROWS)]
    y = y[frame.index]
    found = {name: why for name in frame if (why := _restates(frame[name].dropna(), y[frame[name].notna()]))}
    numbers = frame.drop(columns=list(found)).select_dtypes("number")
    numbers = numbers.loc[:, numbers.notna().mean() > 0.8].dropna()
    numbers, y = numbers.loc[:, numbers.nunique() > 1], y[numbers.index]
    parts = _parts(numbers, y)
    if not parts and y.min() > 0:
        parts = _parts(np.log(numbers.loc[:, numbers.min() > 0]), np.log(y))
    # A change from baseline gives the outcome away; the baseline does not.
    earlier = [name for name in parts if has_word(name, r"pre\w*|base\w*|before|initial|bl")]
    later = [name for name in parts if name not in earlier] or parts
    return found | dict.fromkeys(later, f"the outcome can be computed from {', '.join(parts)}")


def _restates(x: pd.Series, y: pd.Series) -> str | None:
    if len(x) < 10 or x.nunique() < 2 or y.nunique() < 2:
        return None
    if not is_category(x):
        is_namesake = "".join(words(str(y.name))) in "".join(words(str(x.name))) and len(str(y.name)) > 2
        # A log is often set to 0 where the outcome is 0, which puts those rows out of order.
        above = y != 0 if y.min() == 0 and y.nunique() > 20 else slice(None)
        if 1 - x[above].rank().corr(y[above].rank()) ** 2 < (0.02 if is_namesake else 1e-4):
            return "it is the outcome on another scale"
        if _is_cut_from(y, x):
            return "the outcome is a banding of it"
    if _is_cut_from(x, y):
        return "it is a banding of the outcome"
    if is_category(x) and x.nunique() <= len(x) / 5 and y.groupby(x).nunique().max() == 1:
        return "each of its levels has only one value of the outcome"
    return None


def _is_cut_from(bands: pd.Series, values: pd.Series) -> bool:
    """The bands do not overlap, and meet: groups that lie well apart show an effect, and no cut."""
    if len(bands) < 20 or bands.nunique() > min(12, len(bands) / 5) or len(bands) - bands.value_counts().max() < 5:
        return False
    ranges = values.groupby(bands).agg(["min", "max"]).sort_values(["min", "max"])
    gaps = ranges["min"].to_numpy()[1:] - ranges["max"].to_numpy()[:-1]
    distinct = np.unique(values)
    if (gaps < 0).any() or ((gaps == 0).any() and len(distinct) < 20):  # Rounding can put a value on both sides.
        return False
    steps, places = np.diff(distinct), np.searchsorted(distinct, ranges["max"].iloc[:-1])
    around = [np.r_[steps[max(0, place - 5) : place], steps[place + 1 : place + 6]] for place in places]
    return all(not len(near) or gap <= 5 * near.max() for gap, near in zip(gaps, around, strict=True))


def _parts(numbers: pd.DataFrame, y: pd.Series) -> list[str]:
    """The fewest columns of which the outcome is a weighted sum, if it is one."""
    if not 2 <= numbers.shape[1] <= len(y) / 3 or y.nunique() < 2:
        return []
    together = np.corrcoef(np.column_stack([numbers, y]).T)
    kept = list(range(numbers.shape[1]))
    if (least := _unexplained(together, kept)) > MOST_UNEXPLAINED:
        return []
    for place in reversed(range(numbers.shape[1])):
        others = [other for other in kept if other != place]
        if _unexplained(together, others) < max(2 * least, 1e-9):
            kept = others
    # One column that fits closely but not exactly is a good predictor, as in a calibration.
    return list(numbers.columns[kept]) if len(kept) > 1 else []


def _unexplained(together: Array, places: list[int]) -> float:
    with_outcome = together[places, -1]
    return float(1 - with_outcome @ np.linalg.lstsq(together[np.ix_(places, places)], with_outcome)[0])
