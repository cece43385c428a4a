"""Leave-one-out predictions of every row, with exact refits where importance sampling is unreliable."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from eightstep.arrays import INTERVAL, Array
from eightstep.config import Sampler
from eightstep.engine.fitting import Fit
from eightstep.model.family import MU
from eightstep.model.model import Model
from eightstep.model.predictive import Predictive
from eightstep.model.rows import Draws, Rows, evenly, members_of
from eightstep.runtime.blocks import in_blocks
from eightstep.runtime.progress import each
from eightstep.validation.blind import MOST_DRAWS, Blind, honest
from eightstep.validation.holdout import HeldOut, hold_out
from eightstep.validation.lone_rows import Mixture, integrated, without_lone_groups
from eightstep.validation.psis import k_limit, smooth

MOST_REFITS = 10
STEADY_K = 0.5
"""Over this, the weights have no variance."""
NODES = 30
"""About so many values stand behind each one of a row whose group is integrated out."""

_BY_PERSON = "elpd", "lppd", "p_waic", "pareto_k"

type Predict = Callable[[Array, Draws], Predictive | Mixture]


@dataclass(frozen=True)
class Scores:
    """The first four are by person, and the others by row. The PIT's bounds differ for a count or a censored row."""

    elpd: Array
    lppd: Array
    p_waic: Array
    pareto_k: Array
    pit_low: Array
    pit_high: Array
    mean: Array
    k_limit: float
    refitted: int = 0
    first_rows: Array | None = None
    """Of each person, where some have several."""
    own_pit: Array | None = None
    """Both bounds, from only what is known of the row itself, where the PIT draws on more."""
    filled_mean: Array | None = None
    """Like the PIT, it is of one completed table. That suits the checks, and would flatter a score."""

    @property
    def for_checks(self) -> Scores:
        return self if self.filled_mean is None else replace(self, mean=self.filled_mean)

    @property
    def high_k(self) -> Array:
        return np.flatnonzero(self.pareto_k > self.k_limit)

    @property
    def coverage(self) -> float:
        """Of the 95% intervals, ends included. Those of counts are whole numbers, and so hold more than they claim."""
        low, high = (self.pit_low, self.pit_high) if self.own_pit is None else self.own_pit
        return float(np.mean((high >= INTERVAL[0]) & (low <= INTERVAL[1])))

    @property
    def unreliable(self) -> int:
        return len(self.high_k) - self.refitted


def leave_one_out(model: Model, rows: Rows, fit: Fit, threads: int = 1) -> Scores:
    draws, apart = fit.draws, without_lone_groups(rows)
    if model.visits:
        return _of_patients(model, rows, draws, threads)

    def as_fitted(chosen: Array, draws: Draws) -> Predictive:
        return model.predictive(rows[chosen], draws)

    def as_new(chosen: Array, draws: Draws) -> Mixture:
        return integrated(model, rows[chosen], apart[chosen], draws)

    # A row that barely moves the posterior gets its PIT and mean from fewer draws. The elpd always uses all.
    fewer = draws if model.family.is_simulated else draws.thinned(max(200, 1_000_000 // len(rows)))
    scores = _scores(as_fitted, np.arange(len(rows)), draws, fewer, threads, len(draws) * model.predictor_count)
    if "person" in rows.known:
        scores |= _by_person(model, rows, draws, threads)
        return Scores(**(scores | {"first_rows": rows.firsts()}), k_limit=k_limit(len(draws)), refitted=0)
    can_integrate = len(model.causes) == 1 and all(group.parameter.name == MU for group in model.groups)
    is_lone = can_integrate and np.any([members < 0 for members in apart.members.values()], axis=0)
    if len(again := np.flatnonzero(is_lone & (scores["pareto_k"] > STEADY_K))):
        better = _scores(as_new, again, draws, fewer.thinned(500), threads, NODES * len(draws))
        for name in scores.keys() - {"lppd", "p_waic"}:  # WAIC is of the model as it was fitted.
            scores[name][again] = better[name]
    return Scores(**scores, k_limit=k_limit(len(draws)), refitted=0)


def without_flattery(scores: Scores, model: Model, rows: Rows, fit: Fit, blind: Blind, threads: int = 1) -> Scores:
    """With everyone who has a gap scored again, over values that were imputed without the outcome."""
    draws, people = fit.draws.thinned(MOST_DRAWS), members_of(rows.persons)
    chosen = np.unique(rows.persons[blind.places])
    found = _of_people(model, rows, draws, [people[own] for own in chosen], threads, blind)
    changed = {name: getattr(scores, name).copy() for name in (*_BY_PERSON, "mean")}
    for name in _BY_PERSON:
        changed[name][chosen] = found[name]
    own_pit = np.array([scores.pit_low, scores.pit_high] if scores.own_pit is None else scores.own_pit)
    places = np.concatenate([people[own] for own in chosen])
    changed["mean"][places], own_pit[:, places] = found["mean"], found["own_pit"]
    return replace(scores, **changed, own_pit=own_pit, filled_mean=scores.mean)


def person_log_densities(
    model: Model, rows: Rows, draws: Draws, people: list[Array], blind: Blind | None = None
) -> Array:
    own = rows[np.concatenate(people)]
    densities = honest(model, own, draws, blind, own.known.get("person")).log_density()
    return np.add.reduceat(densities, np.cumsum([0, *map(len, people[:-1])]))


def _by_person(model: Model, rows: Rows, draws: Draws, threads: int) -> dict[str, Array]:
    people, names = members_of(rows.persons), _BY_PERSON

    def score(part: slice) -> Array:
        terms = smooth(person_log_densities(model, rows, draws, people[part]))
        return np.array([getattr(terms, name) for name in names])

    width = len(draws) * len(rows) // len(people)
    return dict(zip(names, np.hstack(in_blocks(score, len(people), width, threads)), strict=True))


def _of_people(
    model: Model, rows: Rows, draws: Draws, people: list[Array], threads: int, blind: Blind | None = None
) -> dict[str, Array]:
    """What goes by row is person after person. A visit's `pit` is given the patient's earlier ones, which keeps it
    uniform under dropout."""
    versions = blind.versions if blind else 1
    fewer = evenly(len(draws), max(100 if blind else 200, 1_000_000 // len(rows) // versions))

    def score(part: slice) -> tuple[Array, Array]:
        own = rows[np.concatenate(people[part])]
        densities = person_log_densities(model, rows, draws, people[part], blind)
        terms, predictive = smooth(densities.copy()), honest(model, own, draws.take(fewer), blind)
        weights = softmax(np.minimum(-densities[:, fewer], terms.log_weight_cap[:, None]), axis=1)
        expected = [predictive.mean(), *predictive.cdf_bounds()]
        expected += [predictive.given_earlier().cdf_bounds()[1]] if isinstance(predictive, Predictive) else []
        by_row = np.sum(np.repeat(weights, list(map(len, people[part])), axis=0) * expected, axis=2)
        return np.array([getattr(terms, name) for name in _BY_PERSON]), by_row

    width = versions * len(draws) * sum(map(len, people)) // len(people)
    by_person, by_row = map(np.hstack, zip(*in_blocks(score, len(people), width, threads), strict=True))
    found = dict(zip(_BY_PERSON, by_person, strict=True))
    return found | {"mean": by_row[0], "own_pit": by_row[1:3].clip(0, 1), "pit": by_row[-1].clip(0, 1)}


def _of_patients(model: Model, rows: Rows, draws: Draws, threads: int) -> Scores:
    people = members_of(rows.persons)
    found, order = _of_people(model, rows, draws, people, threads), np.argsort(np.concatenate(people))
    pit, mean, own_pit = (found[name][..., order] for name in ("pit", "mean", "own_pit"))
    elpd, lppd, p_waic, k = (found[name] for name in _BY_PERSON)
    return Scores(elpd, lppd, p_waic, k, pit, pit, mean, k_limit(len(draws)), 0, rows.firsts(), own_pit)


def _scores(predict: Predict, chosen: Array, draws: Draws, fewer: Draws, threads: int, width: int) -> dict[str, Array]:
    def expectations(block: Array, draws: Draws, cap: Array) -> Array:
        predictive = predict(block, draws)
        log_weights = np.minimum(-predictive.log_density(), cap[:, None])
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        totals = [np.einsum("ij,ij->i", weights, values) for values in (*predictive.cdf_bounds(), predictive.mean())]
        return np.array(totals) / weights.sum(axis=1)

    def score(part: slice) -> Array:
        block = chosen[part]
        terms = smooth(predict(block, draws).log_density())
        expected = expectations(block, fewer, terms.log_weight_cap)
        if len(fewer) < len(draws) and (influential := terms.p_waic > 0.05).any():
            expected[:, influential] = expectations(block[influential], draws, terms.log_weight_cap[influential])
        low, high, mean = expected
        return np.array([terms.elpd, terms.lppd, terms.p_waic, terms.pareto_k, low.clip(0, 1), high.clip(0, 1), mean])

    names = "elpd", "lppd", "p_waic", "pareto_k", "pit_low", "pit_high", "mean"
    return dict(zip(names, np.hstack(in_blocks(score, len(chosen), width, threads)), strict=True))


def with_refits(
    scores: Scores, model: Model, rows: Rows, sampler: Sampler, threads: int = 1, blind: Blind | None = None
) -> Scores:
    if len(scores.high_k) > MOST_REFITS or not model.can_hold_out:
        return scores
    elpd, low, high, mean = (values.copy() for values in (scores.elpd, scores.pit_low, scores.pit_high, scores.mean))
    refitted = 0
    for person in each(list(scores.high_k), "exact refit"):
        own = np.flatnonzero(rows.persons == person)
        if isinstance(exact := hold_out(model, rows, [own], sampler, threads, blind), HeldOut):
            elpd[person], low[own], high[own], mean[own] = exact.elpd[0], exact.pit_low, exact.pit_high, exact.mean
            refitted += 1
    return replace(scores, elpd=elpd, pit_low=low, pit_high=high, mean=mean, refitted=refitted)
