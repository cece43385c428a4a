"""Whether events come when the model expects them: overall, and for each predictor.

Follow-up is cut into periods with equal numbers of events. A row's events in a period, less its cumulative hazard
there, have mean 0 and that hazard as their variance, however the row is censored or late to enter. So both checks are
score tests of a Poisson regression on these cells.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import other_time_family, with_time_varying
from eightstep.checks.evidence import Panel
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.levels import categories_of, codes_of
from eightstep.checks.significance import Test, flagged
from eightstep.data.syntax import quoted
from eightstep.model.bases import BASES
from eightstep.model.censored_family import Censored
from eightstep.model.family import SIGMA, Values
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.runtime.blocks import in_blocks
from eightstep.wording import joined, significant

MOST_PERIODS = 10
MOST_ROWS = 50_000
FEWEST_EVENTS = 15
TREND_RATE = 0.025
"""Times get none of the checks of a residual's distribution, and this one takes their share of false alarms."""
SMALLEST_MISS = 0.1
"""In the log hazard, as a root mean square over the events."""


@dataclass(frozen=True)
class Cells:
    """Rows × periods."""

    observed: Array
    expected: Array
    middles: Array
    """Each period's median time of events."""
    free: Array
    """Rows × periods × directions: how the log hazard follows each coefficient that the fit was free to move."""

    @classmethod
    def of(cls, model: Model, rows: Rows, draws: Draws) -> Cells:
        events = rows.y[rows.has_event]
        shares = np.linspace(0, 1, int(np.clip(len(events) // 8, 3, MOST_PERIODS)) + 1)[1:-1]
        cuts = np.unique(np.quantile(events, shares, method="inverted_cdf"))
        edges = np.array([0, *cuts[cuts < events.max()], np.inf])
        period = np.searchsorted(edges[1:], rows.y)
        observed = rows.has_event[:, None] & (period[:, None] == np.arange(len(edges) - 1))

        family, fewer = model.family, draws.thinned(int(np.clip(1_000_000 // len(rows), 50, 500)))
        assert isinstance(family, Censored)

        def hazards(part: slice) -> Array:
            times = np.clip(edges, rows.known["entry"][part, None], rows.y[part, None])
            at = model.values(rows[part], fewer)
            return -np.diff([family.log_sf_at(own[:, None], at).mean(axis=1) for own in times.T], axis=0).T

        expected = np.vstack(in_blocks(hazards, len(rows), len(fewer))).clip(0)
        middles = np.array([np.median(rows.y[own]) for own in observed.T])
        return cls(observed.astype(float), expected, middles, _free_directions(model, rows, draws, middles))

    def with_free_baseline(self) -> Cells:
        count = len(self.middles)
        by_period = np.broadcast_to(np.eye(count), (*self.observed.shape, count))
        scaled = self.expected * self.observed.sum(axis=0) / self.expected.sum(axis=0)
        return replace(self, expected=scaled, free=np.concatenate([self.free, by_period], axis=2))

    def tests[K](self, directions: dict[K, tuple[Array, Array]]) -> dict[K, Test]:
        """Each is the product of some columns over the rows and some over the periods. Its size is a mean square."""
        used = self.expected > 0
        (row, period), root = used.nonzero(), np.sqrt(self.expected[used])[:, None]
        axes, sizes, _ = np.linalg.svd(self.free[used] * root, full_matrices=False)
        free, found = axes[:, sizes > 1e-7 * sizes[0]], {}
        residuals = (self.observed[used] - self.expected[used]) / root[:, 0]
        for key, (by_row, by_period) in directions.items():
            columns = (by_row[row, :, None] * by_period[period, None, :]).reshape(len(row), -1) * root
            axes, sizes, _ = np.linalg.svd(columns - free @ (free.T @ columns), full_matrices=False)
            axes = axes[:, sizes > 1e-3 * np.linalg.norm(columns)]
            score = axes.T @ residuals
            # The model's variance, raised halfway to the observed one where that is larger: a few events where next
            # to none are expected must not decide.
            scatter = axes.T @ (axes * (self.observed[used] / root[:, 0] ** 2)[:, None])
            variances, turn = np.linalg.eigh(scatter)
            statistic = float(np.sum((turn.T @ score) ** 2 / np.maximum(1, (1 + variances) / 2)))
            found[key] = float(chdtrc(len(score), statistic)) if len(score) else 1.0, statistic / self.observed.sum()
        return found

    def trends(self, degree: int) -> Array:
        """Polynomials in the periods' order."""
        places = np.linspace(-1, 1, len(self.middles))
        return np.polynomial.legendre.legvander(places, min(degree, len(places) - 1))[:, 1:]

    def panel(self, along: str, quantity: str, x: Array, title: str) -> Panel:
        """By period, the slope of the log hazard along x that the model misses."""
        information = (self.expected * x**2).sum(axis=0).clip(1e-9)
        slopes, reach = ((self.observed - self.expected) * x).sum(axis=0) / information, 2 / np.sqrt(information)
        return Panel(along, quantity, self.middles, slopes, 0.0, -reach, reach, title)


def _free_directions(model: Model, rows: Rows, draws: Draws, times: Array) -> Array:
    """At fixed times. Taken over each row's own time at risk, they would know when its event came."""
    family, centre = model.family, model.values(rows, model.centre(draws))
    designs = {term.parameter.name: rows.designs[term.name] for term in model.coefficients}
    if SIGMA in family.parameters:
        designs[SIGMA.name] = np.column_stack([np.ones(len(rows)), designs.get(SIGMA.name, np.empty((len(rows), 0)))])

    def log_hazards(at: Values) -> Array:
        modelled = model.log_scale.forward(times) if model.log_scale else times
        return np.hstack(
            [family.latent.log_density(own, at) - family.latent.log_sf(own, at) for own in map(np.array, modelled)]
        )

    slopes = {name: (log_hazards(centre.moved(name, 1e-3)) - log_hazards(centre)) / 1e-3 for name in designs}
    return np.concatenate([slopes[name][:, :, None] * design[:, None, :] for name, design in designs.items()], axis=2)


def check_hazards(model: Model, frame: pd.DataFrame, rows: Rows, draws: Draws) -> list[Finding]:
    kept = evenly(len(rows), min(MOST_ROWS, 2_000_000 // len(model.coefficients[0].priors) // 2))
    cells = {
        " for the competing event" * bool(own.prefix): Cells.of(own.model, own.rows(rows[kept]), own.draws(draws))
        for own in model.causes
        if own.rows(rows[kept]).has_event.sum() >= FEWEST_EVENTS
    }
    cells = {cause: own for cause, own in cells.items() if len(own.middles) > 1}
    return [_check_baseline(model, cells), *_check_proportionality(model, frame.iloc[kept], cells)] if cells else []


def _check_baseline(model: Model, cells: dict[str, Cells]) -> Finding:
    tests = {cause: own.tests({0: (np.ones((len(own.observed), 1)), own.trends(4))})[0] for cause, own in cells.items()}
    found = flagged(tests, SMALLEST_MISS**2)
    return verdict(
        7,
        "baseline_shape",
        found,
        "Events do not clearly come earlier or later than the model expects.",
        f"The hazard has the wrong shape over time{'' if '' in found else joined(found)}: some periods have more "
        "events than the model expects, and others fewer. Risks by a given time will be off.",
        other_time_family(model),
        panels.plot(
            "baseline_shape",
            "In periods with equal numbers of events: those observed over those expected, less 1.",
            (cells[own].panel(model.outcome, "excess of events", np.ones(1), own.strip()) for own in found),
        ),
    )


def _check_proportionality(model: Model, frame: pd.DataFrame, cells: dict[str, Cells]) -> list[Finding]:
    """As the test of scaled Schoenfeld residuals does, with a free baseline and the events' order as time."""
    categories, varying = categories_of(model, frame), model.baseline.columns if model.baseline else []
    columns = {name: _columns(frame[name], name in categories) for name in model.fixed_columns if name not in varying}
    columns = {name: own for name, own in columns.items() if own.shape[1] < panels.MOST_LEVELS}
    cells = {cause: own.with_free_baseline() for cause, own in cells.items()}
    tests: dict[tuple[str, str], Test] = {}
    for cause, own in cells.items():
        tests |= own.tests({(name, cause): (values, own.trends(1)) for name, values in columns.items()})
    found = flagged(tests, (SMALLEST_MISS / 2) ** 2, TREND_RATE)

    def panel(name: str, cause: str) -> Panel:
        own = cells[cause]
        departures = columns[name].T @ (own.observed - own.expected) @ own.trends(1)[:, 0]
        x = columns[name][:, [np.abs(departures).argmax()]]
        centred = x - (own.expected * x).sum(axis=0) / own.expected.sum(axis=0)
        return own.panel(model.outcome, "missed log hazard ratio", centred, name + cause)

    fault = "so its hazards are not proportional" if model.baseline else "in a way that this family does not allow"
    finding = verdict(
        7,
        "proportional_hazards",
        found,
        f"The hazard ratios of {joined(columns, 6)} show no clear trend over time that the model misses "
        f"(smallest p: {significant(min((p for p, _ in tests.values()), default=1), 2)}).",
        f"The hazard ratio of {joined(name + cause for name, cause in found)} changes with time, {fault}. "
        "A single ratio is then an average over this follow-up, and risks by a given time may be off.",
        with_time_varying(model, (_term_of(model, name, categories) for name, _ in found)),
        panels.plot(
            "proportional_hazards",
            "In periods with equal numbers of events: the log hazard ratio that the model misses, per sd of a number, "
            "or for the level that departs most.",
            (panel(*key) for key in found),
        ),
    )
    return [finding] if tests else []


def _columns(values: pd.Series, is_category: bool) -> Array:
    if is_category or values.nunique() == 2:
        codes = codes_of(values)
        dummies = codes[:, None] == np.arange(min(codes.max(), panels.MOST_LEVELS) + 1)
        return dummies[:, int(codes.max() == 1) :].astype(float)
    x = values.clip(*values.quantile([0.01, 0.99])).to_numpy()
    return (x - x.mean())[:, None] / (x.std() or 1)


def _term_of(model: Model, name: str, categories: dict[str, str]) -> str:
    """The column as the formula has it, such as its log."""
    terms = model.coefficients[0].written.terms
    alone = [term[0] for term in terms if len(term) == 1 and name in term[0].columns and not term[0].is_call(*BASES)]
    return str(alone[0]) if alone else categories.get(name, quoted(name))
