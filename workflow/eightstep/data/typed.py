"""Files whose columns have types, as Parquet's and those of SPSS, Stata and SAS do, to a Grid."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat

from eightstep.data.grid import Grid, cell_text, check_row_count, column_name
from eightstep.errors import UserError

STATISTICAL: dict[str, tuple[str, Callable[..., Any]]] = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".por": ("SPSS", pyreadstat.read_por),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS", pyreadstat.read_xport),
}
# A date is a number with a display format, and pyreadstat knows few of those. Each maps to the unit that it counts.
_UNITS = {
    "Stata": {
        r"%-?t?d.*": "day",
        r"%-?tc.*": "millisecond",
        r"%-?tw.*": "week",
        r"%-?tm.*": "month",
        r"%-?tq.*": "quarter",
        r"%-?th.*": "half",
    },
    "SPSS": {r"[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS": "second", r"[DM]?TIME": "time"},
    "SAS": {
        r"DATETIME|(DATE|MDY)AMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)|NLDATM\w*|EURDFDT": "second",
        r"DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|YEAR|MONTH|(MON|DOW)NAME|QTRR?"
        r"|(WEEK|WORD)DAT[EX]|WEEK(DAY|[UVW])|JULIAN|JULDAY|(B|E|IS)8601DA|NLDATE\w*|EURDF\w+|MINGUO|NENGO": "day",
        r"TIME(AMPM)?|HHMM|HOUR|MMSS|TOD|(B|E|IS)8601(T[MZ]|LZ)|NLTIM\w+": "time",
    },
}
_MILLISECONDS = {"millisecond": 1, "second": 1000, "day": 86_400_000}
_MONTHS = {"month": 1, "quarter": 3, "half": 6}


def read_parquet(path: Path) -> Grid:
    check_row_count(pq.read_metadata(path).num_rows)
    return _grid(pq.read_table(path).to_pandas(ignore_metadata=True, integer_object_nulls=True))


def read_statistical(path: Path, encoding: str | None) -> Grid:
    program, read = STATISTICAL[path.suffix.lower()]
    if encoding and read is pyreadstat.read_por:
        raise UserError("data.encoding: a .por file has its own table of characters, and takes no encoding")
    options = {"encoding": encoding} if encoding else {}
    frame, metadata = read(str(path), disable_datetime_conversion=True, **options)
    labels = metadata.variable_value_labels
    for name in frame.select_dtypes("number"):
        values = frame[name]
        if metadata.readstat_variable_types[name] == "float":  # Widened to a double, 6.7 is 6.6999998.
            frame[name] = values.astype("float32")
        if unit := _unit(metadata.original_variable_types[name] or "", program):
            is_moment = values.notna() & ~values.isin(list(labels.get(name, [])))
            frame[name] = _column_text(values).mask(is_moment, _moments(values[is_moment], unit, program))
    is_sav = read is pyreadstat.read_sav
    declared = read(str(path), metadataonly=True, user_missing=True, **options)[1].missing_ranges if is_sav else {}
    return replace(
        _grid(frame),
        value_labels={column_name(name): _labels(codes) for name, codes in labels.items()},
        declared_missing={
            column_name(name): [(span["lo"], span["hi"]) for span in spans] for name, spans in declared.items()
        },
    )


def _unit(display: str, program: str) -> str | None:
    matching = (unit for names, unit in _UNITS[program].items() if re.fullmatch(rf"(?i)(?:{names})[\d.]*", display))
    return next(matching, None)


def _moments(values: pd.Series, unit: str, program: str) -> pd.Series:
    """As text. A week, month, quarter or half-year is its first day."""
    if unit == "time":
        return pd.Series(values.to_numpy("timedelta64[s]"), values.index).astype(object).astype("str")
    origin, counts = np.datetime64("1582-10-14" if program == "SPSS" else "1960-01-01"), values.to_numpy(float)
    if unit in _MILLISECONDS:
        dates = origin + (counts * _MILLISECONDS[unit]).round().astype("timedelta64[ms]")
    else:
        months, days = (counts // 52 * 12, counts % 52 * 7) if unit == "week" else (counts * _MONTHS[unit], 0 * counts)
        dates = origin.astype("datetime64[M]") + months.astype("timedelta64[M]") + days.astype("timedelta64[D]")
    return pd.Series(np.datetime_as_string(dates, unit="auto"), values.index, dtype="str")


def _grid(frame: pd.DataFrame) -> Grid:
    check_row_count(len(frame))
    frame = frame.set_axis(range(1, len(frame) + 1)).rename(columns=column_name)
    return Grid(
        pd.DataFrame({j: _column_text(values) for j, (_, values) in enumerate(frame.items())}).set_axis(
            frame.columns, axis=1
        ),
        stored_levels={
            str(name): [cell_text(level).strip() for level in values.cat.categories]
            for name, values in frame.select_dtypes("category").items()
        },
        ordered=frozenset(str(name) for name, values in frame.select_dtypes("category").items() if values.cat.ordered),
        stored_numbers={
            str(name): frame.index
            for name, values in frame.items()
            if pd.api.types.infer_dtype(values) in ("floating", "integer", "decimal")
        },
    )


def _labels(codes: dict[Any, str]) -> dict[str, str]:
    ordered = sorted(codes, key=lambda code: (isinstance(code, str), code))
    texts = _column_text(pd.Series(ordered))
    return {text: codes[code].strip() for code, text in zip(ordered, texts, strict=True)}


def _column_text(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "fiu":
        return values.astype(object).map(cell_text, na_action="ignore").astype("str").fillna("").str.strip()
    text = pa.array(values).cast(pa.large_string()).to_pandas().set_axis(values.index).fillna("")
    if values.dtype.kind == "f" and (long := values.abs().between(1e9, 2**53) & (values == values.round())).any():
        return text.mask(long, _column_text(values[long].astype("int64")))  # Arrow would give a long code an exponent.
    return text
