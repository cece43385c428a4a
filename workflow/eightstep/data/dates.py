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
_FORMATS = ["ISO8601", *(day + time for day in _NUMERIC_FORMATS + _NAMED_FORMATS for time in _TIMES)]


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


def to_dates(cells: pd.Series, date_format: str | None) -> pd.Series:
    formats = [date_format, "ISO8601"] if date_format else _FORMATS
    sample = cells.head(20)
    readings = [_parse(cells, option) for option in formats if _parse(sample, option).notna().any()]
    complete = [reading for reading in readings if reading.notna().all()]
    if not complete:
        row = max(readings, key=pd.Series.count).isna().idxmax() if readings else cells.index[0]
        raise UserError(
            f"column '{cells.name}', row {row}: cannot read '{cells[row]}' as a date. Mend it, list it in "
            f"{missing_advice(cells.name, cells[row])}, or give its format in data.date_format, such as '%d/%m/%y'."
        )
    dates = complete[0]
    for other in [] if date_format else complete[1:]:
        if (differs := dates != other).any():
            raise UserError(
                f"column '{cells.name}', row {differs.idxmax()}: '{cells[differs.idxmax()]}' could have the day or the "
                "month first. Say which in data.date_format, such as '%d/%m/%Y' or '%m/%d/%Y'."
            )
    if date_format and "%y" in date_format and (future := dates > pd.Timestamp.now()).any():
        raise UserError(
            f"column '{cells.name}', row {future.idxmax()}: the two-digit year of '{cells[future.idxmax()]}' "
            "reads as the future. Save the dates with four-digit years."
        )
    return dates
