"""Which cells stand for a missing value."""

from collections.abc import Collection, Mapping

import pandas as pd

from eightstep.data.numbers import as_number, is_ambiguous
from eightstep.data.yaml_text import flow_map
from eightstep.errors import UserError

UNCALCULATED = "#UNCALCULATED"
_BROKEN = ["#ref!", "#name?", "#spill!", "#calc!", "#getting_data", UNCALCULATED.lower()]
_MISSING = ["", "na", "n/a", "n.a.", "nan", "null", "<na>", ".", "?"]
_MISSING += ["#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!"]
# These can be real levels of a category.
_PLACEHOLDERS = ["none", "missing", "unknown", "-", "--", "–", "—"]
NO_ANSWER = r"refused|declined|do(?:n.?t| not) know|no answer|not (?:answered|asked|recorded|stated)|missing"


def missing_advice(column: object, *codes: str) -> str:
    return f"data.missing, as {flow_map({str(column): codes})}"


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(_MISSING)


def is_placeholder(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(_PLACEHOLDERS)


def present(cells: pd.Series, codes: list[str], labels: Mapping[str, str], levels: Collection[str]) -> pd.Series:
    """The cells that hold a value. A labelled code may be listed by its label, and a listed level is never missing."""
    words = [code.lower() for code in codes]
    words += [code.lower() for code, label in labels.items() if label.lower() in words]
    lowered = cells.str.lower()
    absent = lowered.isin(_MISSING + words)
    _refuse_broken(cells[lowered.isin(_BROKEN) & ~absent])
    if numbers := _numeric(codes):
        distinct = cells.drop_duplicates()
        plain = distinct[~is_ambiguous(distinct)]  # 9.000 waits until its mark is known.
        written = pd.to_numeric(plain.str.replace(",", ".").str.replace("−", "-"), errors="coerce")
        absent |= cells.isin(plain[written.isin(numbers)])
    cells = cells[~absent | cells.isin(list(levels))] if levels else cells[~absent]
    return cells if cells.str.isascii().all() else cells.str.normalize("NFC")


def _refuse_broken(cells: pd.Series) -> None:
    for row, cell in cells.items():
        fault = "a formula has no stored value. Open the workbook in a spreadsheet program and save it"
        raise UserError(
            f"column '{cells.name}', row {row}: "
            + (fault if cell == UNCALCULATED else f"'{cell}' is a formula that failed. Mend it")
            + f", or list it in {missing_advice(cells.name, cell)}."
        )


def without_codes(values: pd.Series, codes: list[str]) -> pd.Series:
    return values[~values.isin(_numeric(codes))] if codes else values


def _numeric(codes: list[str]) -> list[float]:
    return [number for code in codes if (number := as_number(code)) is not None]
