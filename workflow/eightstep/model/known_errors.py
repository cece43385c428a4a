"""Estimates whose standard errors are known, as in a meta-analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.names import VARIANCE, is_named, is_named_like_ratio
from eightstep.data.syntax import quoted
from eightstep.errors import UserError
from eightstep.model.families.gaussian import Gaussian
from eightstep.model.family import SIGMA
from eightstep.model.response import Response
from eightstep.model.rows import Rows


class KnownErrors(Gaussian):
    """It reads each row's standard error as sigma."""

    parameters = Gaussian.parameters[:1]
    maths = "Normal(μ, se)"
    is_normal = False
    remedies = {}

    def stan_data(self, y: Array, known: Mapping[str, Array]) -> dict[str, Any]:
        return {"y": y, "se": known[SIGMA.name], "sigma_at": 0, "X_sigma": [], "base_sigma": []}


@dataclass(frozen=True)
class Estimates(Response):
    @classmethod
    def learn(cls, outcome: str, se: str, frame: pd.DataFrame) -> Estimates:
        for name in (name for name in (outcome, se) if frame[name].dtype.kind != "f"):
            raise UserError(f"se: an estimate and its standard error must be numbers, and '{name}' is not")
        if se == outcome or len(frame) < 2:
            raise UserError("se: it needs two estimates or more, and their standard errors in another column")
        if (bad := frame[se] <= 0).any():
            raise UserError(
                f"se: '{se}' is {frame[se][bad.idxmax()]:g} in row {bad.idxmax()}, and a standard error is above 0"
            )
        if is_named(se, VARIANCE):
            raise UserError(
                f"se: '{se}' is named like a variance. Make its root in data.derive, as se: sqrt({quoted(se)}). If it "
                "does hold standard errors, copy it there to another name."
            )
        if is_named_like_ratio(outcome) and (frame[outcome] > 0).all():
            raise UserError(
                f"se: '{outcome}' looks like a ratio, and ratios are pooled as logs. Make its log in data.derive, and "
                "give the standard error of that log. If it is no ratio, copy it there to another name."
            )
        return cls(outcome, se=se)

    @property
    def columns(self) -> list[str]:
        return [self.outcome, str(self.se)]

    def rows(self, frame: pd.DataFrame) -> Rows:
        """What is predicted for a new row is its true value."""
        rows, errors = super().rows(frame), frame[self.se].to_numpy() if self.se in frame else np.zeros(len(frame))
        return replace(rows, known={**rows.known, SIGMA.name: errors})

    def spread(self, rows: Rows, offset: Array) -> float:
        """A few estimates may agree by chance, which says nothing against values as far off as their errors."""
        return float(np.hypot(super().spread(rows, offset), np.median(rows.known[SIGMA.name])))
