"""For each kind of outcome: what is averaged over people, and how the averages of two scenarios are compared."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from eightstep.arrays import Array
from eightstep.model.families.ordinal import Ladder
from eightstep.model.family import MU, ZERO
from eightstep.model.levels import LevelFamily
from eightstep.model.links import LOGIT, bounded_exp
from eightstep.model.model import Model
from eightstep.model.predictive import Predictive
from eightstep.model.rows import Draws
from eightstep.model.terms.thresholds import PARTS
from eightstep.model.zero_parts import TwoParts

type Key = tuple[str, str]
"""A scale, and the level that it is about, if any."""


@dataclass(frozen=True)
class Change:
    """What two scenarios differ by."""

    averages: Array
    """Scenarios × quantities × draws."""
    shifts: Mapping[str, Array]
    """The mean change in each linear predictor."""
    moved: Collection[str]
    """The parameters whose designs differ at all."""
    draws: Draws


def scales_of(model: Model) -> tuple[str, ...]:
    """The one that answers lead with comes first."""
    if model.is_time:
        return model.family.time_scale, "difference", "ratio", "rmst_difference"
    if model.log_scale:
        return ("difference",) if model.log_scale.shift else ("ratio", "difference")
    return model.family.effect_scales


def _both_ways(pair: Array, level: str = "") -> dict[Key, Array]:
    return {("difference", level): pair[1] - pair[0], ("ratio", level): pair[1] / pair[0]}


@dataclass(frozen=True)
class OfMean:
    model: Model

    def quantities(self, predictive: Predictive) -> Iterator[Array]:
        """Each is rows × draws, and positive."""
        yield predictive.response()

    def compared(self, change: Change) -> dict[Key, Array]:
        """With the lead first."""
        found = _both_ways(change.averages[:, 0]) | {("odds_ratio", ""): bounded_exp(change.shifts[MU])}
        return {(scale, ""): found[scale, ""] for scale in scales_of(self.model)}

    def means(self, change: Change) -> dict[str, Array]:
        """By level, the pairs that are worth stating beside their difference."""
        return {"": change.averages[:, 0]} if self.model.visits else {}


class OfTwoParts(OfMean):
    def quantities(self, predictive: Predictive) -> Iterator[Array]:
        family = predictive.family
        assert isinstance(family, TwoParts)
        zero, rest = family.zero_probability(predictive.at), family.mean_of_rest(predictive.at, predictive.variance)
        yield from ((1 - zero) * rest, zero, rest)

    def compared(self, change: Change) -> dict[Key, Array]:
        """A part that the predictor is not in has no answer."""
        (_, zero, rest), level = change.averages.swapaxes(0, 1), self.model.family.zero_part
        found = super().compared(change)
        if ZERO.name in change.moved:
            found["difference", level] = zero[1] - zero[0]
            found["odds_ratio", level] = bounded_exp(change.shifts[ZERO.name])
        return found | ({("conditional_ratio", ""): rest[1] / rest[0]} if MU in change.moved else {})

    def means(self, change: Change) -> dict[str, Array]:
        return {"": change.averages[:, 0], self.model.family.zero_part: change.averages[:, 1]}


class OfLevels(OfMean):
    def quantities(self, predictive: Predictive) -> Iterator[Array]:
        yield from predictive.probabilities()

    def _shares(self, change: Change) -> Array:
        shares = change.averages[:, : len(self.model.levels)].clip(1e-100)
        return shares / shares.sum(axis=1, keepdims=True)

    def compared(self, change: Change) -> dict[Key, Array]:
        pairs = zip(self.model.levels, self._shares(change).swapaxes(0, 1), strict=True)
        return {key: values for level, pair in pairs for key, values in _both_ways(pair, level).items()}

    def means(self, change: Change) -> dict[str, Array]:
        family, shares = self.model.family, self._shares(change)
        assert isinstance(family, LevelFamily)
        overall = {"": family.values @ shares} if self.model.response.is_amount else {}
        return overall | dict(zip(self.model.levels, shares.swapaxes(0, 1), strict=True))


class OfOrderedLevels(OfLevels):
    def quantities(self, predictive: Predictive) -> Iterator[Array]:
        yield from super().quantities(predictive)
        yield from Ladder(predictive.at).scales

    def compared(self, change: Change) -> dict[Key, Array]:
        """Superiority is the chance that a case of the second scenario lies above one of the first. Ties count half."""
        (first, second), has_odds = self._shares(change), self.model.family.link == LOGIT
        is_common = set(change.moved) <= {MU}
        found = {("odds_ratio", ""): bounded_exp(change.shifts[MU])} if has_odds and is_common else {}
        found["superiority", ""] = np.sum(second * (np.cumsum(first, axis=0) - first / 2), axis=0)
        if self.model.response.is_amount:
            found["difference", ""] = np.diff(self.means(change)[""], axis=0)[0]
        return found | (self._odds_ratios(change) if has_odds and not is_common else {}) | super().compared(change)

    def _odds_ratios(self, change: Change) -> dict[Key, Array]:
        """Of each level or a higher one."""
        levels, stretched = self.model.levels, np.diff(change.averages[:, len(self.model.levels) :], axis=0)[0]
        raised = np.einsum("sd,skd->kd", stretched, change.draws[PARTS])
        pairs = zip(levels[1:], bounded_exp(change.shifts[MU] - raised), strict=True)
        return {("odds_ratio", level): values for level, values in pairs}


def estimands_of(model: Model) -> OfMean:
    if model.levels:
        return OfOrderedLevels(model) if model.thresholds else OfLevels(model)
    return OfTwoParts(model) if model.family.zero_part else OfMean(model)
