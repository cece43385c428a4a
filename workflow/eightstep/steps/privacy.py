"""Deciding what the files that users share may not show, and the config with that hidden.

Nothing is shown for being harmless by its name. A value that picks out rows must be held by enough people.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, product
from string import ascii_uppercase
from typing import Any

import pandas as pd

from eightstep.config import Config
from eightstep.data.categories import as_labels, find_level, is_category, to_category
from eightstep.data.columns import level_codes
from eightstep.data.expressions import condition
from eightstep.data.identifiers import groupings, is_identifier, is_named_like_identifier, person_columns
from eightstep.data.mask import HIDDEN, Mask, matches
from eightstep.data.syntax import Node, parse, with_dates_as_columns
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.limits import MAX_DESIGN_COLUMNS
from eightstep.model.formula import spread_syntax
from eightstep.model.model import Model
from eightstep.steps.roles import Roles

FEWEST_HOLDERS = 5
MOST_TREATMENTS = 12


@dataclass(frozen=True)
class People:
    """Counts people by whichever column that may tell them apart gives the fewest."""

    ids: list[pd.Series]
    labelled: list[str]
    """The columns whose labels are people's."""

    @classmethod
    def of(
        cls, whole: Table, table: Table, groups: Collection[str], slopes: Collection[str], public: Collection[str]
    ) -> People:
        finest = max(
            (name for name in groups if name not in public), key=lambda name: table.column(name).nunique(), default=None
        )
        names = [finest] if finest and table.column(finest).nunique() >= FEWEST_HOLDERS else []
        names += [name for name in person_columns(table) if name not in slopes and name not in public]
        # A balanced experiment lays its few treatments out as a study does its ids.
        labelled = [
            found.name
            for found in groupings(table)
            if found.name in names and (found.is_named or found.has_traits or found.members.nunique() > MOST_TREATMENTS)
        ]
        cells = whole.grid.cells.loc[:, ~whole.grid.cells.columns.duplicated()]
        return cls([cells[name] if name in cells else table.column(name) for name in names], labelled)

    def are_named_by(self, values: pd.Series) -> bool:
        """Whether each of a category's levels is one person's."""
        if not is_category(values) or values.nunique() < FEWEST_HOLDERS:
            return False
        others = (ids.reindex(values.index) for ids in self.ids if ids.name != values.name)
        return any(ids.groupby(values, observed=True).nunique().max() == 1 for ids in others)

    def share(self, values: pd.Series) -> bool:
        """Whether there are few levels, and enough people have each, as with the treatments of a split plot."""
        levels = values.dropna().unique()
        return (
            bool(self.ids) and len(levels) <= MOST_TREATMENTS and not any(self.are_few(values == own) for own in levels)
        )

    def are_few(self, holders: pd.Series) -> bool:
        rows = holders.index[holders.fillna(False).astype(bool)]
        return min([len(rows), *(ids.reindex(rows).nunique() for ids in self.ids)]) < FEWEST_HOLDERS


def learn_mask(
    config: Config, whole: Table, table: Table, people: People, roles: Roles, predictors: pd.DataFrame
) -> Mask:
    """`whole` is the table before the filter. `predictors` has all but the outcome that a figure or name may show."""
    rare, mentioned = set(), {*map(str, predictors), *config.data.levels}
    for node, own, derived in _expressions(config, whole, table):
        mentioned.update(node.columns)
        for subject, value in (pair for part in node.walk() for pair in matches(part)):
            holders = pd.Series([False])
            with suppress(UserError):  # What cannot be counted stays hidden.
                holders = condition(Node("infix", "==", (subject, value)), replace(own.scope(derived), active=False))
            if people.are_few(holders) and not set(subject.columns) <= set(roles.public):
                rare |= {(subject, value), (with_dates_as_columns(subject), value)}
    named = [name for name in table.names if name in mentioned and _is_identifier(table, name)]
    named += [str(name) for name, values in predictors.items() if people.are_named_by(values)]
    picked = {subject.value for subject, _ in rare if subject.kind == "name"}.difference(roles.slopes(table))
    named += [str(name) for name, values in predictors.items() if name in picked and _are_serial_numbers(values)]
    public = _with_copies(table, set(roles.public)) - {roles.person}
    treatments = [
        name for name in roles.nested if name in roles.plain | roles.factors and people.share(predictors[name])
    ]
    columns = (
        _with_copies(table, {*set(roles.groups).difference(treatments), *named, *people.labelled} - public) - public
    )
    return Mask(frozenset(columns), frozenset(rare), _stand_ins(table, predictors, columns, rare))


def _expressions(config: Config, whole: Table, table: Table) -> Iterator[tuple[Node, Table, list[str] | None]]:
    """Each with the table that it is computed on, and the derived columns in its sight."""
    if config.data.where:
        yield parse(config.data.where), whole, None
    for place, source in enumerate(config.data.derive.values()):
        yield parse(source), table, list(config.data.derive)[:place]
    for candidate in config.models.values():
        if candidate.formula:
            yield parse(candidate.formula), table, None
        for source in candidate.further_terms.values():
            yield spread_syntax(source), table, None


def _is_identifier(table: Table, name: str) -> bool:
    try:
        values = table.column(name)
    except UserError:
        return True
    are_labels = is_category(values) or is_named_like_identifier(name)
    return are_labels and is_identifier(name, values.nunique(), len(values))


def _are_serial_numbers(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and values.dropna().is_unique and bool((values.dropna() % 1 == 0).all())


def _with_copies(table: Table, columns: set[str]) -> set[str]:
    """These, and the columns on either side of a derive that hold the same labels."""
    links = [(name, used) for name, source in table.settings.derive.items() for used in parse(source).columns]
    for first, second in [*reversed(links), *links]:
        with suppress(UserError):
            if (first in columns) != (second in columns):
                are_equal = as_labels(table.column(first)) == as_labels(table.column(second))
                columns |= {first, second} if are_equal.mean() > 0.5 else set()
    return columns


def _stand_ins(
    table: Table, predictors: pd.DataFrame, private: set[str], rare: set[tuple[Node, Node]]
) -> dict[str, dict[str, str]]:
    """#A, #B and so on, in the order of each column's hidden levels. Numbers could pass for the labels themselves."""
    texts = {value.value for _, value in rare if value.kind == "text"}
    found = {}
    for name, values in predictors.items():
        own = [value.value or str(value) for subject, value in rare if subject == Node("name", str(name))]
        sources = parse(table.settings.derive[name]).columns if name in table.settings.derive else []
        if name in private:
            hidden = list(to_category(values).cat.categories[:MAX_DESIGN_COLUMNS])
        elif is_category(values):
            copied = [table.column(source) for source in sources if source in private]
            levels = values.cat.categories
            matched = {find_level(label, levels) for label in own} | (texts if sources else set())
            hidden = [level for level in levels if level in matched or any((other == level).any() for other in copied)]
        else:
            hidden = own
        letters = ("".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
        found[str(name)] = {
            label: f"#{word}" for label, word in zip(sorted(set(hidden), key=hidden.index), letters, strict=False)
        }
    return {name: labels for name, labels in found.items() if labels}


def shown_config(config: Config, mask: Mask, whole: Table, people: People, models: Iterable[Model]) -> Config:
    regressions = list(models)

    def expression(source: str) -> str:
        node = parse(source.strip().removeprefix("~"))
        return source if (masked := mask.expression(node)) is node else str(masked)

    def value(column: str, text: str) -> str:
        codes = level_codes(config.data, column)
        return mask.stand_in(column, codes.get(find_level(text, codes) or "", text)) or text

    def priors(given: dict[str, Any]) -> None:
        for entry in list(given.get("terms", {})):
            name = next(filter(None, (model.term_name(entry) for model in regressions)), HIDDEN)
            given["terms"][name] = given["terms"].pop(entry)

    shown = config.model_dump(exclude_unset=True, by_alias=True)
    data = shown["data"]
    for section, keys in [(data, ["where"]), (data.get("derive", {}), config.data.derive)] + [
        (model, ["formula", "spread", "zeros", "unequal_odds", "competing"]) for model in shown["models"].values()
    ]:
        section |= {key: expression(section[key]) for key in keys if key in section}
    for section in (shown, *shown["models"].values()):
        priors(section.get("priors", {}))
    for alternative in shown.get("prior_alternatives", {}).values():
        priors(alternative)
    for contrast in shown.get("contrasts", {}).values():
        contrast |= {key: value(contrast["of"], contrast[key]) for key in ("from", "to")}
        contrast.get("at", {}).update({name: value(name, text) for name, text in contrast.get("at", {}).items()})
    for name, levels in data.get("levels", {}).items():
        data["levels"][name] = _shown_levels(name, levels, mask, whole, people)
    if "missing" in data:
        data["missing"] = _shown_codes(data["missing"], mask, whole)
    return Config.model_validate(shown)


def _shown_levels(name: str, levels: list[str] | Mapping[str, str], mask: Mask, whole: Table, people: People) -> Any:
    """A recoding matches values as == does."""
    if name in mask.columns:
        return [HIDDEN]
    if isinstance(levels, list):
        return [mask.stand_in(name, level) or level for level in levels]
    cells = whole.grid.column(name) if name in whole.grid.cells and name not in whole.settings.derive else None
    found = {}
    for number, (code, level) in enumerate(levels.items(), 1):
        is_rare = cells is not None and people.are_few(cells == find_level(code, cells.unique()))
        found[f"(hidden {number})" if is_rare or mask.stand_in(name, level) else code] = (
            mask.stand_in(name, level) or level
        )
    return found


def _shown_codes(missing: Any, mask: Mask, whole: Table) -> Any:
    """A code for a missing value may be shown, unless it is somebody's label."""
    if isinstance(missing, dict):
        return {name: [HIDDEN] * len(codes) if name in mask.columns else codes for name, codes in missing.items()}
    ids = [whole.grid.column(name) for name in mask.columns if name in whole.grid.cells]
    return [HIDDEN if any((cells == code).any() for cells in ids) else code for code in missing]
