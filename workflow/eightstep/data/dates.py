"""Text to dates, never by guessing between day and month."""

import re

import pandas as pd

from eightstep.data.missing import missing_advice
from eightstep.errors import UserError

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})"
    rf"|\d{{1,2}}[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})(?:[T ]\d{{1,2}}:\d\d.*)?"
)
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)$"
_TIME = (
    r"(?i)-?(?:\d+ days?,? \+?)?\d+:[0-5]\d(?::[0-5]\d)?(?:[.,]\d+)? ?(?:[ap]\.?m\.?|h|z|[-+]\d\d:?\d\d)?"
    r"|\d\d? ?[ap]m|P(?:\d+D)?T(?:[\d.]+[HMS])+|(?:\d+ ?(?:[dhms]|hrs?|min|sec) ?){2,4}|\d+h\d\d"
)
_NUMERIC_FORMATS = [
    sep.join(order) for sep in "/.-" for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
]
_NAMED_FORMATS = ["%d-%b-%Y", "%d %b %Y", "%d%b%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_NUMERIC_MOMENTS = [day + time for day in _NUMERIC_FORMATS for time in _TIMES]
_FORMATS = ["ISO8601", *_NUMERIC_MOMENTS, *(day + time for day in _NAMED_FORMATS for time in _TIMES)]


def looks_like_dates(cells: pd.Series, date_format: str | None) -> bool:
    sample = cells.head(1000)
    matches = sample.str.fullmatch(_DATE)
    if date_format:
        matches |= _parse(sample, date_format).notna()
    return bool(matches.mean() > 0.5)


def refuse_times(cells: pd.Series) -> None:
    """Whether 1:30 is 90 minutes or 90 seconds, only the user knows."""
    sample = cells.head(1000)
    times = sample.str.fullmatch(_TIME)
    if times.mean() > 0.5 or (times := sample.isin(["0 days", "1 days"])).any():  # As pandas writes whole days.
        raise UserError(
            f"column '{cells.name}', row {times.idxmax()}: '{cells[times.idxmax()]}' is a time or a duration. Save the "
            "column as plain numbers in one unit, or list its levels in data.levels if it is a category."
        )


def _parse(cells: pd.Series, date_format: str) -> pd.Series:
    """The day and time as written: moving them to UTC could change the day, and the year."""
    codes, distinct = cells.factorize()
    local, local_format = distinct.str.replace(_ZONE, r"\1", regex=True), re.sub(" ?%[zZ]$", "", date_format)
    try:
        dates = pd.to_datetime(local, format=local_format, errors="coerce", utc=True).tz_localize(None)
    except ValueError as error:
        raise UserError(f"data.date_format: {error}") from None
    return pd.Series(dates.take(codes), cells.index, name=cells.name)


def _readings(cells: pd.Series, formats: list[str]) -> dict[str, pd.Series]:
    sample = cells.head(20)
    return {option: _parse(cells, option) for option in formats if _parse(sample, option).notna().any()}


def to_dates(cells: pd.Series, date_format: str | None) -> pd.Series:
    readings = list(_readings(cells, [date_format, "ISO8601"] if date_format else _FORMATS).values())
    complete = [reading for reading in readings if reading.notna().all()]
    if not complete:
        raise _unreadable(cells, max(readings, key=pd.Series.count).isna().idxmax() if readings else cells.index[0])
    for other in [] if date_format else complete[1:]:
        _refuse_two_readings(cells, complete[0] != other)
    _refuse_wrong_century(cells, complete[0], date_format)
    return complete[0]


def later_formats(cells: pd.Series, date_format: str | None) -> list[str]:
    """The formats that another table may use beside these dates: none with day and month the other way round."""
    if date_format:
        return [date_format, "ISO8601"]
    fitting = {option[:2] for option, dates in _readings(cells, _NUMERIC_MOMENTS).items() if dates.notna().all()}
    ruled_out = {"%d", "%m"} - fitting if fitting - {"%Y"} else set()
    return [option for option in _FORMATS if option not in _NUMERIC_MOMENTS or option[:2] not in ruled_out]


def each_to_date(cells: pd.Series, formats: list[str], date_format: str | None) -> pd.Series:
    """Each cell by itself, so that no other row settles whether its day or its month is first."""
    dates = _parse(cells, formats[0]) if date_format else _parse(cells[cells.str.fullmatch(_DATE)], formats[0])
    dates = dates.reindex(cells.index).astype("datetime64[us]")
    rest = cells[dates.isna() & cells.str.fullmatch(_DATE)]
    for option in formats[1:] if len(rest) else ():
        found = _parse(rest, option).dropna()
        _refuse_two_readings(cells, dates[found.index].fillna(found) != found)
        dates = dates.fillna(found)
    if dates.isna().any():
        raise _unreadable(cells, dates.isna().idxmax(), " as a date like the training table's")
    _refuse_wrong_century(cells, dates, date_format)
    return dates


def _unreadable(cells: pd.Series, row: int, how: str = " as a date") -> UserError:
    return UserError(
        f"column '{cells.name}', row {row}: cannot read '{cells[row]}'{how}. Mend it, list it in "
        f"{missing_advice(cells.name, cells[row])}, or give its format in data.date_format, such as '%d/%m/%y'."
    )


def _refuse_two_readings(cells: pd.Series, differs: pd.Series) -> None:
    if differs.any():
        raise UserError(
            f"column '{cells.name}', row {differs.idxmax()}: '{cells[differs.idxmax()]}' could have the day or the "
            "month first. Say which in data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
        )


def _refuse_wrong_century(cells: pd.Series, dates: pd.Series, date_format: str | None) -> None:
    if date_format and "%y" in date_format:
        future = (dates > pd.Timestamp.now()) & _parse(cells, date_format).notna()
        if future.any():
            raise UserError(
                f"column '{cells.name}', row {future.idxmax()}: the two-digit year of '{cells[future.idxmax()]}' "
                "reads as the future. Save the dates with four-digit years."
            )
