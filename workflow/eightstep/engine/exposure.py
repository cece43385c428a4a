"""The rows' time at risk in each step of a baseline hazard, as a sparse matrix.

A cell is one step of one profile. With `rate` for each cell, and `through` for its profile's cumulative hazard at the
step's end, the hazard up to a time t is through - rate * (end - t). So each row's hazard from entry to exit is a sum
of at most four terms, however many steps it spans.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from eightstep.arrays import Array
from eightstep.model.family import MU, Values
from eightstep.model.rows import Rows
from eightstep.model.step_hazard import step_of
from eightstep.model.terms.baseline import Baseline


@dataclass(frozen=True)
class Exposure:
    term: Baseline
    profiles: Array
    matrix: sparse.csr_array
    """From `through` and then `rate`, in every cell, to the rows."""
    at_events: Array
    """What each coefficient adds to the sum of the events' log hazards."""

    @classmethod
    def of(cls, term: Baseline, rows: Rows) -> Exposure:
        (profiles, profile), edges, steps = term.profiles(rows), term.edges, len(term.basis)
        cells, count = len(profiles) * steps, len(rows)

        def up_to(times: Array) -> sparse.csr_array:
            step, used = step_of(edges, times), np.tile(times > 0, 2)
            cell, values = profile * steps + step, np.append(np.ones(count), times - edges[step + 1])
            places = np.tile(np.arange(count), 2)[used], np.append(cell, cell + cells)[used]
            return sparse.csr_array((values[used], places), (count, 2 * cells))

        event = rows.has_event
        at_events = rows.designs[term.name][event].T @ term.basis[step_of(edges, rows.y[event])]
        return cls(term, profiles, up_to(rows.y) - up_to(rows.known["entry"]), at_events.ravel())

    def parabola(self, at: Values) -> tuple[Array, Array]:
        """The log-likelihood's gradient and information in the curves' coefficients: those of a Poisson regression."""
        basis, profiles = self.term.basis, self.profiles
        through, within = (self.matrix.T @ at[MU]).reshape(2, len(profiles), -1)
        at_risk = within + np.diff(self.term.edges) * np.cumsum(through[:, ::-1], axis=1)[:, ::-1]
        expected = np.maximum(at_risk, 0) * at[self.term.name].rates
        information = np.einsum("ps,pa,pb,si,sj->aibj", expected, profiles, profiles, basis, basis, optimize=True)
        return self.at_events - (profiles.T @ expected @ basis).ravel(), information.reshape(len(self.at_events), -1)
