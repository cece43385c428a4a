"""A normal approximation of the posterior. It only chooses the sampler's coordinates, never a result.

Fisher scoring finds the coefficients and group effects, in turn with EM steps for the variances: a centred
multilevel model has no joint mode to search for.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from eightstep.arrays import Array
from eightstep.engine.group_blocks import Conditionals, prior_precision
from eightstep.engine.problem import Problem
from eightstep.model.links import bounded_exp

MOST_ITERATIONS = 60
SETTLED = 0.05
"""Steps smaller than this many posterior sds end the search."""
CONFLICT = 3
"""In prior sds from the prior's centre."""


def inverse_root(precision: Array) -> Array:
    """L with L L' = precision⁻¹, also where rounding has made the matrix singular."""
    scale = np.sqrt(np.maximum(np.diag(precision), 1e-300))
    values, vectors = np.linalg.eigh(precision / np.outer(scale, scale))
    return vectors / np.sqrt(np.maximum(values, 1e-15)) / scale[:, None]


def approximate(problem: Problem) -> "Approximation":
    """Priors that contradict the data can make a second mode, where a large variance explains the data away."""
    near_data = Approximation(problem)
    if not problem.model.auxiliary or np.abs(near_data.prior_scores()).max() < CONFLICT:
        return near_data
    return max(near_data, Approximation(problem, from_priors=True), key=Approximation.log_mass)


class Approximation:
    def __init__(self, problem: Problem, from_priors: bool = False) -> None:
        self.problem, self.model, self.rows = problem, problem.model, problem.rows
        self.width = self.rows.design.shape[1]
        self.coefficients, self.spread = np.zeros(self.width), np.zeros(self.rows.spread.shape[1])
        self.effects = np.zeros(problem.group_matrix.shape[1])
        self.spread_root = np.eye(len(self.spread))
        rms = np.sqrt(self.rows.y @ self.rows.y / (len(self.rows) + problem.compressed_away)) or 1.0
        unit = rms if "sigma" in self.model.family.parameters else 1.0
        self.log_auxiliary = np.log([unit if prior.parameter == "sigma" else 5.0 for prior in self.model.auxiliary])
        self.auxiliary_scale = np.ones(len(self.log_auxiliary))
        self.covariances = [
            np.diag(
                unit**2 / 4 / np.maximum((design**2).sum(axis=0) / (len(self.rows) + problem.compressed_away), 1e-300)
            )
            for design in self.rows.group_design
        ]
        signs = np.random.default_rng(0).choice([-1.0, 1.0], self.width + len(self.effects))
        with np.errstate(all="ignore"):
            if from_priors:
                self.coefficients = np.linalg.solve(problem.prior_map, -problem.prior_shift)[: self.width]
                for _ in range(MOST_ITERATIONS // 2):
                    self._step_auxiliary(self.eta())
            for _ in range(MOST_ITERATIONS):
                moved = self._step_coefficients()
                eta = self.eta() + self._jitter(signs) if self.model.auxiliary else self.rows.y
                moved += self._step_auxiliary(eta) + self._step_spread(eta) + self._step_covariances()
                if moved < SETTLED:
                    break
            self._step_coefficients()

    def eta(self) -> Array:
        return self.rows.offset + self.rows.design @ self.coefficients + self.problem.group_matrix @ self.effects

    def prior_scores(self) -> Array:
        return self.problem.prior_map @ np.concatenate([self.coefficients, self.spread]) + self.problem.prior_shift

    def log_mass(self) -> float:
        """Of this mode, roughly, and up to a constant."""
        slices = self.problem.group_slices
        mass = self._objective(prior_precision(self.covariances, slices) if slices else None)
        mass += np.linalg.slogdet(self.root)[1] + (1 - self.problem.compressed_away) * self.log_auxiliary.sum()
        values = [prior.distribution.lower for prior in self.model.auxiliary] + np.exp(self.log_auxiliary)
        for term, covariance in enumerate(self.covariances):
            values = np.append(values, np.sqrt(np.diag(covariance)))
            mass += (
                np.linalg.slogdet(self.conditionals.variances[term])[1] - np.linalg.slogdet(covariance)[1]
            ).sum() / 2
        mass += sum(p.distribution.log_density(x) for p, x in zip(self.model.positive_priors, values, strict=True))
        return float(np.nan_to_num(mass, nan=-np.inf))

    def _given(self) -> dict[str, Any]:
        given = {
            prior.parameter: prior.distribution.lower + np.exp(value)
            for prior, value in zip(self.model.auxiliary, self.log_auxiliary, strict=True)
        }
        if len(self.spread):
            given["sigma"] = given["sigma"] * bounded_exp(self.rows.spread @ self.spread)
        return given | {"trials": self.rows.trials}

    def _prior(self) -> tuple[float, Array, Array]:
        """The coefficients' log prior, its gradient, and the precision of a normal with that gradient."""
        problem, df = self.problem, self.problem.prior_df
        z = self.prior_scores()
        weights = np.where(df > 0, (df + 1) / (df + z**2), 1)
        density = -np.where(df > 0, (df + 1) * np.log1p(z**2 / np.where(df > 0, df, 1)), z**2).sum() / 2
        return density, -problem.prior_map.T @ (weights * z), problem.prior_map.T * weights @ problem.prior_map

    def _objective(self, shrinkage: sparse.csr_array | None) -> float:
        penalty = 0 if shrinkage is None else self.effects @ (shrinkage @ self.effects) / 2
        return float(
            self.model.family.log_density(self.rows.y, self.eta(), self._given()).sum() + self._prior()[0] - penalty
        )

    def _step_coefficients(self) -> float:
        family, design, groups, own = self.model.family, self.rows.design, self.problem.group_matrix, slice(self.width)
        eta, given = self.eta(), self._given()
        score, weights = family.score(self.rows.y, eta, given), family.information(eta, given) * np.ones(len(eta))
        _, prior_gradient, prior_hessian = self._prior()
        weighted = design * weights[:, None]
        gradient, precision = design.T @ score + prior_gradient[own], design.T @ weighted + prior_hessian[own, own]
        shrinkage, effect_step, decrement = None, self.effects, 0.0
        self.effects_per_coefficient = np.zeros((0, self.width))
        if self.covariances:
            hessian = (groups.T @ (groups * weights[:, None])).tocsr()
            shrinkage = prior_precision(self.covariances, self.problem.group_slices)
            solver = splu((hessian + shrinkage).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            cross, effect_gradient = groups.T @ weighted, groups.T @ score - shrinkage @ self.effects
            self.effects_per_coefficient, effect_step = solver.solve(cross), solver.solve(effect_gradient)
            gradient, precision = gradient - cross.T @ effect_step, precision - cross.T @ self.effects_per_coefficient
            self.conditionals = Conditionals.of(hessian, self.covariances, self.problem.group_slices)
            decrement = effect_gradient @ effect_step / len(effect_step)
        self.root = inverse_root(precision)
        step = self.root @ (self.root.T @ gradient)
        effect_step = effect_step - self.effects_per_coefficient @ step
        coefficients, effects, before = self.coefficients, self.effects, self._objective(shrinkage)
        for length in [*0.5 ** np.arange(30), 0]:
            self.coefficients, self.effects = coefficients + length * step, effects + length * effect_step
            if self._objective(shrinkage) >= before:
                break
        return float(length * np.sqrt(abs(gradient @ step + decrement)))

    def _jitter(self, signs: Array) -> Array:
        """One typical deviation of eta from its mode. Without it, sigma would be fitted to overfitted residuals."""
        coefficients = self.root @ signs[: self.width]
        effects = -self.effects_per_coefficient @ coefficients
        if self.covariances:  # The finest term absorbs most of what the others could add.
            finest = self.problem.group_slices[-1]
            sds = np.sqrt(np.abs(np.einsum("gii->ig", self.conditionals.variances[-1])))
            effects[finest] += sds.ravel() * signs[self.width :][finest]
        return self.rows.design @ coefficients + self.problem.group_matrix @ effects

    def _step_auxiliary(self, eta: Array) -> float:
        moved, gap = 0.0, 0.01
        for place, prior in enumerate(self.model.auxiliary):
            centre, heights = self.log_auxiliary[place], []
            for value in (centre - gap, centre, centre + gap):
                self.log_auxiliary[place] = value
                likelihood = self.model.family.log_density(self.rows.y, eta, self._given()).sum()
                density = prior.distribution.log_density(prior.distribution.lower + np.exp(value))
                heights.append(likelihood + density + (1 - self.problem.compressed_away) * value)
            curvature = max(0.5, np.nan_to_num((2 * heights[1] - heights[0] - heights[2]) / gap**2))
            step = np.clip(np.nan_to_num((heights[2] - heights[0]) / (2 * gap) / curvature), -1, 1)
            self.log_auxiliary[place], self.auxiliary_scale[place] = centre + step, curvature**-0.5
            moved += abs(step) * curvature**0.5
        return moved

    def _step_spread(self, eta: Array) -> float:
        if not len(self.spread):
            return 0.0
        design, own = self.rows.spread, slice(self.width, None)
        # In a location-scale family, the score of log sigma follows from that of the location.
        score = self.model.family.score(self.rows.y, eta, self._given()) * (self.rows.y - eta) - 1
        _, prior_gradient, prior_hessian = self._prior()
        gradient = design.T @ score + prior_gradient[own]
        self.spread_root = inverse_root(2 * design.T @ design + prior_hessian[own, own])
        step = self.spread_root @ (self.spread_root.T @ gradient)
        self.spread = self.spread + step / max(1, np.abs(design @ step).max())
        return float(np.sqrt(abs(gradient @ step)))

    def _step_covariances(self) -> float:
        moved = 0.0
        for term, (group, part) in enumerate(zip(self.model.groups, self.problem.group_slices, strict=True)):
            effects, count = self.effects[part].reshape(group.size, -1), len(group.levels)
            covariance = (effects @ effects.T + self.conditionals.variances[term].sum(axis=0)) / count
            sds = np.sqrt(np.diag(covariance))
            correlation = covariance / np.outer(sds, sds) * (count / (count + 2) if group.correlation_prior else 0)
            np.fill_diagonal(correlation, 1)
            sds = np.clip(sds, *np.array([prior.distribution.quantile([1e-6, 0.9999]) for prior in group.sd_priors]).T)
            moved += np.abs(np.log(sds**2 / np.diag(self.covariances[term]))).max() * np.sqrt(count) / 2
            self.covariances[term] = correlation * np.outer(sds, sds)
        return moved
