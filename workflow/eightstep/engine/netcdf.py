"""A fit in ArviZ's file layout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from eightstep.arrays import Array
from eightstep.engine.fitting import Fit
from eightstep.model.model import Model
from eightstep.runtime.ledger import replacing

_SAMPLE = ("chain", "draw")
_TYPES = {"diverging": bool, "tree_depth": int, "n_steps": int, "imputation": int}


def write_posterior(path: Path, model: Model, fit: Fit, by_row: Mapping[str, Array] | None = None) -> None:
    """`by_row` has further groups, each of rows or of draws × rows. Their one variable is `y`.

    Names from the user's table are coordinates, not variables: netCDF forbids some signs in those.
    """
    shape = (fit.settings.chains, fit.settings.draws)
    sample = {name: np.arange(size) for name, size in zip(_SAMPLE, shape, strict=True)}
    variables, labels = _parameters(model, fit)
    for number, (prefix, group) in enumerate(((own.prefix, g) for own in model.causes for g in own.model.groups), 1):
        effects = fit.draws[prefix + group.name]
        effects = group.to_reported @ effects if group.means.any() else effects
        dimensions = (f"group_{number}", f"group_term_{number}")
        by_chain = np.moveaxis(effects, -1, 0).reshape(*shape, -1, group.size)
        variables[f"group_effects_{number}"] = (_SAMPLE + dimensions, by_chain, {"grouping": prefix + group.label})
        labels |= dict(zip(dimensions, (list(group.levels), group.design.unmasked_names), strict=True))
    for number, (prefix, smooth) in enumerate(((own.prefix, s) for own in model.causes for s in own.model.smooths), 1):
        bends = fit.draws[prefix + smooth.name][:, 0].T.reshape(*shape, -1)
        variables[f"bends_{number}"] = ((*_SAMPLE, f"bend_{number}"), bends, {"smooth": prefix + smooth.label})
    statistics: dict[str, Any] = {
        name: (_SAMPLE, values.astype(_TYPES.get(name, float)))
        for name, values in fit.statistics.items()
        if name != "log_likelihood"
    }
    groups = {"posterior": xr.Dataset(variables, sample | labels), "sample_stats": xr.Dataset(statistics, sample)}
    for name, values in (by_row or {}).items():
        is_whole = model.discrete and name != "log_likelihood" and not (values % 1).any()
        values = values.astype(int if is_whole else float, copy=False)
        own = (sample if values.ndim > 1 else {}) | {"row": np.arange(values.shape[-1])}
        groups[name] = xr.Dataset({"y": (list(own), values.reshape([len(axis) for axis in own.values()]))}, own)
    tree = xr.DataTree.from_dict(groups)
    with replacing(path) as partial:
        partial.write_bytes(tree.to_netcdf(engine="h5netcdf"))  # HDF5 itself crashes on a full disk.


def _parameters(model: Model, fit: Fit) -> tuple[dict[str, Any], dict[str, Any]]:
    """The variables, and the labels along their dimensions."""
    variables: dict[str, Any] = {term.name: (_SAMPLE, fit.parameters[term.name]) for term in model.constants}
    vectors = {} if model.terms else {("parameters", "parameter"): list(fit.parameters)}
    for term in model.coefficients:
        key = term.parameter.terms_key
        own = vectors.setdefault((key, f"{key}_term") if key else ("coefficients", "term"), [])
        own += [prior.parameter for prior in term.priors if prior.parameter in fit.parameters]
    vectors["cut", "threshold"] = model.thresholds.names if model.thresholds else []
    vectors["bend_sd", "smooth"] = [smooth.priors[0].parameter for smooth in model.smooths]
    vectors["group_sd", "sd"] = [prior.parameter for group in model.groups for prior in group.sd_priors]
    vectors["correlation", "pair"] = [name for group in model.groups for name in group.correlation_names]
    if visits := model.visits:
        vectors["sigma", "visit"] = [prior.parameter for prior in visits.sd_priors]
        vectors["visit_correlation", "visit_pair"] = visits.correlation_names
    vectors["baseline", "baseline_term"] = (
        [prior.parameter for prior in model.baseline.priors] if model.baseline else []
    )
    for cause in model.causes[1:]:
        vectors["competing", "competing_term"] = list(cause.named(cause.model.reported(cause.draws(fit.draws))))
    labels = {dimension: names for (_, dimension), names in vectors.items() if names}
    for (variable, dimension), names in vectors.items():
        if names:
            variables[variable] = ((*_SAMPLE, dimension), np.stack([fit.parameters[name] for name in names], axis=-1))
    for fixed in model.coefficients[:1] * ("term" in labels):  # This file holds labels anyway.
        names = [prefix + name for prefix in fixed.prefixes for name in fixed.design.unmasked_names]
        labels["term"] = names[-len(labels["term"]) :]
    return variables, labels
