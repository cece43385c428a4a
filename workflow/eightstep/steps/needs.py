"""What one candidate takes from the table, and the rows that it can use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.config import Candidate, Config
from eightstep.data.lineage import Lineage
from eightstep.data.rows import usable_rows
from eightstep.data.stacking import ROW
from eightstep.data.syntax import is_date_call
from eightstep.data.table import Table
from eightstep.engine.programs import read_user_program
from eightstep.errors import UserError, located
from eightstep.imputation.gaps import Gaps, carried, find_gaps
from eightstep.imputation.reach import Reach, without_tests_for_blanks
from eightstep.model.building import formula_columns
from eightstep.model.terms.group import group_labels
from eightstep.model.user_program import Signature, program_columns
from eightstep.runtime.inputs import resolve


def people_columns(config: Config) -> list[str]:
    return [*filter(None, [config.study.id]), *[ROW] * bool(config.data.stack)]


def beside_models(config: Config) -> list[str]:
    """The columns that imputation looks at, whether or not a model has them."""
    return list(dict.fromkeys([*people_columns(config), *(config.impute.using if config.impute else [])]))


@dataclass(frozen=True)
class Needs:
    candidate: Candidate
    columns: list[str]
    """The outcome is the first."""
    lineage: Lineage
    frame: pd.DataFrame
    beside: pd.DataFrame
    program: tuple[str, Signature] | None
    orders: Mapping[str, tuple[str, ...]]
    """Of the levels of its outcome and its visits."""

    @classmethod
    def of(
        cls, candidate: Candidate, config: Config, base: Path, table: Table, outcome: str, is_survival: bool
    ) -> Needs:
        columns, program = [outcome, *formula_columns(candidate)], None
        columns += [config.study.id] if config.study.id and is_survival else []
        if candidate.stan:
            with located(candidate.stan):
                program = read_user_program(resolve(base, candidate.stan))
                columns += program_columns(program[1], table.names)
        contrasted = [name for contrast in config.contrasts.values() for name in (contrast.of, *contrast.at)]
        asked = [
            name
            for name in (*(config.focus or []), *contrasted, *config.study.public)
            if name in table.names or is_date_call(name)
        ]
        lineage, frame = Lineage.of(table, columns + asked)
        orders = {name: table.order_of(name) for name in (outcome, *(own.visit for own in [candidate.repeated] if own))}
        beside = table.frame(beside_models(config))
        return cls(candidate, list(dict.fromkeys(columns)), lineage, frame, beside, program, orders)

    @cached_property
    def reach(self) -> Reach:
        return Reach.of(self.candidate, self.lineage, self.frame)

    def _usable(self, columns: Iterable[str]) -> Array:
        return usable_rows(self.frame[list(columns)], self.columns[0], [*filter(None, [self.candidate.trials])])

    def rows(self, imputes: bool) -> Array:
        if self.program or not imputes:
            return self._usable(self.columns)
        filled = {own for name in self.reach.imputable for own in self.reach.lineage.following(name, self.columns)}
        kept = self._usable(name for name in self.columns if name not in filled) & ~self.reach.lost(self.frame)
        if not kept.any():
            raise UserError("no rows are left: each lacks a value that cannot be imputed")
        return kept

    def groupings(self, config: Config) -> dict[str, pd.Series]:
        found = {":".join(own): group_labels(self.frame, own) for own in self.reach.groupings}
        found |= {own.subject: self.frame[own.subject] for own in [self.candidate.repeated] if own}
        return found | {name: self.beside[name] for name in people_columns(config)}

    def absent(self, config: Config, kept: Array) -> pd.DataFrame:
        """The other rows. Under `impute` they take the person's value of a predictor, or else a typical one."""
        if not config.impute:
            return self.frame[~kept].reset_index(drop=True)
        groupings, values = self.groupings(config), {}
        for name in (name for name in self.reach.imputable if self.frame[name].hasnans):
            own = carried(self.frame[name], groupings)
            values[name] = (
                own if name == config.study.arm else own.fillna(own[kept].sort_values().iloc[own[kept].count() // 2])
            )
        return without_tests_for_blanks(self.lineage).replay(self.frame, values)[~kept].reset_index(drop=True)

    def gaps(self, config: Config, kept: Array) -> Gaps | None:
        if self.program or not config.impute or not np.any(self.frame.loc[kept, self.columns].isna()):
            return None
        with located("impute"):
            own, using = self.frame[list(self.lineage.ancestors(*self.columns))], self.beside[config.impute.using]
            return find_gaps(self.reach, own, using, self.groupings(config), kept, config.impute)
