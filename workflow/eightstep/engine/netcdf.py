"""A fit in ArviZ's file layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from eightstep.arrays import Array
from eightstep.engine.fitting import Fit
from eightstep.model.candidate import Model
from eightstep.model.regression import Regression
from eightstep.runtime.ledger import replacing

_SAMPLE = ("chain", "draw")
_TYPES = {"diverging": bool, "tree_depth": int, "n_steps": int}


def write_posterior(path: Path, model: Model, fit: Fit, by_row: Mapping[str, Array] | None = None) -> None:
    """`by_row` has further groups, each of rows or of draws × rows. Their one variable is `y`.

    Names from the user's table are coordinates, not variables: netCDF forbids some signs in those.
    """
    shape = (fit.settings.chains, fit.settings.draws)
    sample = {name: np.arange(size) for name, size in zip(_SAMPLE, shape, strict=True)}
    variables: dict[str, Any] = {}
    labels: dict[str, Any] = {}
    vectors = {"parameters": ("parameter", list(fit.parameters))}
    if isinstance(model, Regression):
        variables = {name: (_SAMPLE, fit.parameters[name]) for name in model.family.parameters}
        vectors = {
            "coefficients": ("term", model.fixed.design.names),
            "spread": ("spread_term", [prior.parameter for prior in model.spread.priors] if model.spread else []),
            "group_sd": ("sd", [prior.parameter for group in model.groups for prior in group.sd_priors]),
            "correlation": ("pair", [name for name in fit.parameters if name.startswith("cor(")]),
        }
        for number, (group, effects) in enumerate(zip(model.groups, fit.draws.group_effects, strict=True), 1):
            values = group.to_reported @ effects if group.means.any() else effects
            dimensions = (f"group_{number}", f"group_term_{number}")
            by_chain = np.moveaxis(values, -1, 0).reshape(*shape, -1, group.size)
            variables[f"group_effects_{number}"] = (_SAMPLE + dimensions, by_chain, {"grouping": group.term.label})
            labels |= dict(zip(dimensions, (list(group.levels), group.design.unmasked_names), strict=True))
    for variable, (dimension, names) in vectors.items():
        if names:
            variables[variable] = ((*_SAMPLE, dimension), np.stack([fit.parameters[name] for name in names], axis=-1))
            labels[dimension] = names
    if isinstance(model, Regression):  # This file holds labels anyway.
        labels["term"] = model.fixed.design.unmasked_names
    statistics: dict[str, Any] = {
        name: (_SAMPLE, values.astype(_TYPES.get(name, float)))
        for name, values in fit.statistics.items()
        if name != "log_likelihood"
    }
    groups = {"posterior": xr.Dataset(variables, sample | labels), "sample_stats": xr.Dataset(statistics, sample)}
    for name, values in (by_row or {}).items():
        values = values.astype(int if model.discrete and name != "log_likelihood" else float, copy=False)
        own = (sample if values.ndim > 1 else {}) | {"row": np.arange(values.shape[-1])}
        groups[name] = xr.Dataset({"y": (list(own), values.reshape([len(axis) for axis in own.values()]))}, own)
    tree = xr.DataTree.from_dict(groups)
    with replacing(path) as partial:
        partial.write_bytes(tree.to_netcdf(engine="h5netcdf"))  # HDF5 itself crashes on a full disk.
