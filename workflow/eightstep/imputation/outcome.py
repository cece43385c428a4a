"""What the outcome says of a missing value: the model's own likelihood, at a draw of its parameters.

That is what makes imputations compatible with its interactions, curves, groups and censoring (Bartlett and others
2015). The draws come from the Laplace approximation. They only impute, and no result is read from them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.engine.accelerators.group_blocks import as_sparse
from eightstep.engine.accelerators.laplace import Approximation, approximate
from eightstep.engine.problem import Problem
from eightstep.engine.visits import Guess, decorrelated
from eightstep.errors import UserError
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows
from eightstep.model.terms.group import Group


class Outcome:
    def __init__(self, model: Model, frame: pd.DataFrame) -> None:
        self.model, self.rows = model, model.rows(frame)
        self._fitted: dict[str, Approximation] = {}
        self._guess: Guess | None = None

    def update(self, frame: pd.DataFrame, rng: np.random.Generator) -> None:
        self.rows, arrays = self.model.with_predictors(self.rows, frame), {}
        for cause in self.model.causes:
            problem = Problem.of(cause.model, cause.rows(self.rows))
            if visits := self.model.visits:
                self._guess = Guess.of(problem, self._guess)
                problem = decorrelated(problem, self._guess.factor)
                arrays[visits.name] = self._guess.draw(rng)[..., None]
            if not (fitted := approximate(problem, self._fitted.get(cause.prefix))):
                raise UserError("impute: the model has no stable estimate to impute with. Simplify it, or set priors.")
            self._fitted[cause.prefix] = fitted
            arrays |= cause.named(_drawn(fitted, rng))
        self.draws = Draws(arrays)

    def term_of(self, units: Array) -> Group | None:
        """The group term whose groups are these units."""
        for group in self.model.groups if len(self.model.causes) == 1 else ():
            pairs = np.unique(self.rows.members[group.name] * len(units) + units)
            if group.parameter.name == MU and len(pairs) == group.count == units.max() + 1:
                return group
        return None

    def log_likelihoods(self, places: Array, trials: pd.DataFrame, group: Group | None) -> tuple[Array, Array | None]:
        """Candidates × the rows at these places. `trials` has those rows for one candidate after another.

        A group's own value trades off against its effects, and would hardly move if they stood still. So with each
        candidate they move too, by as much as the data would move them. Those moves are returned.
        """
        rows = self.model.with_predictors(self.rows[places].copies(len(trials) // len(places)), trials)
        predictive, moves, total = self.model.predictive(rows, self.draws), None, np.zeros(len(trials))
        if group:
            present = self.model.values(self.rows[places], self.draws).eta[:, 0]
            moves, priors = self._moves(group, places, predictive.at.eta.reshape(-1, len(places)) - present)
            design, members = self.rows.designs[group.name][places], self.rows.members[group.name][places]
            predictive = predictive.moved(np.einsum("ri,cri->cr", design, moves[:, members]).reshape(-1, 1))
            total += (priors[:, members] / np.bincount(members)[members]).ravel()
        with np.errstate(all="ignore"):
            total += predictive.log_density()[:, 0]
        return np.nan_to_num(total, nan=-1e300, neginf=-1e300).reshape(-1, len(places)), moves

    def _moves(self, group: Group, places: Array, changes: Array) -> tuple[Array, Array]:
        """Candidates × groups × columns, and the log priors of the effects after them."""
        fitted, term = self._fitted[""], [own.name for own in self.model.pooled].index(group.name)
        design, members = self.rows.designs[group.name][places], self.rows.members[group.name][places]
        products, pulls = (
            np.zeros((group.count, group.size, group.size)),
            np.zeros((group.count, len(changes), group.size)),
        )
        np.add.at(products, members, design[:, :, None] * design[:, None, :])
        np.add.at(pulls, members, changes.T[:, :, None] * design[:, None, :])
        precision = np.linalg.inv(fitted.covariances[term])
        from_data = np.eye(group.size) - fitted.conditionals.variances[term] @ precision
        moves = -np.einsum("gij,gcj->cgi", from_data @ np.linalg.pinv(products), pulls)
        effects = self.draws[group.name][:, :, 0] + moves
        return moves, -np.einsum("cgi,ij,cgj->cg", effects, precision, effects) / 2

    def accept(self, frame: pd.DataFrame, places: Array, group: Group | None, moves: Array | None) -> None:
        """The frame has changed at these places. `moves` are by row there."""
        changed = self.model.with_predictors(self.rows[places], frame.iloc[places])
        designs = {name: own.copy() for name, own in self.rows.designs.items()}
        for name, own in changed.designs.items():
            designs[name][places] = own
        self.rows = replace(self.rows, designs=designs)
        if group and moves is not None:
            self.draws[group.name][changed.members[group.name], :, 0] += moves


def _drawn(fitted: Approximation, rng: np.random.Generator) -> dict[str, Array]:
    problem, model = fitted.problem, fitted.model
    step = fitted.root @ rng.standard_normal(len(fitted.coefficients))
    arrays = problem.coefficient_draws((problem.origin + fitted.coefficients + step)[:, None])
    for term, value in zip(model.constants, rng.normal(fitted.log_constants, fitted.constant_scales), strict=True):
        arrays[term.name] = term.parameter.link.inverse(np.array([value]))
    noise = np.zeros(problem.effect_count)
    for place, (pooled, span) in enumerate(zip(model.pooled, problem.effect_spans, strict=True)):
        variances = fitted.conditionals.variances[place]
        noise[span] = as_sparse(np.linalg.cholesky(variances)) @ rng.standard_normal(span.stop - span.start)
        noise[span] -= as_sparse(variances) @ (fitted.conditionals.coupling[span] @ noise)
        arrays[pooled.factor_name] = np.linalg.cholesky(fitted.covariances[place])[:, :, None]
    effects = fitted.effects + noise - fitted.effects_per_coefficient @ step[problem.blocks[MU]]
    return arrays | problem.effect_draws(effects[:, None])


def outcome_features(model: Model, rows: Rows) -> list[pd.Series]:
    """What a column of impute.using is regressed on, beside the predictors."""
    y = pd.Series(rows.y / rows.trials)
    known = [
        rows.known[side] > -np.inf if side == "lower" else rows.has_event
        for side in ("lower", "upper")
        if side in rows.known
    ]
    known += [rows.known["competing"]] if "competing" in rows.known else []
    return [
        y if model.response.is_amount or model.thresholds else y.astype("category"),
        *(pd.Series(1.0 * own) for own in known),
    ]
