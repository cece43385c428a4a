"""Columns as the levels by which checks split the residuals."""

from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import is_category
from eightstep.data.syntax import quoted
from eightstep.model.model import Model


def codes_of(values: pd.Series) -> Array:
    return values.cat.codes.to_numpy() if is_category(values) else np.unique(values.to_numpy(), return_inverse=True)[1]


def levels_of(values: pd.Series) -> list[Any]:
    """In the order of their codes."""
    return list(values.cat.categories if is_category(values) else np.unique(values.to_numpy()))


def categories_of(model: Model, frame: pd.DataFrame) -> dict[str, str]:
    """The predictors that are levels, each as a formula would write it. Numbers are, inside C()."""
    factors = [factor for term in model.coefficients for factor in term.design.levels if factor.is_call("C", "factor")]
    declared = {factor.parts[0].value: f"C({factor.parts[0]})" for factor in factors if factor.parts[0].kind == "name"}
    return declared | {name: quoted(name) for name in model.predictors if is_category(frame[name])}
