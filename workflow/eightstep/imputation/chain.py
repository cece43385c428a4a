"""A Gibbs sampler over the gaps.

A predictor's value is weighed by how it goes with the other predictors, by the outcome's likelihood, and by that of
each column of impute.using. Those are regressed on the outcome and the predictors, and so may be anything that goes
with either, without changing what the model says.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.imputation.gaps import Completion, Gaps, Variable
from eightstep.imputation.outcome import Outcome, outcome_features
from eightstep.imputation.regressions import Levels, Number, features_of, standardised
from eightstep.model.formula import term_columns
from eightstep.model.model import Model
from eightstep.runtime.progress import each

TRIED_ROWS = 8000
"""About so many rows × candidates are weighed for each number, within the two limits below."""
FEWEST_CANDIDATES, MOST_CANDIDATES = 15, 100
MOST_ROWS_AT_ONCE = 10_000
FORGOTTEN = 0.05
"""Of one imputation, by the next."""


class Chain:
    def __init__(self, model: Model, gaps: Gaps, rng: np.random.Generator, sees_outcome: bool = True) -> None:
        """Without the outcome it does without impute.using too, which may stand in for it."""
        self.model, self.gaps, self.rng = model, gaps, rng
        self.variables = gaps.imputed + [own for own in gaps.variables if own.is_auxiliary and sees_outcome]
        self.codes = {own.name: own.completed(gaps.start) for own in self.variables}
        self.frame = gaps.filled(gaps.start)
        self.tables = {own.name: features_of(own) for own in self.variables}
        self.outcome = Outcome(model, self.frame) if sees_outcome else None
        self.complete = self._complete_features()
        seen = outcome_features(model, self.outcome.rows) if self.outcome else []
        self.of_outcome = _by_row([Variable.of(own, np.arange(len(own)), False) for own in seen], len(self.frame))
        self.averaging = {own.name: _averaging(own.units) for own in self.variables}
        wider = {own.name: _wider_groupings(own, gaps.groupings) for own in self.variables}
        self.steady = {own.name: self._steady_features(own, wider[own.name]) for own in self.variables}
        self.regressions = {
            own.name: (Levels if own.has_levels else Number)(own, self._features(own).shape[1], wider[own.name])
            for own in self.variables
        }
        self.rounds = {own.name: list(self._rounds(own)) for own in self.variables}
        self.terms = {own.name: self.outcome.term_of(own.units) for own in gaps.imputed} if self.outcome else {}
        for own in self.variables * 5:
            self.regressions[own.name].update(self.codes[own.name], self._features(own), rng)

    def _complete_features(self) -> Array:
        """The complete predictors, and all that the formula makes of those alone, as uncorrelated columns."""
        lacking = {own.name for own in self.gaps.imputed}
        known = [own for own in self.gaps.variables if not own.is_auxiliary and own.name not in lacking]
        parts = [_by_row(known, len(self.frame)), *(own.matrix(self.frame) for own in self.model.offsets)]
        for design in (term.design for term in self.model.coefficients):
            free = [own for own in design.terms if not lacking & self.gaps.lineage.sources(*term_columns(own.factors))]
            parts.append(design.matrix(self.frame, free))
        columns = standardised(np.hstack(parts))
        return linalg.orth(columns, 1e-6) * np.sqrt(len(columns)) if columns.size else columns

    def _regressors(self, own: Variable) -> list[Variable]:
        return (
            self.variables[: self._place(own)] if own.is_auxiliary else [v for v in self.gaps.imputed if v is not own]
        )

    def _place(self, own: Variable) -> int:
        return list(self.codes).index(own.name)

    def _features(self, own: Variable) -> Array:
        """By its units. Those of other variables with gaps come first."""
        parts = [self.tables[other.name][self.codes[other.name][other.units]] for other in self._regressors(own)]
        changing = self.averaging[own.name] @ np.hstack([np.empty((len(self.frame), 0)), *parts])
        return np.hstack([changing, self.steady[own.name]])

    def _steady_features(self, own: Variable, groupings: list[Array]) -> Array:
        """With their means in each group, since groups need not go together as their members do."""
        known = self.averaging[own.name] @ np.hstack([self.complete, *[self.of_outcome] * own.is_auxiliary])
        means = [(_averaging(members) @ known)[members] for members in groupings]
        return np.hstack([np.ones((len(known), 1)), known, *means])

    def _rounds(self, own: Variable) -> Iterator[tuple[Array, Array, Array]]:
        """Units that can be redrawn at once, the rows that tell of them, and the unit that each row tells of.

        A patient's visits correlate, so each tells of all the patient's values, and those take turns.
        """
        blocks = own.units
        if self.outcome and self.model.visits and (own.units.max() > self.outcome.rows.persons.max()):
            blocks = self.outcome.rows.persons
        block_of = np.zeros(len(own.codes), int)
        block_of[own.units] = blocks
        missing = pd.Series(block_of[own.missing], own.missing)
        size = max(1, MOST_ROWS_AT_ONCE * (blocks.max() + 1) // len(blocks))
        for _, part in missing.groupby([missing.groupby(missing).cumcount(), np.arange(len(missing)) // size]):
            told = pd.Index(part).get_indexer(pd.Index(blocks))
            yield part.index.to_numpy(), np.flatnonzero(told >= 0), told[told >= 0]

    def sweep(self) -> None:
        if self.outcome:
            self.outcome.update(self.frame, self.rng)
        for own in self.variables:
            self.regressions[own.name].update(self.codes[own.name], self._features(own), self.rng)
        for own in self.variables:
            for turn in self.rounds[own.name]:
                self._redraw(own, *turn)
            # Latent values follow their new values, and effects that were integrated out are drawn again.
            for other in (other for other in self.variables if other.is_auxiliary and own.missing.size):
                if other is own or self._effects_of(own, other) is not None:
                    self.regressions[other.name].update(self.codes[other.name], self._features(other), self.rng)

    def _redraw(self, own: Variable, units: Array, places: Array, told: Array) -> None:
        codes = self.codes[own.name]
        later = [other for other in self.variables[self._place(own) + 1 :] if other.is_auxiliary]
        count = int(np.clip(TRIED_ROWS // len(places), FEWEST_CANDIDATES, MOST_CANDIDATES)) if self.outcome else 1
        options, weights = self.regressions[own.name].candidates(units, codes, self._features(own), count, self.rng)
        if not self.outcome and not own.has_levels:
            weights[0] = -1e6  # Nothing weighs them, so the new draw is taken wherever the model can compute it.
        is_own = own.units[places] == units[told]
        by_row = np.where(is_own, options[:, told], codes[own.units[places]])
        total, group, moves = np.zeros(by_row.shape), self.terms.get(own.name), None
        for other in later:
            total += self._auxiliary_weights(own, other, places, by_row) * is_own
        if not own.is_auxiliary:
            trials, possible = self._trials(own, places, by_row)
            total[~possible] = -1e300
            if self.outcome:
                found, moves = self.outcome.log_likelihoods(places, trials, group)
                total += found
        weights += total @ _averaging(told, sums=True).T
        chosen = np.argmax(weights + self.rng.gumbel(size=weights.shape), axis=0)
        codes[units] = np.where(weights.max(axis=0) > -1e299, options[chosen, np.arange(len(units))], codes[units])
        if not own.is_auxiliary:
            self.frame = self.gaps.lineage.replay(self.frame, {own.name: own.support[codes[own.units]].to_numpy()})
            if self.outcome:
                members = self.outcome.rows.members[group.name][places] if group else places
                self.outcome.accept(self.frame, places, group, None if moves is None else moves[chosen[told], members])

    def _trials(self, own: Variable, places: Array, by_row: Array) -> tuple[pd.DataFrame, Array]:
        """The rows under each candidate, and where the model can compute them. Elsewhere they stay as they are."""
        present = self.frame.iloc[np.tile(places, len(by_row))].reset_index(drop=True)
        trials = self.gaps.lineage.replay(present, {own.name: own.support[by_row.ravel()].to_numpy()})
        possible = self.model.can_compute(trials, self.gaps.lineage.following(own.name, self.model.inputs))
        if not possible.all():
            trials = trials.where(pd.Series(possible), present, axis=0)
        return trials, possible.reshape(by_row.shape)

    def _auxiliary_weights(self, own: Variable, other: Variable, places: Array, by_row: Array) -> Array:
        """Candidates × rows. A unit's rows share its weight, and each moves its features by its share of them."""
        table, regression, units = self.tables[own.name], self.regressions[other.name], other.units[places]
        first = sum(self.tables[earlier.name].shape[1] for earlier in self.variables[: self._place(own)])
        sizes = np.bincount(other.units)[units]
        share = np.minimum(1, np.bincount(own.units)[own.units[places]] / sizes)
        change = (table[by_row] - table[self.codes[own.name][own.units[places]]]) * share[:, None]
        features = self._features(other)
        means = [
            latent.mean(features)[units] + change @ latent.slopes[first : first + table.shape[1]]
            for latent in regression.latents
        ]
        if (place := self._effects_of(own, other)) is not None and isinstance(regression, Number):
            return regression.log_density_of_groups(units, means[0], place, 1 / sizes)
        return regression.log_density(units, self.codes[other.name], means) / (sizes * share)

    def _effects_of(self, own: Variable, other: Variable) -> int | None:
        """Which of the other's groupings has this one's units as its groups."""
        groupings = self.regressions[other.name].latents[0].groupings
        return next((place for place, its in enumerate(groupings) if (its[other.units] == own.units).all()), None)

    @property
    def completion(self) -> Completion:
        return dict(self.gaps.start) | {own.name: self.codes[own.name][own.missing] for own in self.variables}

    def imputations(self, count: int, burn_in: int, gap: int) -> list[Completion]:
        found = []
        for number in each(list(range(count)), "imputation"):
            for _ in range(gap + burn_in * (number == 0)):
                self.sweep()
            found.append(self.completion)
        return found


def _by_row(variables: list[Variable], rows: int) -> Array:
    parts = [features_of(own)[own.codes[own.units]] for own in variables if len(own.support) > 1]
    return np.hstack([np.empty((rows, 0)), *parts])


def _averaging(units: Array, sums: bool = False) -> sparse.csr_array:
    """Units × rows."""
    weights = np.ones(len(units)) if sums else 1 / np.bincount(units)[units]
    return sparse.csr_array((weights, (units, np.arange(len(units)))))


def _wider_groupings(own: Variable, groupings: list[Array]) -> list[Array]:
    """Those that hold several whole units, as each unit's group."""
    found: dict[bytes, Array] = {}
    for members in groupings:
        of_unit = np.zeros(len(own.codes), int)
        of_unit[own.units] = members
        if (of_unit[own.units] == members).all() and members.max() + 1 < len(own.codes):
            found[of_unit.tobytes()] = of_unit
    return list(found.values())


def sweeps_between(gaps: Gaps) -> int:
    """A sweep keeps about as much of the last as the share of information that is missing."""
    share = (max((own.missing_share for own in gaps.imputed), default=0) + gaps.incomplete.mean()) / 2
    return max(3, math.ceil(math.log(FORGOTTEN) / math.log(np.clip(share, 0.01, 0.85))))


def impute(model: Model, gaps: Gaps, count: int, rng: np.random.Generator) -> list[Completion]:
    return Chain(model, gaps, rng).imputations(count, sweeps_between(gaps), sweeps_between(gaps))


def settled(model: Model, gaps: Gaps) -> Gaps:
    """With a start that has forgotten the random one."""
    (start,) = Chain(model, gaps, np.random.default_rng(0)).imputations(
        1, 3 * sweeps_between(gaps), sweeps_between(gaps)
    )
    return replace(gaps, start=start)


def computable(gaps: Gaps, columns: list[str]) -> Gaps:
    """With a start from which every derived column can be made, as log(a - b) cannot from any a."""
    rng, start = np.random.default_rng(1), dict(gaps.start)
    for _ in range(200):
        if not (blank := gaps.filled(start)[columns].isna()).any(axis=None):
            return replace(gaps, start=start)
        for own in gaps.imputed:
            again = np.isin(own.missing, own.units[blank.any(axis=1)])
            start[own.name] = np.where(again, rng.integers(len(own.support), size=len(again)), start[own.name])
    raise UserError(
        f"impute: no observed value makes '{blank.any().idxmax()}' known in {blank.any(axis=1).sum():,} rows. "
        "Leave those out with data.where."
    )
