"""The file's own columns behind a derived one, and the values that its expressions set apart."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from eightstep.data.expressions import Scope, condition
from eightstep.data.syntax import Node, is_date_call, parse
from eightstep.data.table import Table
from eightstep.errors import UserError

_TESTS = ("==", "!=", "%in%", "<", "<=", ">", ">=", "&", "|")


@dataclass(frozen=True)
class Sources:
    columns: list[str]
    tests: list[Node]

    @classmethod
    def of(cls, table: Table, names: Collection[str], expressions: Collection[Node] = ()) -> Sources:
        nodes = [*expressions, *(parse(name) for name in names if name not in table.names and is_date_call(name))]
        needed = dict.fromkeys([*names, *(column for node in nodes for column in node.columns)])
        for name in reversed(table.settings.derive):  # Each sees only those above it.
            if name in needed:
                del needed[name]
                nodes.append(parse(table.settings.derive[name]))
                needed |= dict.fromkeys(nodes[-1].columns)
        tests = [part for node in nodes for part in node.walk() if part.kind == "infix" and part.value in _TESTS]
        return cls([name for name in needed if name in table.grid.cells], tests)

    def sets_apart(self, values: pd.Series, code: float, codes: Collection[float]) -> bool:
        """Whether a test, such as age == 999 or age > 120, tells this code from all values but the other `codes`."""
        name = str(values.name)
        scope = Scope.of(pd.DataFrame({name: [code, *values[~values.isin(codes)].dropna().unique()]}), {})
        for test in (test for test in self.tests if test.columns == [name]):
            try:
                answers = condition(test, scope)
            except UserError:  # It is about a derived column of the same name.
                continue
            if (answers[1:] != answers[0]).all():
                return True
        return False
