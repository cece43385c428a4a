"""Rows as arrays, and draws of parameters: the two things that a model combines."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from eightstep.arrays import Array

type Index = slice | Array


def _taken(arrays: Mapping[str, Array], index: object) -> dict[str, Array]:
    return {name: values[index] for name, values in arrays.items()}  # type: ignore[call-overload]


@dataclass(frozen=True)
class Rows:
    """Every array has the rows first. `y` is on the outcome's own scale."""

    position: Array
    y: Array
    known: Mapping[str, Array]
    """The rest of the response, by the names under which a family reads it."""
    designs: Mapping[str, Array] = field(default_factory=dict)
    """By term."""
    members: Mapping[str, Array] = field(default_factory=dict)
    """By group term, each row's group; -1 for one that the fit has not seen."""

    @classmethod
    def of_outcome(cls, y: Array, trials: Array | None = None) -> Rows:
        return cls(np.arange(len(y)), y, {"trials": np.ones(len(y)) if trials is None else trials})

    @property
    def trials(self) -> Array:
        return self.known["trials"]

    @property
    def is_exact(self) -> Array:
        return self.known["lower"] == self.known["upper"] if "upper" in self.known else np.ones(len(self), bool)

    @property
    def has_event(self) -> Array:
        """For times: whether the event is known to have happened."""
        return self.known["upper"] < np.inf

    @property
    def persons(self) -> Array:
        """Whose each row is, as a number."""
        return self.known.get("person", self.position)

    def firsts(self, last: bool = False) -> Array:
        """The place of each person's earliest row, or latest, in the order of their numbers."""
        if "person" not in self.known:
            return np.arange(len(self))
        order = np.argsort(-self.y if last else self.y, kind="stable")
        return order[np.unique(self.persons[order], return_index=True)[1]]

    @property
    def are_in_seen_groups(self) -> bool:
        return all((members >= 0).all() for members in self.members.values())

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Index) -> Rows:
        parts = (_taken(arrays, index) for arrays in (self.known, self.designs, self.members))
        return Rows(self.position[index], self.y[index], *parts)

    def copies(self, count: int) -> Rows:
        """All the rows so many times over, each time of other people."""
        rows = self[np.tile(np.arange(len(self)), count)]
        if "person" not in self.known:
            return rows
        persons = rows.persons + np.repeat(np.arange(count), len(self)) * (self.persons.max() + 1)
        return replace(rows, known={**rows.known, "person": persons})

    def in_new_groups(self) -> Rows:
        return replace(self, members=dict.fromkeys(self.members, np.full(len(self), -1)))

    def as_seen_in(self, fitted: Array) -> Rows:
        """With every group that has none of the fitted rows as a new one."""
        members = {name: np.where(np.isin(own, own[fitted]), own, -1) for name, own in self.members.items()}
        return replace(self, members=members)


@dataclass(frozen=True)
class Draws:
    """Named arrays. Each has the draws last, chain after chain."""

    arrays: Mapping[str, Array]

    def __len__(self) -> int:
        return int(next(iter(self.arrays.values())).shape[-1])

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __or__(self, changes: Mapping[str, Array]) -> Draws:
        return Draws({**self.arrays, **changes})

    def take(self, index: Index) -> Draws:
        return Draws(_taken(self.arrays, (..., index)))

    def thinned(self, most: int) -> Draws:
        return self.take(evenly(len(self), most))


def evenly(count: int, most: int) -> Index:
    """At most this many of so many places, evenly spaced."""
    return slice(None) if count <= most else np.linspace(0, count - 1, most).astype(int)


def weighted_subset(weights: Array, fitted: Array, order: Array, most: int) -> tuple[Array, Array]:
    """At most this many places, spread along `order` and denser where `fitted` is large, with shares that sum to 1."""
    size = weights * np.sqrt(np.abs(fitted) + 1e-300)
    places = np.searchsorted(np.cumsum(size[order]) / size.sum(), (np.arange(most) + 0.5) / most)
    chosen, repeats = np.unique(order[places], return_counts=True)
    shares = weights[chosen] * repeats / size[chosen]
    return chosen, shares / shares.sum()


def members_of(codes: Array) -> list[Array]:
    """The places that hold 0, those that hold 1, and so on."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def stable_centre(values: Array, is_sorted: bool = False) -> tuple[Array, Array]:
    """The mean over draws or, where one draw sways it, the median; and whether it is the median."""
    ordered, last = values if is_sorted else np.sort(values, axis=-1), values.shape[-1] - 1
    least, low, median, high, most = (ordered[..., round(share * last)] for share in (0, 0.025, 0.5, 0.975, 1))
    swayed = (most - least) / (last + 1) > max(0.02, 5 / (last + 1)) * (high - low)
    swayed &= high > low
    return np.where(swayed, median, values.mean(axis=-1)), swayed


def distinct_cases(scenarios: list[Rows], weights: Array) -> tuple[Array, Array]:
    """One of each set of rows that must get the same answer in every scenario, and each set's weight."""
    designs = [design for rows in scenarios for design in rows.designs.values()]
    designs += [members[:, None] for members in scenarios[0].members.values()]
    rng = np.random.default_rng(0)
    signature = sum(design @ rng.uniform(size=design.shape[1:]) for design in designs)
    _, firsts, sets = np.unique(signature, return_index=True, return_inverse=True)
    return firsts, np.bincount(sets, weights)


def commonest(counts: Array, most: int) -> Array:
    """The places of the largest counts, in their own order."""
    return np.sort(np.argsort(-counts, kind="stable")[:most])
