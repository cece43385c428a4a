"""The thresholds of an ordinal outcome. The middle one is the intercept's negative, and the others lie gaps from it.

A gap is a typical one, which the outcome's own shares give, times the exponentials of two coefficients: one that all
gaps share, and its own. Without the first, hundreds of weak priors would add up to a strong one on the scale of the
thresholds, which grows with what the predictors explain.
"""

from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.distributions import REAL, Distribution
from eightstep.model.families.ordinal import CUTS, Ordinal, middle_cut
from eightstep.model.links import bounded_exp
from eightstep.model.priors import WIDTH, PriorChooser, chosen_prior
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.term import PriorDraw, Term

PARTS = "parts of the thresholds"
MOST_STRETCHES = 6
BESIDE_EMPTY_END = 0.4


def stretches_of(counts: Array, most: int) -> Array:
    """Which stretch each gap is in: its own if there are few, and else one of runs that hold about as many rows."""
    inner = counts[1:-1] + 1e-3
    if len(inner) <= most:
        return np.arange(len(inner))
    return np.unique(((np.cumsum(inner) - inner / 2) / inner.sum() * most).astype(int), return_inverse=True)[1]


@dataclass(frozen=True)
class Thresholds(Term):
    typical: Array
    middle: int
    stretch: Array
    """Of each gap. Without unequal odds there is one."""
    fixed_name: str
    to_intercept: Array

    @classmethod
    def learn(cls, family: Ordinal, rows: Rows, fixed: Fixed, is_unequal: bool, chooser: PriorChooser) -> Thresholds:
        counts = family.counts(rows.y)
        some = np.where(counts > 0, counts, 0.1 / max(1, int(np.sum(counts == 0))))
        typical = np.diff(family.link.forward(np.cumsum(some)[:-1] / some.sum()))
        sds = {"gaps": 1.5} | {f"gap[{place}]": WIDTH for place in range(1, len(typical) + 1)}
        # Beside an empty end a gap is bounded on one side only, and a wide prior would put a cliff in the posterior.
        first, last = np.flatnonzero(counts)[[0, -1]]
        sds |= {f"gap[{place}]": BESIDE_EMPTY_END for place in (first, last) if 0 < place <= len(typical)}
        priors = []
        for name, sd in sds.items():
            applies = "the log of a factor on all gaps between thresholds"
            if name != "gaps":
                applies = "the log of a gap between thresholds, over what the outcome's own shares give"
            default = Distribution("normal", (0, sd))
            priors.append(chosen_prior("gap", name, chooser.given(None, {name: name}, REAL), default, applies))
        stretch, to_intercept = stretches_of(counts, MOST_STRETCHES if is_unequal else 1), fixed.centring.to_reported[0]
        return cls(CUTS.name, CUTS, priors, typical, middle_cut(counts), stretch, fixed.name, to_intercept)

    @property
    def reach(self) -> Array:
        """Stretches × thresholds × gaps: 1 or -1 for the stretch's gaps between a threshold and the middle one."""
        cut, gap = np.indices((len(self.typical) + 1, len(self.typical)))
        signs = 1.0 * (gap < cut) - (gap < self.middle)
        return signs * (self.stretch == np.arange(self.stretch.max() + 1)[:, None, None])

    def gaps(self, coefficients: Array) -> Array:
        return (self.typical * bounded_exp(coefficients[0] + coefficients[1:]).T).T

    def parts(self, coefficients: Array) -> Array:
        return self.reach @ self.gaps(coefficients)

    def with_derived(self, coefficients: Array) -> dict[str, Array]:
        return {self.name: coefficients, PARTS: self.parts(coefficients)}

    def value(self, rows: Rows, draws: Draws) -> Array:
        return draws[PARTS]

    def contribution(self, rows: Rows, draws: Draws) -> Array:
        """Thresholds × draws, at average predictors."""
        return draws[PARTS].sum(axis=0)

    @property
    def names(self) -> list[str]:
        return [f"{CUTS.name}[{place + 1}]" for place in range(len(self.typical) + 1)]

    def reported(self, draws: Draws) -> dict[str, Array]:
        cuts = draws[PARTS].sum(axis=0) - self.to_intercept @ draws[self.fixed_name]
        return dict(zip(self.names, cuts, strict=True))

    def prior_subjects(self, draws: Draws) -> list[Array]:
        return list(draws[self.name])

    def draw_prior(self, draw: PriorDraw, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return self.with_derived(np.array([draw(prior) for prior in self.priors]))
