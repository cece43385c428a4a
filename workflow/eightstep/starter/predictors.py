"""Which columns become predictors or groups, and why the others do not."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from eightstep.data.categories import is_category, to_category
from eightstep.data.category_codes import is_named_like_category, looks_like_categories
from eightstep.data.follow_up import follow_up
from eightstep.data.identifiers import (
    FEWEST_IDS,
    is_identifier,
    is_named_like_cluster,
    is_named_like_identifier,
    is_named_like_person,
    is_row_number,
)
from eightstep.data.names import is_named_like_quantity
from eightstep.data.repeats import unmodelled_groupings
from eightstep.data.syntax import quoted
from eightstep.model.families.categorical import Categorical
from eightstep.starter.outcome import Response
from eightstep.starter.reading import Reading
from eightstep.starter.restating import restatements

MOST_COLUMNS = 30
MOST_LEVELS = 15
ROWS_PER_COLUMN = 10
EVENTS_PER_COLUMN = 5
MOST_LOST_SHARE = 0.2
MOST_IMPUTED_SHARE = 0.4


@dataclass
class Choice:
    predictors: list[str] = field(default_factory=list)
    coded: list[str] = field(default_factory=list)
    """The columns whose numbers stand for categories."""
    groups: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    arm: str | None = None
    visit: str | None = None
    """The column that data.stack makes."""
    subject: str | None = None
    """For `repeated`."""

    @property
    def terms(self) -> list[str]:
        terms = {name: f"C({quoted(name)})" if name in self.coded else quoted(name) for name in self.predictors}
        if not self.visit:
            return list(terms.values())
        arm = f"{terms.pop(self.arm)} * " if self.arm else ""
        return [*terms.values(), f"{arm}C({quoted(self.visit)})"]


def choose_predictors(reading: Reading, response: Response) -> Choice:
    """In the table's order. How strongly a column goes with the outcome plays no part, unless it restates it."""
    y, frame = response.values, reading.frame.drop(columns=response.columns)
    if studies := response.studies:
        others = frame.columns.difference([studies.arm, *studies.groups], sort=False)
        left_out = dict.fromkeys(others, "for a meta-regression, add it to a formula")
        return Choice([*filter(None, [studies.arm])], [], studies.groups, reading.faults | left_out)
    outcomes = {name: why for name, why in _after_baseline(reading.frame, response.name).items() if name in frame}
    choice = Choice(left_out=reading.faults | outcomes)
    frame = frame.drop(columns=list(choice.left_out), errors="ignore")
    choice.groups = _plain_groups(reading, frame)
    choice.groups += _numbered_groups(reading, frame, y, choice.groups)
    for name in frame.columns.difference(choice.groups, sort=False):
        if why := _unusable(frame[name], reading.table.grid.column(name)):
            choice.left_out[name] = why
    usable = frame.drop(columns=[*choice.left_out, *choice.groups], errors="ignore")
    choice.left_out |= restatements(usable, y)
    if response.parts:
        choice.left_out |= restatements(usable, (y / response.size(reading.frame)).fillna(0).rename(response.name))

    people = [grouping.members for grouping in reading.groupings if grouping.is_person]
    kept = frame[choice.groups]
    for name in usable.columns.difference(list(choice.left_out), sort=False):
        values = frame[name]
        is_coded = not is_category(values) and _is_coded(values, people)
        filled = values.ffill().bfill() if values.isna().mean() <= MOST_IMPUTED_SHARE else values
        together = kept.assign(**{name: to_category(filled) if is_coded else filled})
        if why := _objection(together.dropna().drop(columns=choice.groups), response) or _follows_status(
            values, reading, response
        ):
            choice.left_out[name] = why
        else:
            kept = together
            choice.predictors.append(name)
            choice.coded += [name] * is_coded
    _add_further_groups(reading, response, choice)
    return choice


def _after_baseline(frame: pd.DataFrame, outcome: str) -> dict[str, str]:
    found = follow_up(frame)
    reasons = dict.fromkeys(found.times, "a follow-up time") | dict.fromkeys(found.statuses, "a status after follow-up")
    return {name: f"it looks like {what}, which is an outcome too" for name, what in reasons.items() if name != outcome}


def _plain_groups(reading: Reading, frame: pd.DataFrame) -> list[str]:
    """People and clusters by name, and labels with traits of their own. One that renames another is left out."""
    groups: list[str] = []
    for grouping in sorted(reading.groupings, key=lambda grouping: not grouping.is_named):
        name = grouping.name
        if name not in frame or frame[name].isna().mean() > MOST_LOST_SHARE or _repeats_group(frame, name, groups):
            continue
        levels = frame[name].nunique()
        is_cluster = is_named_like_cluster(name) and (grouping.is_laid_out or is_category(frame[name]) or levels > 12)
        is_numbered = (
            not grouping.is_numeric or grouping.is_named or grouping.is_laid_out or frame[name].min() in (1, 2)
        )
        is_unit = grouping.has_traits and not is_named_like_category(name) and not grouping.is_numeric
        if (
            (grouping.is_named or is_cluster or is_unit)
            and is_numbered
            and FEWEST_IDS <= levels <= 0.95 * frame[name].count()
        ):
            groups.append(name)
    return groups


def _numbered_groups(reading: Reading, frame: pd.DataFrame, y: pd.Series, named: list[str]) -> list[str]:
    """Ids by their layout, which would otherwise be fitted as numbers."""
    found = [
        grouping
        for grouping in reading.groupings
        if grouping.is_laid_out
        and grouping.is_numeric
        and grouping.name in frame
        and frame[grouping.name].notna().all()
    ]
    return [grouping.name for grouping in unmodelled_groupings(found, frame[named].join(y), str(y.name), named)]


def _repeats_group(frame: pd.DataFrame, name: str, groups: list[str]) -> bool:
    return any(
        len(frame[[name, group]].dropna().drop_duplicates()) == frame[name].nunique() == frame[group].nunique()
        for group in groups
    )


def _add_further_groups(reading: Reading, response: Response, choice: Choice) -> None:
    """Whatever a run would warn of as repeated measures."""
    frame = reading.frame[[*response.columns, *choice.predictors, *choice.groups]]
    labels = [
        *filter(None, [response.person]),
        *choice.groups,
        *choice.coded,
        *frame[choice.predictors].select_dtypes("category"),
    ]
    for grouping in unmodelled_groupings(reading.groupings, frame, response.name, labels):
        if grouping.name in reading.frame and reading.frame[grouping.name].isna().mean() <= MOST_LOST_SHARE:
            choice.left_out.pop(grouping.name, None)
            choice.predictors = [name for name in choice.predictors if name != grouping.name]
            choice.groups.append(grouping.name)


def _is_coded(values: pd.Series, people: list[pd.Series]) -> bool:
    is_pair = set(values.dropna().unique()) == {1, 2} and not is_named_like_quantity(str(values.name))
    return is_pair or looks_like_categories(values, people)


def _unusable(values: pd.Series, cells: pd.Series) -> str | None:
    name, levels = str(values.name), values.nunique()
    if values.dtype.kind == "M":
        return "a date; use it through days_between() or year()"
    if levels < 2:
        return "constant"
    is_unique = levels == values.count()
    is_index = name.casefold() in ("rownames", "row.names", "index", "row", "obs") or name.startswith("Unnamed")
    if (is_index and is_unique) or (is_row_number(cells) and not is_named_like_quantity(name)):
        return "a row number"
    is_named = is_named_like_identifier(name) or (is_named_like_person(name) and levels > MOST_LEVELS)
    is_label = is_category(values) or (is_named_like_cluster(name) and is_unique and (values % 1 == 0).all())
    if (is_named and levels >= FEWEST_IDS) or (is_label and is_identifier(name, levels, len(values))):
        return "an identifier"
    if is_category(values) and levels > MOST_LEVELS:
        return f"it has {levels:,} levels; merge some, or add (1 | {quoted(name)})"
    return None


def _follows_status(values: pd.Series, reading: Reading, response: Response) -> str | None:
    if not response.followed or not values.hasnans:
        return None
    blanks = values.isna().groupby(reading.frame[response.followed.columns[0]], observed=True).mean()
    is_one_sided = values.isna().sum() >= 3 and blanks.min() == 0 and blanks.max() > 2 * values.isna().mean()
    return "it is blank only for some outcomes, as if measured during follow-up" if is_one_sided else None


def _objection(rows: pd.DataFrame, response: Response) -> str | None:
    """Why the last column cannot join the others."""
    y = response.values[rows.index]
    if len(rows) < (1 - MOST_LOST_SHARE) * len(response.values) or y.nunique() < 2:
        return "too many of its values are missing"
    if (rows.nunique() < 2).any():
        return "it, or another predictor, would be constant in the complete rows"
    cases = len(rows) // ROWS_PER_COLUMN
    if response.parts:
        cases = min(len(rows) // 2, int(y.sum()) // EVENTS_PER_COLUMN)
    elif response.followed:
        cases = min(cases, response.followed.events // EVENTS_PER_COLUMN)
    elif response.family == Categorical.name:
        cases //= y.nunique() - 1
    elif y.nunique() == 2:
        cases = min(cases, y.value_counts().min() // EVENTS_PER_COLUMN)
    levels = rows.select_dtypes("category").nunique()
    width = rows.shape[1] - len(levels) + (levels - 1).sum()
    # A small experiment needs its few factors.
    if width > min(MOST_COLUMNS, max(1, cases, min(6, len(rows) // 4))):
        return "the model has enough columns for these rows"
    if any(is_identifier(str(name), count, len(rows)) for name, count in levels.items()):
        return "it has too many levels for these rows"
    columns = pd.get_dummies(rows.iloc[:: max(1, len(rows) // 5000)], drop_first=True, dtype=float).to_numpy(float)
    columns = columns[:, columns.std(axis=0) > 0]
    if columns.size and np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(columns.T)))[0] < 1e-8:
        return "it repeats other columns"
    last = rows.iloc[:, -1]
    if not is_category(last) and last.nunique() > 2:
        for name, other in rows.iloc[:5000, :-1].select_dtypes("number").items():
            if other.nunique() > 2 and abs(other.rank().corr(last.iloc[:5000].rank())) > 1 - 1e-9:
                return f"it is {name} on another scale"
    return None
