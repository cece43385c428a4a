"""A normal approximation of the posterior. It chooses coordinates, widens priors and imputes, but gives no result.

A multilevel model has no joint mode to search for: the density is infinite where an sd is 0. So three kinds of step
take turns. Fisher scoring moves each predictor's coefficients, with mu's effects; Newton's method moves each
constant; and an EM step sets each covariance to the one that the effects show.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from eightstep.arrays import Array
from eightstep.engine.accelerators.group_blocks import Conditionals, prior_precision
from eightstep.engine.parabolas import Parabola
from eightstep.engine.problem import Problem
from eightstep.model.family import MU, Values

MOST_ITERATIONS = 60
STEPS_FROM_NEAR = 2
SETTLED = 0.05
"""Steps smaller than this many posterior sds end the search."""
CONFLICT = 3
"""In prior sds from the prior's centre."""


def inverse_root(precision: Array) -> Array:
    """L with L L' = precision⁻¹, also where rounding has made the matrix singular."""
    scale = np.sqrt(np.maximum(np.diag(precision), 1e-300))
    values, vectors = np.linalg.eigh(precision / np.outer(scale, scale))
    return vectors / np.sqrt(np.maximum(values, 1e-15)) / scale[:, None]


def approximate(problem: Problem, near: Approximation | None = None) -> Approximation | None:
    """None where the search breaks down, and so this accelerator does not apply. `near` is that of a like table."""
    if near and (found := _search(problem, False, near)):
        return found
    near_data = _search(problem, from_priors=False)
    if not near_data or not problem.model.constants or np.abs(near_data.prior_scores()).max() < CONFLICT:
        return near_data
    # Priors that contradict the data can make a second mode, where a large variance explains the data away.
    return max(filter(None, [near_data, _search(problem, from_priors=True)]), key=Approximation.log_mass)


def _search(problem: Problem, from_priors: bool, near: Approximation | None = None) -> Approximation | None:
    try:
        with np.errstate(all="ignore"):
            found = Approximation(problem, from_priors, near)
    except np.linalg.LinAlgError, RuntimeError:  # The second is SuperLU's.
        return None
    parts = found.coefficients, found.root, found.log_constants, found.effects, *found.covariances
    return found if all(np.isfinite(part).all() for part in parts) else None


class Approximation:
    def __init__(self, problem: Problem, from_priors: bool, near: Approximation | None = None) -> None:
        self.problem, self.model = problem, problem.model
        self.prior_df, location, scale = np.array([p.distribution.as_student for p in problem.coefficient_priors]).T
        scale = scale * problem.prior_widths
        self.to_prior_scores = problem.prior_map / scale[:, None]
        self.prior_shift = (problem.prior_map @ problem.origin - location) / scale

        self.coefficients, self.effects = np.zeros(len(problem.origin)), np.zeros(problem.effect_count)
        self.log_constants = problem.first_log_constants
        self.covariances = [np.diag(sds**2) for sds in problem.first_sds]
        self.roots = {name: np.eye(span.stop - span.start) for name, span in problem.blocks.items()}
        """Of each block's posterior covariance, with the effects integrated out."""
        self.constant_scales = np.ones(len(self.log_constants))
        self.effects_per_coefficient = np.zeros((0, len(self.roots[MU])))
        """How far the effects' mode falls as each of mu's coefficients rises."""
        if near:
            self.coefficients, self.effects = near.coefficients.copy(), near.effects.copy()
            self.log_constants, self.covariances = near.log_constants.copy(), list(near.covariances)
        self._search(from_priors, STEPS_FROM_NEAR if near else MOST_ITERATIONS)

    def _search(self, from_priors: bool, iterations: int) -> None:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(self.roots[MU]) + len(self.effects))
        if from_priors:
            own = self.problem.blocks[MU]
            self.coefficients[own] = np.linalg.solve(self.to_prior_scores, -self.prior_shift)[own]
            for _ in range(MOST_ITERATIONS // 2):
                self._step_constants(0.0)
        for _ in range(iterations):
            moved = self._step_mu()
            if self.model.constants:
                jitter = self._jitter(signs)
                moved += self._step_constants(jitter)
                moved += sum(self._step_further(name, jitter) for name in self.roots if name != MU)
            moved += self._step_baseline()
            if moved + self._step_covariances() < SETTLED:
                break
        self._step_mu()

    @property
    def root(self) -> Array:
        return linalg.block_diag(*self.roots.values())

    def values(self) -> Values:
        return self.problem.values(self.coefficients, self.log_constants, self.effects)

    def prior_scores(self) -> Array:
        """Each prior's subject, in its scales from its centre."""
        return self.to_prior_scores @ self.coefficients + self.prior_shift

    def log_mass(self) -> float:
        """Of this mode, roughly and up to a constant: its height times its volume."""
        mass = self._height() + np.linalg.slogdet(self.roots[MU])[1] + self.log_constants.sum()
        pairs = zip(self.model.constants, self.log_constants, strict=True)
        positive = [term.parameter.link.inverse(value) for term, value in pairs]
        for term, covariance in enumerate(self.covariances):
            positive += list(np.sqrt(np.diag(covariance)))
            mass += (
                np.linalg.slogdet(self.conditionals.variances[term])[1] - np.linalg.slogdet(covariance)[1]
            ).sum() / 2
        mass += sum(p.distribution.log_density(x) for p, x in zip(self.problem.positive_priors, positive, strict=True))
        return float(np.nan_to_num(mass, nan=-np.inf))

    def _height(self) -> float:
        """The log posterior, but for the priors of the positive parameters."""
        z, df = self.prior_scores(), self.prior_df
        prior = -np.where(df > 0, (df + 1) * np.log1p(z**2 / np.where(df > 0, df, 1)), z**2).sum() / 2
        penalty = self.effects @ (self.shrinkage @ self.effects) / 2 if self.covariances else 0
        return float(self.problem.log_likelihood(self.values()) + prior - penalty)

    def _with_priors(self, own: slice, gradient: Array, information: Array) -> tuple[Array, Array]:
        # A Student-t prior acts as the normal that has its gradient here.
        z, to_z = self.prior_scores(), self.to_prior_scores[:, own]
        weights = np.where(self.prior_df > 0, (self.prior_df + 1) / (self.prior_df + z**2), 1)
        return gradient - to_z.T @ (weights * z), information + to_z.T * weights @ to_z

    def _step_baseline(self) -> float:
        """No log hazard moves by more than 1."""
        if not (exposure := self.problem.exposure):
            return 0.0
        term = exposure.term
        own = self.problem.coefficient_spans[term.name]
        gradient, precision = self._with_priors(own, *exposure.parabola(self.values()))
        self.roots[term.name] = root = inverse_root(precision)
        step = root @ (root.T @ gradient)
        farthest = np.abs(exposure.profiles @ step.reshape(-1, term.basis.shape[1]) @ term.basis.T).max()
        self.coefficients[own] += step / max(1, farthest)
        return float(np.sqrt(abs(gradient @ step)))

    def _step_mu(self) -> float:
        """Returns the step's length in posterior sds, as the other steps do."""
        problem, own, parabola = self.problem, self.problem.blocks[MU], Parabola.of(self.problem, self.values())
        gradient, precision = self._with_priors(own, parabola.gradient, parabola.information)
        effect_step, decrement = self.effects, 0.0
        if self.covariances:
            # Solving for the effects first leaves a small dense system: the Schur complement.
            hessian, cross = parabola.effect_information, parabola.cross
            self.shrinkage: sparse.csr_array = prior_precision(self.covariances, problem.effect_spans)
            solver = splu((hessian + self.shrinkage).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
            effect_gradient = parabola.effect_gradient - self.shrinkage @ self.effects
            self.effects_per_coefficient, effect_step = solver.solve(cross), solver.solve(effect_gradient)
            gradient, precision = gradient - cross.T @ effect_step, precision - cross.T @ self.effects_per_coefficient
            self.conditionals = Conditionals.of(hessian, self.covariances, problem.effect_spans)
            decrement = effect_gradient @ effect_step / len(effect_step)
        self.roots[MU] = root = inverse_root(precision)
        step = root @ (root.T @ gradient)
        effect_step = effect_step - self.effects_per_coefficient @ step
        before = self._height()
        coefficients, effects = self.coefficients[own].copy(), self.effects
        for length in [*0.5 ** np.arange(30), 0]:  # A full step can overshoot.
            self.coefficients[own], self.effects = coefficients + length * step, effects + length * effect_step
            if self._height() >= before:
                break
        return float(length * np.sqrt(abs(gradient @ step + decrement)))

    def _jitter(self, signs: Array) -> Array:
        """One typical deviation of eta from its mode. Without it, sigma would be fitted to overfitted residuals."""
        coefficient_signs, effect_signs = np.split(signs, [len(self.roots[MU])])
        coefficients = self.roots[MU] @ coefficient_signs
        effects = -self.effects_per_coefficient @ coefficients
        if self.covariances:  # The finest term absorbs most of what the others could add.
            finest = self.problem.effect_spans[-1]
            sds = np.sqrt(np.abs(np.einsum("gii->ig", self.conditionals.variances[-1])))
            effects[finest] += sds.ravel() * effect_signs[finest]
        problem = self.problem
        return problem.designs[MU] @ coefficients[problem.predictor_spans[MU]] + problem.effect_matrices[MU] @ effects

    def _step_constants(self, jitter: Any) -> float:
        moved, gaps, at = 0.0, np.array([-0.01, 0, 0.01]), self.values().moved(MU, jitter)
        for place, term in enumerate(self.model.constants):
            # The log posterior at three points on the link's scale, whose Jacobian is the last term.
            points = self.log_constants[place] + gaps
            heights = term.priors[0].distribution.log_density(term.parameter.link.inverse(points)) + points
            heights += [self.problem.log_likelihood(at.moved(term.name, gap)) for gap in gaps]
            curvature = max(0.5, np.nan_to_num((2 * heights[1] - heights[0] - heights[2]) / gaps[2] ** 2))
            step = np.clip(np.nan_to_num((heights[2] - heights[0]) / (2 * gaps[2]) / curvature), -1, 1)
            self.log_constants[place] += step
            self.constant_scales[place], at = curvature**-0.5, at.moved(term.name, step)
            moved += abs(step) * curvature**0.5
        return moved

    def _step_further(self, name: str, jitter: Array) -> float:
        """The coefficients of a parameter other than mu. No row's linear predictor moves by more than 1."""
        design, own = self.problem.designs[name], self.problem.coefficient_spans[name]
        slope, information = self.model.family.derivatives(self.problem.rows.y, self.values().moved(MU, jitter), name)
        weighted = design * (information * np.ones(len(slope)))[:, None]
        gradient, precision = self._with_priors(own, design.T @ slope, design.T @ weighted)
        self.roots[name] = root = inverse_root(precision)
        step = root @ (root.T @ gradient)
        self.coefficients[own] += step / max(1, np.abs(design @ step).max())
        return float(np.sqrt(abs(gradient @ step)))

    def _step_covariances(self) -> float:
        """Each becomes its effects' expected cross-product, kept off the boundary and inside its priors."""
        moved = 0.0
        for term, (group, span) in enumerate(zip(self.model.pooled, self.problem.effect_spans, strict=True)):
            effects, count = self.effects[span].reshape(group.size, -1), group.count
            covariance = (effects @ effects.T + self.conditionals.variances[term].sum(axis=0)) / count
            sds = np.sqrt(np.diag(covariance))
            correlation = covariance / np.outer(sds, sds) * (count / (count + 2) if group.lkj_eta else 0)
            np.fill_diagonal(correlation, 1)
            sds = np.clip(sds, *np.array([prior.distribution.quantile([1e-6, 0.9999]) for prior in group.sd_priors]).T)
            moved += np.abs(np.log(sds**2 / np.diag(self.covariances[term]))).max() * np.sqrt(count) / 2
            self.covariances[term] = correlation * np.outer(sds, sds)
        return moved
