"""Faults in the table's values, which come before any advice about a model."""

from collections.abc import Callable, Collection, Iterable, Mapping

import pandas as pd

from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.data.category_codes import looks_like_categories
from eightstep.data.duplicates import Copies, wholesale_copies
from eightstep.data.grid import COPY_STRIDE
from eightstep.data.identifiers import Grouping, groupings, is_named_like_identifier
from eightstep.data.missing_codes import Code, likely_codes
from eightstep.data.numbers import as_number
from eightstep.data.repeats import unmodelled_groupings
from eightstep.data.sources import Sources
from eightstep.data.syntax import parse, quoted
from eightstep.data.table import Table
from eightstep.data.yaml_text import as_yaml, flow_map
from eightstep.errors import UserError, listing
from eightstep.wording import counted, joined, significant

MOST_GROUP_LEVELS = 12


def screen_table(
    table: Table,
    columns: list[str],
    outcome: str,
    slopes: Collection[str],
    groups: Collection[str],
    person: str | None = None,
) -> list[Finding]:
    """`slopes` enter some formula as numbers, and `groups` as a group or a fixed category."""
    columns = list(dict.fromkeys([outcome, *columns]))
    codes = _check_missing_codes(table, columns, set(groups) - set(slopes))
    copies = wholesale_copies(
        table.grid.cells, Sources.of(table, columns).columns, Sources.of(table, [outcome]).columns
    )
    frame, found = table.frame(dict.fromkeys([*columns, *groups])), groupings(table)
    if person:
        members = pd.Series(pd.factorize(table.column(person))[0], frame.index)
        found = [Grouping(person, members, False, True, True, False), *(own for own in found if own.name != person)]
    originals = frame.drop(copies.originals.index) if copies and copies.in_every_column else frame
    return [
        codes,
        _check_duplicates(copies, len(frame)),
        _check_category_codes(table, [name for name in columns if name in slopes and name != outcome], found),
        _check_repeated_measures(unmodelled_groupings(found, originals, outcome, groups)),
    ]


def _rows(rows: pd.Index) -> str:
    more = [f"{len(rows) - 5:,} more"] * (len(rows) > 5)
    return f"row{'s' * (len(rows) > 1)} {joined([*map(str, rows[:5]), *more])}"


def _missing_line(codes: Mapping[str, Iterable[object]]) -> str:
    return f"data.missing: {flow_map(codes)}"


def _check_missing_codes(table: Table, columns: list[str], groups: Collection[str]) -> Finding:
    uses = [Sources.of(table, [name]) for name in columns]
    uses += [Sources.of(table, [], [parse(table.settings.where)])] if table.settings.where else []
    own = {name: table.column(name, derived=()) for use in uses for name in use.columns if _is_read(table, name)}
    numbers = {name: values for name, values in own.items() if values.dtype.kind == "f"}
    listed = table.settings.missing
    if not isinstance(listed, dict):
        _refuse_shared_codes(table, numbers, listed)
        listed = dict.fromkeys(numbers, listed) if listed else {}
    found: dict[str, list[Code]] = {}
    for name, values in numbers.items():
        if listed.get(name) != [] and (codes := _unhandled_codes(values, uses, name in groups)):
            found[name] = codes
    holders = {
        name: {code: own[name].index[own[name] == code.value] for code in codes} for name, codes in found.items()
    }

    def fault(described: Callable[[pd.Index], str]) -> str:
        places = "; ".join(
            f"'{name}' is " + joined(f"{code} in {described(rows)}" for code, rows in by_code.items())
            for name, by_code in holders.items()
        )
        return f"Some values look like codes for a missing value: {places}."

    advice = (
        f"List the codes with {_missing_line({name: [*listed.get(name, []), *found[name]] for name in found})}. "
        f"If a column's values are all real, say so with {_missing_line(dict.fromkeys(list(found)[:1], ()))}."
    )
    if any(name in listed for name in found):
        advice += " Its other codes can then be left out with data.where."
    if any(code.is_certain for codes in found.values() for code in codes):
        raise UserError(f"{fault(_rows)} {advice}")
    others = {name: own[name][~own[name].isin([code.value for code in codes])] for name, codes in found.items()}
    # A group's numbers are its labels.
    ranges = {
        name: ["–"] * 2 if name in groups else [*map(significant, own.agg(["min", "max"]))]
        for name, own in others.items()
    }
    flagged = [(name, code, rows) for name, by_code in holders.items() for code, rows in by_code.items()]
    return verdict(
        1,
        "missing_codes",
        found,
        "No unlisted code for a missing value was found.",
        fault(lambda rows: counted(len(rows), "row")),
        advice,
        Numbers.of(
            "codes",
            "Each suspect value, beside its column's other values.",
            ["column", "value", "rows", "others from", "to"],
            [(name, code, len(rows), *ranges[name]) for name, code, rows in flagged],
        ),
        pd.concat([pd.Series(f"{name} is {code}", rows) for name, code, rows in flagged]) if flagged else None,
    )


def _is_read(table: Table, name: str) -> bool:
    """A column that only data.where uses may read differently in the rows that are kept."""
    try:
        table.column(name, derived=())
    except UserError:
        return False
    return True


def _unhandled_codes(values: pd.Series, uses: list[Sources], is_group: bool) -> list[Code]:
    if is_named_like_identifier(str(values.name)) or (is_group and values.nunique() > MOST_GROUP_LEVELS):
        return []  # An id may be any number, and is not for the report.
    codes = likely_codes(values)
    if is_group:  # A level of its own bends no slope.
        return [Code(code.value, False) for code in codes]
    suspects, uses = [code.value for code in codes], [use for use in uses if values.name in use.columns]
    return [code for code in codes if not all(use.sets_apart(values, code.value, suspects) for use in uses)]


def _refuse_shared_codes(table: Table, numbers: dict[str, pd.Series], listed: list[str]) -> None:
    """A plain list applies to every column, and one column's code can be another's real value."""
    for text, code in ((text, code) for text in listed if (code := as_number(text)) is not None):
        blanked = {}
        for name, values in numbers.items():
            cells = table.grid.column(name)[values.isna()]
            if len(rows := cells.index[pd.to_numeric(cells.str.replace(",", "."), errors="coerce") == code]):
                blanked[name] = rows
        real = [name for name, rows in blanked.items() if _is_plausible(numbers[name], code, rows, len(blanked) > 1)]
        if real:
            example = {name: [text] for name in [name for name in blanked if name not in real] or ["COLUMN"]}
            raise UserError(
                f"data.missing: {text} applies to every column, and would blank '{real[0]}' in "
                f"{_rows(blanked[real[0]])}, where it looks like a real value. Give each column its own codes, "
                f"such as {_missing_line(example)}."
            )


def _is_plausible(values: pd.Series, code: float, rows: pd.Index, is_shared: bool) -> bool:
    """Among the other values or, where the code may be meant for another column, next to them."""
    if code in [found.value for found in likely_codes(values.mask(values.index.isin(rows), code))]:
        return False
    low, high = values.min(), values.max()
    slack = max(1, (high - low) / 10) if is_shared and not code < 0 <= low else 0
    return bool(low - slack <= code <= high + slack)


def _check_duplicates(copies: Copies | None, rows: int) -> Finding:
    originals = copies.originals if copies else pd.Series()
    where = (
        "every column, row numbers aside" if copies and copies.in_every_column else "every column that the models use"
    )
    times = (originals.value_counts() + 1).value_counts().sort_index()
    return verdict(
        1,
        "duplicates",
        copies,
        "No wholesale copies of rows were found.",
        f"{len(originals):,} of {rows:,} rows repeat an earlier row in {where}, more than chance explains.",
        "Copies count as new cases, and make intervals too narrow. If a paste or a join made them, remove them.",
        Numbers.of(
            "copies",
            "How often each distinct row occurs.",
            ["times", "distinct rows"],
            [(1, rows - len(originals) - originals.nunique()), *times.head(10).items()],
        ),
        "repeats row " + (originals % COPY_STRIDE).astype(str),
    )


def _check_category_codes(table: Table, slopes: list[str], found: list[Grouping]) -> Finding:
    people = [grouping.members for grouping in found if grouping.is_person]
    derive = table.settings.derive
    coded = [
        name
        for name in slopes
        if name not in table.settings.units
        and (name in table.names and (name not in derive or parse(derive[name]).kind == "name"))
        and table.column(name).dtype.kind == "f"
        and looks_like_categories(table.column(name), people)
    ]
    first = "".join(coded[:1])
    return verdict(
        1,
        "category_codes",
        coded,
        "No predictor that is fitted as a number looks like codes for categories.",
        f"The whole numbers in {listing(coded)} look like codes for categories, but are fitted as amounts.",
        f"Write {joined(f'C({quoted(name)})' for name in coded)}, or name the levels in data.levels. For a real "
        f"amount, give its unit, such as data.units: {{{as_yaml(first)}: points}}.",
        Numbers.of(
            "categories",
            "The few values that each column takes.",
            ["column", "distinct values", "rows"],
            [(name, table.column(name).nunique(), int(table.column(name).count())) for name in coded],
        ),
    )


def _check_repeated_measures(found: list[Grouping]) -> Finding:
    def described(grouping: Grouping) -> str:
        members = grouping.members
        return (
            f"'{grouping.name}' has {members.nunique():,} values in {len(members):,} rows, "
            f"and {'is named like an identifier' if grouping.is_named else 'the outcome is alike within them'}"
        )

    sizes = {grouping.name: grouping.members.value_counts() for grouping in found}
    return verdict(
        1,
        "repeated_measures",
        found,
        "No column shows repeated measures that the models leave out.",
        f"The rows look like repeated measures, which no model allows for: {'; '.join(map(described, found))}.",
        f"Add {' + '.join(f'(1 | {quoted(grouping.name)})' for grouping in found)} to the formula, in place of any "
        "slope in that column. "
        "Rows that are taken as independent can make intervals too narrow.",
        Numbers.of(
            "repeats",
            "How many rows share each value.",
            ["column", "values", "fewest rows", "median", "most"],
            [
                (name, len(own), int(own.min()), significant(own.median()), int(own.max()))
                for name, own in sizes.items()
            ],
        ),
    )
