"""A further table, such as the rows to predict, read and derived as the training table was."""

from collections.abc import Collection, Iterable

import pandas as pd

from eightstep.data.categories import as_labels, is_category
from eightstep.data.grid import Grid
from eightstep.data.numbers import rounding_step
from eightstep.data.recipe import Recipe
from eightstep.data.syntax import parse
from eightstep.data.table import Table
from eightstep.errors import UserError


class LaterTable(Table):
    """A derived column may be given in place of its sources."""

    def __init__(self, grid: Grid, training: Table, inputs: Collection[str], groups: Collection[str]) -> None:
        """`groups` may have new labels, unless they are among the models' `inputs` or the sources of a derive."""
        # The recipes hold the codes for missing, which may name columns that this table lacks.
        super().__init__(grid, training.settings.model_copy(update={"missing": []}), (), dict(training.learned))
        self.training = training
        self._open = set(groups) - set(inputs) - self._all_sources([*inputs, *groups])

    def can_make(self, name: str, derived: Collection[str] | None = None) -> bool:
        if name not in (self.settings.derive if derived is None else derived):
            return name in self.grid.cells
        return self._is_given(name) or self._has_sources(name)

    def _sources(self, name: str) -> list[str]:
        return parse(self.settings.derive[name]).columns

    def _all_sources(self, names: Iterable[str]) -> set[str]:
        wanted, found = set(names), set[str]()
        for name in reversed(self.settings.derive):
            found.update(self._sources(name) if name in wanted | found else ())
        return found

    def _has_sources(self, name: str) -> bool:
        order = list(self.settings.derive)
        return all(self.can_make(source, order[: order.index(name)]) for source in self._sources(name))

    def _is_given(self, name: str) -> bool:
        """Where a derived column replaces one of the file's, a column of that name is the file's here too."""
        return name in self.grid.cells and name not in self.training.grid.cells

    def _from_file(self, name: str) -> pd.Series:
        return Recipe.learn(self.training, name, False, name in self._open).read(self.grid)

    def _derive(self, name: str) -> pd.Series:
        recipe = Recipe.learn(self.training, name, True, name in self._open)
        if self._is_given(name) and not (self._sources(name) and self._has_sources(name)):
            return recipe.read(self.grid)
        made = super()._derive(name)
        if recipe.spellings:
            made = as_labels(made)
        if self._is_given(name):
            given = recipe.read(self.grid)
            given = as_labels(given) if is_category(given) else given
            self._refuse_contradiction(made, given)
            made = made.fillna(given)
        return recipe.spellings.as_category(made) if recipe.spellings else made

    def _refuse_contradiction(self, made: pd.Series, given: pd.Series) -> None:
        name = str(made.name)
        cells, differs = self.grid.column(name), made.notna() & given.notna() & (made != given)
        if made.dtype.kind == "f":  # The given value may be rounded.
            differs &= (made - given).abs() > 0.5 * rounding_step(cells, ".,") + 1e-6 * made.abs()
        if differs.any():
            row = differs.idxmax()
            raise UserError(
                f"column '{name}', row {row}: '{cells[row]}' contradicts data.derive.{name} "
                f"({self.settings.derive[name]}), which gives {as_labels(made)[row]}. Give it or its sources, not both."
            )
