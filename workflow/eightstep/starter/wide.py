"""A table that has a column for each visit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from eightstep.config import Stack
from eightstep.data.identifiers import is_named_like_person
from eightstep.data.names import has_word
from eightstep.data.stacking import ROW

_UNITS = {
    "day": "d|days?",
    "week": "w|wks?|weeks?",
    "month": "m|mo|mos|mths?|months?",
    "year": "yrs?|years?",
    "hour": "h|hrs?|hours?",
    "visit": "v|visit|t|time|wave|fu",
}
_UNIT = "|".join(_UNITS.values())
_WHEN = rf"(?:(?P<before>{_UNIT})[ _.]?)?(?P<number>\d+)(?:[ _.]?(?P<after>{_UNIT}))?"
_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(?P<stem>){_WHEN}", rf"(?P<stem>.+?)(?:[ _.]|(?=\d)){_WHEN}", rf"{_WHEN}[ _.](?P<stem>.+)")
]
_BASELINE = "pre|base|baseline|bl"
_ARM = "arm(?:cd)?|treat|treatment|trt[pa]?|tx|rx|group|intervention|allocation|condition|therapy"


@dataclass(frozen=True)
class Wide:
    stack: Stack
    is_plain: bool
    """Whether the names say that they are times. Bare numbers could be the items of a questionnaire."""
    others: list[str]
    """The columns of other measures that were taken at those visits."""


def _parsed(name: str) -> tuple[str, str, int] | None:
    """Its stem, its unit of time and its number."""
    if not (found := next(filter(None, (pattern.fullmatch(name) for pattern in _NAMES)), None)):
        return None
    written = found["before"] or found["after"] or ""
    unit = next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, written, re.IGNORECASE)), "")
    return found["stem"], unit, int(found["number"])


def find_wide(columns: Iterable[str], outcome: str) -> Wide | None:
    """`outcome` is one visit's column, or what their names share. The time 0 stays a column, as the baseline."""
    names = list(columns)
    later = {name: own for name in names if (own := _parsed(name)) and own[2]}
    stem = later[outcome][0] if outcome in later else None if outcome in names else outcome
    visits = dict(sorted(((name, own) for name, own in later.items() if own[0] == stem), key=lambda pair: pair[1]))
    numbers = {own[2] for own in visits.values()}
    if len({own[1] for own in visits.values()}) != 1 or not 1 < len(numbers) == len(visits):
        return None
    unit = next(iter(visits.values()))[1]
    values, time = (own + "_" * (own in names) for own in (stem or "outcome", unit or "visit"))
    stack = Stack(columns={name: str(own[2]) for name, own in visits.items()}, values=values, names=time)
    others = [name for name, own in later.items() if own[0] != stem and own[1] == unit and own[2] in numbers]
    has_baseline = any(name.startswith(str(stem)) and has_word(name, _BASELINE) for name in names)
    return Wide(stack, bool(unit or has_baseline or outcome not in names), others)


def subject_of(cells: pd.DataFrame) -> str:
    ids = (name for name, own in cells.items() if is_named_like_person(str(name)) and own.is_unique and own.all())
    return str(next(ids, ROW))


def arm_among(predictors: list[str], frame: pd.DataFrame) -> str | None:
    named = [name for name in predictors if has_word(name, _ARM) and frame[name].nunique() <= 7]
    return named[0] if len(named) == 1 else None
