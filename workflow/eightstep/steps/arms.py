"""Splitting rows into the few groups whose curves are drawn."""

import numpy as np
import pandas as pd

from eightstep.config import Config
from eightstep.data.categories import is_category, to_category
from eightstep.data.mask import Mask
from eightstep.steps.candidates import Prepared
from eightstep.wording import significant

MOST_STRATA = 7


def choose_arm(config: Config, primary: Prepared, rows: pd.DataFrame, mask: Mask) -> str | None:
    """study.arm, or else the first predictor in focus that has a few levels."""
    if not primary.model.is_censored:
        return None
    few = [name for name in primary.asked.focus if rows[name].nunique() <= MOST_STRATA]
    named = [*filter(None, [config.study.arm]), *(few if config.focus is None else primary.asked.focus)]
    return next(
        (name for name in named if name in rows and as_strata(rows.loc[primary.kept, name], mask) is not None), None
    )


def as_strata(values: pd.Series, mask: Mask) -> pd.Series | None:
    """A few levels as they may be shown, or the thirds of a number. None for what is private or has many levels."""
    name, is_few = str(values.name), values.nunique() <= MOST_STRATA
    if name in mask.columns or values.dtype.kind == "M" or (is_category(values) and not is_few) or values.isna().all():
        return None
    if is_few:
        levels = to_category(values).cat.remove_unused_categories()
        return levels.cat.rename_categories(lambda level: mask.stand_in(name, level) or level)
    cuts = np.unique([float(f"{cut:.4g}") for cut in values.quantile([1 / 3, 2 / 3], interpolation="lower")])
    shown = [significant(cut, 4) for cut in cuts]
    labels = [f"up to {shown[0]}", *[" to ".join(shown)] * (len(cuts) - 1), f"over {shown[-1]}"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=labels).cat.remove_unused_categories()
