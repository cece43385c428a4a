"""Whether a predictor moves all the thresholds of an ordinal outcome alike."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from eightstep.arrays import Array
from eightstep.checks import panels
from eightstep.checks.advice import with_terms_in
from eightstep.checks.evidence import Panel
from eightstep.checks.findings import Finding, verdict
from eightstep.checks.significance import Test, flagged
from eightstep.model.families.ordinal import Ladder, Ordinal, stretch_parameter
from eightstep.model.family import Values
from eightstep.model.links import LOGIT
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows, evenly
from eightstep.model.terms.thresholds import MOST_STRETCHES, stretches_of
from eightstep.wording import joined

MOST_ROWS = 20_000
ROWS_PER_STRETCH = 60
SIMULATED_ROWS = 25_000
FALSE_ALARM_RATE = 0.01


def check_unequal_odds(model: Model, rows: Rows, draws: Draws, rng: np.random.Generator) -> list[Finding]:
    """A score test for what `unequal_odds` would add. The scores' covariance is that of outcomes from the model."""
    family, fixed, rows = model.family, model.coefficients[0], rows[evenly(len(rows), MOST_ROWS)]
    assert isinstance(family, Ordinal)
    allowed = [term for own in model.coefficients[1:2] for term in own.written.terms]
    terms = {
        str(coded.factors[0]): coded
        for coded in fixed.design.terms
        if len(coded.factors) == 1 and coded.factors not in allowed
    }
    if not terms:
        return []
    at, design = _in_stretches(model, family, rows, model.centre(draws)), rows.designs[fixed.name]
    present = np.column_stack([np.ones(len(rows)), *(rows.designs[own.name] for own in model.coefficients[1:2])])
    observed = _scores(family, rows.y[:, None], at)
    simulated = np.array(
        [_scores(family, family.simulate(rng, at), at) for _ in range(max(5, SIMULATED_ROWS // len(rows)))]
    )
    moments = np.einsum("ran,rbn->abn", simulated, simulated) / len(simulated)
    tests = {name: _test(observed, moments, design, present, design[:, own.columns]) for name, own in terms.items()}
    unequal, what = flagged(tests, 0.002, FALSE_ALARM_RATE), "odds ratio" if family.link == LOGIT else "effect"
    named = [":".join(map(str, term)) for term in allowed]
    return [
        verdict(
            7,
            "unequal_odds",
            unequal,
            f"The {what} does not clearly differ between thresholds for {joined(terms, 6, 'or')}.",
            f"The {what} of {joined(unequal)} differs between the thresholds. A common one is then only an average, "
            "and the levels' probabilities are off.",
            with_terms_in("unequal_odds", [*named, *unequal]),
            lambda: panels.plot(
                "unequal_odds",
                "At each threshold, how much more often than expected rows lie above it, per sd of the predictor.",
                (_panel(model, family, rows, at, column) for name in unequal for column in terms[name].columns),
            ),
        )
    ]


def _in_stretches(model: Model, family: Ordinal, rows: Rows, centre: Draws) -> Values:
    """With a linear predictor for each stretch of gaps, even if the model has none."""
    at, term = model.values(rows, centre), model.thresholds
    assert term
    if model.coefficients[1:]:
        return at
    stretch = stretches_of(family.counts(rows.y), int(np.clip(len(rows) // ROWS_PER_STRETCH, 2, MOST_STRETCHES)))
    parts = replace(term, stretch=stretch).reach @ np.diff(at[term.name][0], axis=0)
    linear = {stretch_parameter(place).name: np.zeros(at.eta.shape) for place in range(len(parts))}
    return replace(at, linear={**at.linear, **linear}, plain={**at.plain, term.name: parts})


def _scores(family: Ordinal, y: Array, at: Values) -> Array:
    """Linear predictors × rows, with mu's first."""
    here = family.log_density(y, at)
    return np.array([(family.log_density(y, at.moved(name, 1e-5)) - here)[:, 0] / 1e-5 for name in at.linear])


def _test(observed: Array, moments: Array, design: Array, present: Array, tested: Array) -> Test:
    designs = [design, *[np.column_stack([present, tested])] * (len(observed) - 1)]
    is_tested = np.concatenate(
        [np.zeros(design.shape[1], bool), *[np.arange(designs[1].shape[1]) >= present.shape[1]] * len(designs[1:])]
    )
    score = np.concatenate([own @ columns for own, columns in zip(observed, designs, strict=True)])
    information = np.block(
        [
            [first.T @ (second * moments[i, j, :, None]) for j, second in enumerate(designs)]
            for i, first in enumerate(designs)
        ]
    )
    explained = np.linalg.lstsq(information[~is_tested][:, ~is_tested], information[~is_tested][:, is_tested])[0].T
    left = information[is_tested][:, is_tested] - explained @ information[~is_tested][:, is_tested]
    # A direction that a few rows decide is far from normal, and is left out.
    sizes, directions = linalg.eigh(left)
    ample = sizes > 2
    standard = directions[:, ample].T @ (score[is_tested] - explained @ score[~is_tested]) / np.sqrt(sizes[ample])
    statistic = float(standard @ standard)
    return (float(chdtrc(ample.sum(), statistic)), statistic / len(design)) if ample.any() else (1.0, 0.0)


def _panel(model: Model, family: Ordinal, rows: Rows, at: Values, column: int) -> Panel:
    fixed, counts = model.coefficients[0], family.counts(rows.y)
    cuts = np.arange(len(counts) - 1)
    if len(cuts) > 10:
        cuts = np.unique(np.searchsorted(counts.cumsum() / len(rows), np.linspace(0.05, 0.95, 10)).clip(max=cuts[-1]))
    x, ladder = rows.designs[fixed.name][:, column], Ladder(at)
    below = np.array([family.link.inverse(ladder[int(cut)])[:, 0] for cut in cuts])
    gaps, errors = (below - (family.codes(rows.y) <= cuts[:, None])) @ x, np.sqrt(below * (1 - below) @ x**2)
    labels = [model.levels[cut] for cut in cuts]
    panel = panels.by_level(
        "above the level", "percentage points", labels, 100 * gaps / len(x), 100 * errors / len(x), 0.0
    )
    return replace(panel, title=fixed.design.names[column])
