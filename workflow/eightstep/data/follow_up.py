"""Times to an event, and the columns that say whether the event was seen or the time censored."""

from dataclasses import dataclass

import pandas as pd

from eightstep.data.categories import is_category
from eightstep.data.identifiers import is_named_like_person
from eightstep.data.names import has_word, words

EVENT = (
    r"event|dead|death|died|\w*relapsed?|recur\w*|progress\w*|fail|failed|failure|arrest|infect|infected|"
    "mort|mortality|deceased|case|positive"
)
_CENSORING = r"\w*cens|\w*censor\w*|delta|fustat"
_STATUS = rf"{EVENT}|{_CENSORING}|status|stat|alive|survived|vital"
_NO_STATUS = r"marital|smok\w*|employ\w*|social|socio\w*|economic|insurance|performance|menopaus\w*|hiv|er|pr"
_FOLLOW_UP = (
    r"\w*time|t|tte|surv\w*|follow\w*|fu|futime|os|pfs|dfs|rfs|dur|duration|durat|spell|t?stop|tend|exit|lenfol"
)
_UNIT = r"hour|day|week|month|year|yr|cycle"
_WATCHED = r"study|trial|observed|obs|risk|free|remission"


@dataclass(frozen=True)
class FollowUp:
    times: list[str]
    statuses: list[str]


def follow_up(frame: pd.DataFrame) -> FollowUp:
    """Both lists are empty unless the table has both a time and a status."""
    has_visits = any(is_named_like_person(name) and 5 <= frame[name].nunique() < len(frame) / 2 for name in frame)
    times = [name for name in frame if _is_time(frame[name]) and frame[name].nunique() > (15 if has_visits else 4)]
    few = [name for name in frame if 2 <= frame[name].nunique() <= 4 and name not in times]
    statuses = [
        name
        for name in few
        if _is_named_status(frame[name]) or any(_ends_with_study(frame[time], frame[name]) for time in times)
    ]
    return FollowUp(times, statuses) if times and statuses else FollowUp([], [])


def censoring_columns(frame: pd.DataFrame, outcome: str) -> list[str]:
    """The columns that suggest that some values of the outcome are only lower bounds."""
    if outcome in (found := follow_up(frame)).times:
        return found.statuses
    if found.times or frame[outcome].nunique() <= 4:
        return []
    return [name for name in frame if has_word(name, _CENSORING) and frame[name].nunique() == 2]


def _is_time(values: pd.Series) -> bool:
    name = str(values.name)
    if (
        values.dtype.kind != "f"
        or values.min() < 0
        or values.isna().all()
        or has_word(name, "age|birth|educ\\w*|protime")
    ):
        return False
    counts = values.value_counts()
    is_schedule = counts.iloc[len(counts) // 2] >= max(3, (0.7 if len(counts) <= 10 else 0.95) * counts.iloc[0])
    is_calendar = values.between(1800, 2100).all()
    is_bare_unit = has_word(name, _UNIT) and (len(words(name)) == 1 or has_word(name, f"to|until|{_WATCHED}|{_STATUS}"))
    return (has_word(name, _FOLLOW_UP) or is_bare_unit) and not is_schedule and not is_calendar


def _is_named_status(values: pd.Series) -> bool:
    name = str(values.name)
    if is_category(values) and any(has_word(level, f"{_CENSORING}|dead|died|alive") for level in values.cat.categories):
        return True
    is_short = words(name) == ["d"]
    return (is_short or has_word(name, _STATUS)) and not has_word(name, _NO_STATUS)


def _ends_with_study(time: pd.Series, status: pd.Series) -> bool:
    """All who had no event were followed for the longest time."""
    is_last = (time == time.max()).groupby(status).agg(["mean", "size"])
    has_survivors = ((is_last["mean"] == 1) & (is_last["size"] >= 5)).any()
    return bool(len(is_last) == 2 and has_survivors and is_last["mean"].min() < 0.5)


def continued_by(entry: pd.Series, exit_: pd.Series, members: pd.Series) -> bool:
    """Whether most rows that are not the first of their label begin just where another of its rows ended."""
    rows = pd.DataFrame({"member": members, "entry": entry, "exit": exit_}).dropna().sort_values(["member", "entry"])
    is_later = rows["member"].duplicated()
    return bool(is_later.any() and (rows["entry"] == rows["exit"].shift())[is_later].mean() > 0.5)
