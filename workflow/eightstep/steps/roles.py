"""The part that each column plays in the candidates, as far as their formulas show it."""

from collections.abc import Mapping
from dataclasses import dataclass

from eightstep.config import Candidate, Config
from eightstep.data.columns import read_column
from eightstep.data.mask import Mask
from eightstep.data.syntax import AS_LEVELS, COMPARISONS, Node
from eightstep.data.table import Table
from eightstep.errors import located
from eightstep.model.censoring import Censoring
from eightstep.model.formula import parse_formula, parse_zeros
from eightstep.steps.consistency import common_frequency, common_outcome


@dataclass(frozen=True)
class Roles:
    outcome: str
    groupings: list[tuple[str, ...]]
    """The columns that name the groups of each group term, of `repeated` and of compare.group."""
    factors: set[str]
    """In C() or factor()."""
    plain: set[str]
    """Taken by some fixed term as they are read, and not only compared."""
    censoring: Censoring | None
    person: str | None
    public: list[str]
    frequency: str | None

    @classmethod
    def of(cls, config: Config, candidates: Mapping[str, Candidate]) -> Roles:
        formulas, zeros = {}, []
        for name, candidate in candidates.items():
            with located(f"models.{name}"):
                if candidate.formula:
                    formulas[name] = parse_formula(candidate.formula)
                with located("zeros"):
                    zeros += [parse_zeros(candidate.zeros, formulas[name])] if candidate.zeros else []
        parts = [*formulas.values(), *zeros]
        groups = [group.factors for formula in parts for group in formula.groups]
        groups += [(own.repeated.subject,) for own in candidates.values() if own.repeated]
        groups += [(config.compare.group,)] if config.compare.group else []
        calls = [node for formula in parts for node in formula.right.walk() if node.is_call(*AS_LEVELS)]
        factors = [factor for formula in parts for term in formula.fixed.terms for factor in term]
        return cls(
            common_outcome(formulas),
            list(dict.fromkeys(groups)),
            {part.value for node in calls for part in node.parts if part.kind == "name"},
            {name for factor in factors for name in _taken_as_read(factor)},
            next((formula.censoring for formula in formulas.values()), None),
            config.study.id,
            config.study.public,
            common_frequency(candidates),
        )

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys([*(name for own in self.groupings for name in own), *filter(None, [self.person])]))

    @property
    def is_survival(self) -> bool:
        return bool(self.censoring and self.censoring.is_survival)

    @property
    def nested(self) -> dict[str, tuple[str, ...]]:
        """The columns that only divide the groups of others, each with all that name its groups."""
        outer = {factors[0] for factors in self.groupings if len(factors) == 1}
        within = sorted((factors for factors in self.groupings if outer.intersection(factors)), key=len, reverse=True)
        return {name: factors for factors in within for name in factors if name not in outer}

    @property
    def labels_only(self) -> set[str]:
        """Their cells are labels even where they look like numbers."""
        return self.factors.union(self.groups, self.public)

    def hidden_or_grouping(self, mask: Mask) -> frozenset[str]:
        """The columns that step 1 describes as groups."""
        return mask.columns.union(set(self.public).intersection(self.groups))

    def slopes(self, table: Table) -> set[str]:
        return {name for name in self.plain if table.column(name).dtype.kind == "f"}

    def check_plain(self, table: Table) -> None:
        """That one candidate takes a column as labels must not hide its stray entries from another."""
        for name in sorted(self.plain & self.factors.difference(table.settings.derive)):
            read_column(table.grid, name, table.settings)


def _taken_as_read(node: Node) -> list[str]:
    if node.is_call(*AS_LEVELS) or node.is_infix(*COMPARISONS, "%in%"):
        return []
    return [node.value] if node.kind == "name" else [name for part in node.parts for name in _taken_as_read(part)]
