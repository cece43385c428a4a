"""Columns as the levels by which checks split the residuals."""

from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.syntax import AS_LEVELS, quoted
from eightstep.model.model import Model


def codes_of(values: pd.Series) -> Array:
    return values.cat.codes.to_numpy() if is_category(values) else np.unique(values.to_numpy(), return_inverse=True)[1]


def levels_of(values: pd.Series) -> list[Any]:
    """In the order of their codes."""
    return list(values.cat.categories if is_category(values) else np.unique(values.to_numpy()))


def categories_of(model: Model, frame: pd.DataFrame) -> dict[str, str]:
    """The predictors that are levels, each as a formula would write it. Numbers are, inside C()."""
    factors = [factor for term in model.coefficients for factor in term.design.levels if factor.is_call(*AS_LEVELS)]
    declared = {part.value: f"C({part})" for factor in factors for part in factor.parts if part.kind == "name"}
    return declared | {name: quoted(name) for name in model.predictors if name in frame and is_category(frame[name])}
