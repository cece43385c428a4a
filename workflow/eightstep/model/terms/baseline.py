"""How the log hazard changes with time: one penalised spline for all, and further ones for strata() and tve().

Each is a natural cubic spline in log time, taken at the middle of each step. It is written as a slope, which alone
gives a Weibull hazard, and bends whose independent priors are the penalty. All average 0 over the events, so the fixed
terms hold the average log hazard and log hazard ratios.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.interpolate import CubicSpline

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.model.bases import curvatures
from eightstep.model.design import Design
from eightstep.model.distributions import REAL, Distribution
from eightstep.model.family import BASELINE
from eightstep.model.formula import Formula, Terms
from eightstep.model.priors import WIDTH, Prior, PriorChooser, chosen_prior
from eightstep.model.rows import Draws, Rows
from eightstep.model.step_hazard import StepHazard, step_of
from eightstep.model.terms.term import PriorDraw, Term

LABEL = "baseline(t)"
"""Unlike any predictor's name."""
STEPS_BY_EVENTS, STEPS_BY_TIME = 28, 12
MOST_COEFFICIENTS = 10
"""Of one curve."""
MOST_CURVES = 60
PRIOR_SDS = {"baseline": (WIDTH, 1.5), "strata": (1.0, 1.0), "tve": (1.0, 0.5)}
"""Of a curve's slope, and of its departure from that line. A stiffer baseline gives too narrow intervals of risks."""


@dataclass(frozen=True)
class Modifier:
    """A predictor by which the curve differs, as columns that no unit or order of levels changes."""

    label: str
    design: Design
    means: Array
    contrasts: Array

    @classmethod
    def learn(cls, label: str, written: Terms, frame: pd.DataFrame, people: Array) -> Modifier:
        design = Design.learn(written, frame, people)
        if not design.levels and len(design.names) > 1:
            raise UserError(f"{label}: a spline cannot vary with time. Write tve(x) beside it.")
        if len(design.names) > MOST_CURVES:
            raise UserError(
                f"{written.terms[0][0]} has {len(design.names):,} levels, and the limit is {MOST_CURVES}, "
                "as each gets its own curve. For many small groups, write (1 | group)."
            )
        matrix = design.matrix(frame)
        means = np.average(matrix, axis=0, weights=people)
        if design.levels:
            return cls(label, design, means, linalg.helmert(len(means)).T)
        return cls(label, design, means, np.average((matrix - means) ** 2, axis=0, weights=people)[None] ** -0.5)

    def matrix(self, frame: pd.DataFrame) -> Array:
        return (self.design.matrix(frame) - self.means) @ self.contrasts


@dataclass(frozen=True)
class Baseline(Term):
    """Its design has a column for each curve. Its draws are the curves' coefficients, curve after curve."""

    edges: Array
    basis: Array
    """Steps × one curve's coefficients."""
    modifiers: tuple[Modifier, ...]
    varying_columns: list[str]

    @classmethod
    def learn(cls, formula: Formula, frame: pd.DataFrame, rows: Rows, people: Array, chooser: PriorChooser) -> Baseline:
        first, events = rows.known["entry"].min(), rows.y[rows.has_event]
        edges = _edges(first, events, rows.y.max())
        basis = _basis(np.log((np.maximum(edges[:-1], first) + edges[1:]) / 2), step_of(edges, events))
        factors = {f"tve({node})": node for node in formula.time_varying}
        factors |= {f"{LABEL}:{formula.strata}": formula.strata} if formula.strata else {}
        modifiers = tuple(Modifier.learn(own, Terms(False, ((node,),)), frame, people) for own, node in factors.items())
        priors = _priors(LABEL, BASELINE.name, 1, basis.shape[1], chooser)
        for own in modifiers:
            kind = "strata" if own.label.startswith(LABEL) else "tve"
            priors += _priors(own.label, kind, own.contrasts.shape[1], basis.shape[1], chooser)
        columns = list(dict.fromkeys(name for node in factors.values() for name in node.columns))
        return cls(BASELINE.name, BASELINE, priors, edges, basis, modifiers, columns)

    @property
    def columns(self) -> list[str]:
        return self.varying_columns

    def matrix(self, frame: pd.DataFrame) -> Array:
        return np.column_stack([np.ones(len(frame)), *(own.matrix(frame) for own in self.modifiers)])

    def profiles(self, rows: Rows) -> tuple[Array, Array]:
        """The distinct rows of its design, and which each row has."""
        design = rows.designs[self.name]
        profile = pd.factorize(design @ np.random.default_rng(0).uniform(size=design.shape[1:]))[0]
        distinct = np.empty((profile.max() + 1, design.shape[1]))
        distinct[profile] = design
        return distinct, profile

    def hazard(self, rows: Rows, coefficients: Array) -> StepHazard:
        distinct, profile = self.profiles(rows)
        curves = self.basis @ coefficients.reshape(distinct.shape[1], self.basis.shape[1], -1)
        log_rates = np.tensordot(distinct, curves, 1)
        return StepHazard.of(self.edges, log_rates if coefficients.ndim > 1 else log_rates[..., 0], profile)

    def value(self, rows: Rows, draws: Draws) -> StepHazard:
        return self.hazard(rows, draws[self.name])

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        """Rows × steps × draws."""
        hazard = self.value(rows, draws)
        return hazard.log_rates[hazard.profile]

    def reported(self, draws: Draws) -> dict[str, Array]:
        return {prior.parameter: row for prior, row in zip(self.priors, draws[self.name], strict=True)}

    def prior_subjects(self, draws: Draws) -> list[Array]:
        return list(draws[self.name])

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return {self.name: np.array([draw(prior) for prior in self.priors])}


def _priors(label: str, kind: str, curves: int, size: int, chooser: PriorChooser) -> list[Prior]:
    """A prior that is written for the label alone is that of its bends, and so sets the penalty."""
    priors = []
    for place in range(curves * size):
        name, is_bend = f"{label}[{place + 1}]", place % size > 0
        default = Distribution("normal", (0, PRIOR_SDS[kind][is_bend]))
        given = chooser.given(None, {name: name} | ({label: label} if is_bend else {}), REAL)
        applies = "a bend of the curve" if is_bend else "the curve's slope, per sd of log time"
        priors.append(chosen_prior("smooth", name, given, default, applies))
    return priors


def _edges(first: float, events: Array, end: float) -> Array:
    """Closest where the events are, and at both ends of them. Times on a coarse grid get a step each."""
    inner = np.unique(events)
    if len(inner) > STEPS_BY_EVENTS:
        shares = (1 - np.cos(np.linspace(0, np.pi, STEPS_BY_EVENTS + 1)[1:-1])) / 2
        even = np.linspace(first, end, STEPS_BY_TIME + 1)[1:-1] * (1 + 1e-9)  # Clear of rounding, beside a tie.
        inner = np.append(np.quantile(events, shares, method="inverted_cdf"), even)
    return np.unique([0, *inner, end])


def _basis(log_times: Array, event_steps: Array) -> Array:
    """The slope, then the bends from the smoothest to the roughest. Together those have a prior variance of 1."""
    weights = np.bincount(event_steps, minlength=len(log_times)) / len(event_steps)
    centred = log_times - weights @ log_times
    slope = centred / max(np.sqrt(weights @ centred**2), centred.std() / 4, 1e-12)
    size = min(MOST_COEFFICIENTS, int(np.count_nonzero(weights)) // 2, 1 + len(event_steps) // 8)
    inner = np.quantile(slope[event_steps], np.linspace(0, 1, size + 1)[1:-1], method="inverted_cdf")
    knots = np.unique([slope[0], *inner, slope[-1]])
    if len(knots) < 3:
        return slope[:, None]
    spline, gaps = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), np.diff(knots)
    # Curvature is measured in gaps between knots, so that the curve is as free wherever as many events lie.
    curvature = curvatures(spline, gaps**2)
    roughness, directions = np.linalg.eigh(curvature.T @ curvature)
    bends = spline(slope) @ (directions[:, 2:] / np.sqrt(roughness[2:]))
    line, root = np.column_stack([np.ones(len(slope)), slope]), np.sqrt(weights)[:, None]
    bends -= line @ np.linalg.lstsq(line * root, bends * root)[0]
    bends *= np.where(bends[0] < 0, -1, 1) / np.sqrt(weights @ (bends**2).sum(axis=1))
    return np.column_stack([slope, bends])
