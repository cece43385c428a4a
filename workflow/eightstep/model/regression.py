"""A model that a formula describes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eightstep.arrays import Array
from eightstep.model.family import MU, ZERO, Values
from eightstep.model.links import LOGIT
from eightstep.model.model import Model
from eightstep.model.priors import Prior, normalised
from eightstep.model.rows import Draws, Rows, evenly

FEWEST_GROUPS = 100


@dataclass(frozen=True)
class Regression(Model):
    term_names: dict[tuple[str, ...], str]

    @property
    def description(self) -> str:
        varied = {own.parameter.terms_key: list(own.columns) for own in self.coefficients[1:]}
        if self.family.zero_part:
            varied[ZERO.terms_key] += [str(own.written.call) for own in self.smooths if own.parameter == ZERO]
            varied[ZERO.terms_key] += [f"{own.label} as groups" for own in self.groups if own.parameter == ZERO]
        further = [
            f"{key} by {' + '.join(dict.fromkeys(own))}" if own else f"constant {key}" for key, own in varied.items()
        ]
        link = self.family.link
        link_name = [f"{link.name} link"] * (link.is_probability and link != LOGIT)
        errors = [f"standard errors in {self.response.se}"] * bool(self.response.se)
        if own := self.visits and self.visits.written:
            errors.append(f"{own.covariance} residuals over {own.visit} within {own.subject}")
        return f"{self.formula} ({', '.join([self.family.name, *link_name, *further, *errors])})"

    @cached_property
    def _predicted(self) -> set[str]:
        return {name for term in self.coefficients for name in term.predictors}

    def values(self, rows: Rows, draws: Draws) -> Values:
        linear: dict[str, Any] = {}
        plain = {name: known[:, None] for name, known in rows.known.items()}
        for term in self.terms:
            if term.parameter.name not in self._predicted:
                plain[term.parameter.name] = term.value(rows, draws)
                continue
            for name, part in term.contributions(rows, draws).items():
                if name == MU and name in linear:
                    linear[name] += part  # In place: its fixed term has made the array.
                else:
                    linear[name] = linear[name] + part if name in linear else part
        plain |= {self.visits.name: draws[self.visits.name]} if self.visits else {}
        return Values(self.family.links, linear, plain)

    def prior_log_densities(self, draws: Draws) -> Array:
        pairs = zip(self.priors, self.prior_subjects(draws), strict=True)
        return np.array([prior.distribution.log_density(subject) for prior, subject in pairs])

    def draw_prior(self, count: int, rng: np.random.Generator, narrowing: float = 1.0) -> Draws:
        def draw(prior: Prior) -> Array:
            middle = (
                0.1 if prior.kind in ("group_sd", "bend_sd") else 0.5
            )  # Effects on top of a typical sd are already extreme.
            return prior.distribution.quantile(middle + narrowing * (rng.random(count) - middle))

        return Draws({name: own for term in self.terms for name, own in term.draw_prior(draw, count, rng).items()})

    def part(self, rows: Rows, most: int) -> tuple[Self, Rows]:
        """Some whole groups and then some rows. Groups thinned to a row each would tell nothing."""
        if len(rows) <= most:
            return self, rows
        for finest in self.groups[-1:]:
            count = len(finest.levels)
            kept = np.arange(count)[evenly(count, max(FEWEST_GROUPS, count * most // len(rows)))]
            rows = rows[np.isin(rows.members[finest.name], kept)]
        if self.visits:
            people = np.unique(rows.persons)
            rows = rows[np.isin(rows.persons, people[evenly(len(people), len(people) * most // len(rows))])]
        else:
            rows = rows[evenly(len(rows), most)]
        left = {name: np.unique(members, return_inverse=True) for name, members in rows.members.items()}
        fewer = {group.name: replace(group, levels=group.levels[left[group.name][0]]) for group in self.groups}
        model = replace(self, terms=tuple(fewer.get(term.name, term) for term in self.terms))
        return model, replace(rows, members={name: members for name, (_, members) in left.items()})

    def is_binary(self, rows: Rows, draws: Draws) -> bool:
        return self.family.counts_events and bool((rows.trials == 1).all())

    def term_name(self, entry: str) -> str | None:
        return self.term_names.get(normalised(entry))
