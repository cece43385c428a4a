"""The data of the programs in stan/, under the names that they declare."""

from typing import Any

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.engine.coordinates import Coordinates
from eightstep.engine.exposure import Exposure
from eightstep.engine.problem import Problem
from eightstep.model.censored_family import Censored
from eightstep.model.distributions import GENERAL
from eightstep.model.families.ordinal import Ordinal
from eightstep.model.family import MU
from eightstep.model.rows import Rows
from eightstep.model.terms.thresholds import Thresholds


def stan_data(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    data: dict[str, Any] = {
        "N": len(problem.rows),
        "N_compressed_away": problem.compressed_away,
        "K": len(problem.origin),
    }
    data |= {f"{term.name}_at": place for place, term in enumerate(problem.model.constants, 1)}
    own = (
        _joint_predictors(problem, coordinates) if problem.model.family.is_joint else _predictors(problem, coordinates)
    )
    if problem.model.family.takes_cases:
        data["cases"] = np.ones(len(problem.rows)) if problem.cases is None else problem.cases
    return own | data | _priors(problem, coordinates) | _groups(problem, coordinates)


def _predictors(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    """design @ (centre + root @ u) is base + X @ u, so Stan needs neither the centre nor the root."""
    family, rows = problem.model.family, problem.rows
    matrices = {own.name: (np.empty((0, 0)), np.empty(0)) for own in family.parameters}
    for name, span in problem.coefficient_spans.items():
        design = problem.designs.get(name, np.eye(span.stop - span.start))
        matrices[name] = design @ coordinates.root[span, span], design @ coordinates.centre[span]
    design, base = matrices.pop(MU)
    further = {
        f"{part}_{name}": value
        for name, own in matrices.items()
        for part, value in zip(("X", "base"), own, strict=True)
    }
    own = {"K_mu": design.shape[1], "X": design, "base": base + problem.offset}
    if problem.exposure:
        return own | further | _hazard(problem.exposure, rows)
    if isinstance(family, Censored):
        return {"sigma_at": 0, "X_sigma": [], "base_sigma": []} | own | further | _bounds(family, rows)
    return own | further | family.stan_data(rows.y, rows.known)


def _joint_predictors(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    model, rows, (design, *others) = problem.model, problem.rows, problem.designs.values()
    further = others[0] if others else design[:, :0]
    stacked = sparse.vstack([own[: None if name != MU else 0] for name, own in problem.effect_matrices.items()], "csr")
    data = {"K_mu": design.shape[1], "X": design, "base": problem.offset}
    data |= {"centre": coordinates.centre, "root": coordinates.root, **_sparse_rows("Z_further", stacked)}
    data |= {"K_further": further.shape[1], "X_further": further, "N_further": stacked.shape[0]}
    if isinstance(model.family, Ordinal) and model.thresholds:
        return data | _thresholds(model.family, model.thresholds, rows)
    return data | model.family.stan_data(rows.y, rows.known)


def _thresholds(family: Ordinal, term: Thresholds, rows: Rows) -> dict[str, Any]:
    codes, reach, cuts = family.codes(rows.y), term.reach, len(term.typical) + 1
    data = {"link": family.probability_link.stan_code, "G": cuts - 1, "N_stretches": len(reach), "reach": reach}
    data |= {"typical_gap": term.typical, "below": np.maximum(codes, 1), "above": np.minimum(codes + 1, cuts)}
    return data | _listed({"lowest": codes == 0, "inner": (codes > 0) & (codes < cuts), "highest": codes == cuts})


def _listed(kinds: dict[str, Array]) -> dict[str, Any]:
    data: dict[str, Any] = {f"N_{kind}": int(chosen.sum()) for kind, chosen in kinds.items()}
    return data | {kind: np.flatnonzero(chosen) + 1 for kind, chosen in kinds.items()}


def _bounds(family: Censored, rows: Rows) -> dict[str, Any]:
    """The rows of each kind. A bound that is open, and so never read, is 0."""
    bounds = {name: rows.known.get(name, np.full(len(rows), -np.inf)) for name in ("lower", "upper", "entry")}
    known = {name: (own > family.latent.support.ends[0]) & (own < np.inf) for name, own in bounds.items()}
    kinds = {
        "exact": rows.is_exact,
        "above": known["lower"] & ~known["upper"],
        "below": known["upper"] & ~known["lower"],
        "between": known["lower"] & known["upper"] & ~rows.is_exact,
        "entered": known["entry"],
    }
    data = _listed(kinds)
    for name, values in bounds.items():
        data[f"y_{name}"] = np.zeros(len(rows))
        data[f"y_{name}"][known[name]] = family.modelled(values[known[name]])
    return data


def _hazard(exposure: Exposure, rows: Rows) -> dict[str, Any]:
    basis, profiles = exposure.term.basis, exposure.profiles
    sizes = dict(zip(["N_steps", "D", "N_profiles", "N_curves"], basis.shape + profiles.shape, strict=True))
    curves = {"basis": basis, "widths": np.diff(exposure.term.edges), "profiles": profiles.T}
    events = {"event": rows.has_event.astype(float), "at_events": exposure.at_events}
    return sizes | curves | events | _sparse_rows("exposure", exposure.matrix)


def _priors(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    data: dict[str, Any] = {
        "prior_map": problem.prior_map @ coordinates.root,
        "prior_shift": problem.prior_map @ (problem.origin + coordinates.centre),
        "P": len(problem.positive_priors),
        "positive_lower": [prior.distribution.lower for prior in problem.positive_priors],
        "log_centre": coordinates.log_centre,
        "log_scale": coordinates.log_scale,
    }
    stated = [prior.distribution.general for prior in problem.coefficient_priors + problem.positive_priors]
    for kind, arguments in GENERAL.items():
        own = {place: prior.arguments for place, prior in enumerate(stated, 1) if prior.kind == kind}
        data |= {f"N_{kind}": len(own), f"{kind}_at": list(own)}
        data |= {f"{kind}_{name}": [values[place] for values in own.values()] for place, name in enumerate(arguments)}
    return data


def _groups(problem: Problem, coordinates: Coordinates) -> dict[str, Any]:
    groups, sampled = problem.model.pooled, slice(coordinates.sampled)
    triangles = [blocks[:, *np.tril_indices(blocks.shape[1])].T.ravel() for blocks in coordinates.information]
    return {
        "T": len(groups),
        "J": [group.count for group in groups],
        "Q": [group.size for group in groups],
        "Q_max": max((group.size for group in groups), default=0),
        "lkj_eta": [group.lkj_eta for group in groups],
        "B": len(coordinates.pull),
        "S": coordinates.sampled,
        **_sparse_rows("Z", problem.effect_matrices[MU][:, sampled]),
        "R": len(coordinates.r_centre),
        "r_centre": coordinates.r_centre,
        "r_scale": coordinates.r_scale,
        "H_size": sum(map(len, triangles)),
        "H": np.concatenate([np.empty(0), *triangles]),
        "pull": coordinates.pull,
        "pull_per_u": coordinates.pull_per_u,
        **_sparse_rows("pull_per_b", coordinates.pull_per_b[:, sampled]),
        "log_weight_per_v": coordinates.log_weight_per_log * coordinates.log_scale,
        "own_share": coordinates.own_share,
        "variance_per_sd": coordinates.variance_per_sd,
    }


def _sparse_rows(name: str, matrix: sparse.csr_array) -> dict[str, int | tuple[Array, ...]]:
    matrix = matrix.sorted_indices()
    return {f"{name}_size": matrix.nnz, name: (matrix.data, matrix.indices + 1, matrix.indptr + 1)}
