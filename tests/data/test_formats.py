import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from eightstep.config import Data
from eightstep.data.formats import read_grid
from eightstep.data.table import Table
from eightstep.errors import UserError

TABLE = pd.DataFrame(
    {
        "dose": [0, 0.1 + 0.2, np.nan, 1e-7],
        "arm": ["None", "drug", "drug", "None"],
        "day": [datetime.date(2020, 1, day) for day in (2, 3, 4, 5)],
    }
)
WRITERS = {
    "xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": pd.DataFrame.to_parquet,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


def workbook_of(folder, *rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(folder / "table.xlsx")
    return folder / "table.xlsx"


def table_of(path, sheet=None, **data):
    return Table(read_grid(path, sheet), Data(path="", **data))


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_numbers_levels_and_dates(tmp_path, suffix):
    WRITERS[suffix](TABLE, path := tmp_path / f"table.{suffix}")
    table = table_of(path, derive={"days": 'days_between("2020-01-01", day)'})
    assert list(table.column("dose")) == pytest.approx(list(TABLE["dose"]), rel=1e-14, abs=0, nan_ok=True)
    assert list(table.column("arm")) == list(TABLE["arm"])
    assert list(table.column("days")) == [1, 2, 3, 4]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_become_levels_in_the_order_of_their_codes(tmp_path, suffix):
    labels = {"arm": {1: "placebo", 2: "drug"}, "age": {999: "refused"}}
    table = pd.DataFrame({"arm": [2, 1, 2], "age": [30, 999, 41]})
    WRITERS[suffix](table, path := tmp_path / f"table.{suffix}", variable_value_labels=labels)
    arm = table_of(path).column("arm")
    assert (list(arm), list(arm.cat.categories)) == (["drug", "placebo", "drug"], ["placebo", "drug"])
    with pytest.raises(UserError, match="999 is labelled 'refused'"):
        table_of(path).column("age")
    assert table_of(path, missing=["refused"]).column("age").mean() == 35.5


def test_a_workbook_with_several_sheets_needs_one_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "table.xlsx") as workbook:
        TABLE.head(2).to_excel(workbook, sheet_name="pilot")
        TABLE.to_excel(workbook, sheet_name="main")
    with pytest.raises(UserError, match="'pilot', 'main'.*data.sheet"):
        read_grid(path)
    assert len(table_of(path, "main").column("dose")) == 4


def test_a_cell_that_is_merged_downwards_belongs_to_each_of_its_rows(tmp_path):
    visits = pd.DataFrame({"patient": [7, 7, 8, 8], "week": [1, 2, 1, 2], "y": 1.5}).set_index(["patient", "week"])
    visits.to_excel(path := tmp_path / "table.xlsx", startrow=1, startcol=2, merge_cells=True)
    assert list(table_of(path).column("patient")) == [7, 7, 8, 8]


@pytest.mark.parametrize("suffix", [*WRITERS, "sas7bdat"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"table.{suffix}").write_text("x,y\n1,2\n")
    with pytest.raises(UserError, match=f"table.{suffix}: cannot read it"):
        read_grid(path)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("time", [datetime.time(8, 30), datetime.timedelta(days=3), datetime.timedelta(seconds=90)])
def test_stored_times_and_durations_are_refused(tmp_path, suffix, time):
    if suffix == "xlsx":
        path = workbook_of(tmp_path, ["t", "y"], [time, 1], [time, 2])
    else:
        pd.DataFrame({"t": [time] * 2}).to_parquet(path := tmp_path / "table.parquet")
    with pytest.raises(UserError, match="column 't', row .* a time or a duration"):
        table_of(path).column("t")


def test_a_stored_number_keeps_its_value_under_a_decimal_comma(tmp_path):
    path = workbook_of(tmp_path, ["x", "y"], [2.625, 1], ["1,250", 2], [7, 3])
    assert list(table_of(path, decimal=",").column("x")) == [2.625, 1.25, 7]
    pd.DataFrame({"x": [2.625, 1.375]}).to_parquet(path := tmp_path / "table.parquet")
    assert list(table_of(path, decimal=",").column("x")) == [2.625, 1.375]


@pytest.mark.parametrize("others", [1.5, "drug"])
@pytest.mark.parametrize(
    ("cell", "message"), [("#REF!", "'#REF!'"), ("#NAME?", "'#NAME"), ("=B3*2", "a formula has no")]
)
def test_a_broken_formula_is_neither_missing_nor_a_level(tmp_path, others, cell, message):
    table = table_of(workbook_of(tmp_path, ["x", "y"], [others, 1], [cell, 2], [others, "#N/A"]))
    with pytest.raises(UserError, match=f"column 'x', row 3: {message}"):
        table.column("x")
    assert list(table.column("y").fillna(0)) == [1, 2, 0]


def test_numbers_saved_as_text_take_the_mark_of_other_text_or_ask(tmp_path):
    assert list(table_of(workbook_of(tmp_path, ["x", "y"], ["1.200", "0,5"], ["40", 1.5])).column("x")) == [1200, 40]
    with pytest.raises(UserError, match="row 2: the mark in '1.200'.*data.decimal"):
        table_of(workbook_of(tmp_path, ["x", "y"], ["1.200", 0.5], ["40", 1.5])).column("x")


def test_a_last_row_of_formulas_without_values_is_not_lost(tmp_path):
    with pytest.raises(UserError, match="column 'x', row 4: a formula has no stored value"):
        table_of(workbook_of(tmp_path, ["x", "y"], [1, 2], [3, 4], ["=A3+2", "=B3+2"])).column("x")


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "table.xlsx") as workbook:
        TABLE.to_excel(workbook, sheet_name="main")
        TABLE.head(2).to_excel(workbook, sheet_name="choices")
        workbook.sheets["choices"].sheet_state = "hidden"
    assert (len(read_grid(path).cells), len(read_grid(path, "choices").cells)) == (4, 2)


def test_statas_floats_are_the_numbers_that_were_typed(tmp_path):
    pd.DataFrame({"x": np.float32([5.7, 0.1, 16777218])}).to_stata(path := tmp_path / "table.dta")
    assert list(table_of(path).column("x")) == [5.7, 0.1, 16777218]


@pytest.mark.parametrize(
    ("suffix", "display", "stored"),
    [
        ("dta", "%tdDD/NN/YY", 22371),
        ("dta", "%-td", 22371),
        ("dta", "%tcDDmonCCYY_HH:MM", 22371 * 86_400_000),
        ("dta", "%tm", 735),
        ("dta", "%tq", 245),
        ("xpt", "MONYY7.", 22371),
        ("xpt", "DDMMYYS10.", 22371),
        ("xpt", "DTDATE9.", 22371 * 86_400),
        ("sav", "MOYR8", 160_146 * 86_400),
        ("sav", "QYR8", 160_146 * 86_400),
    ],
)
def test_a_date_is_a_date_however_it_is_shown(tmp_path, suffix, display, stored):
    table = pd.DataFrame({"day": [stored, np.nan], "y": 1})
    WRITERS[suffix](table, path := tmp_path / f"table.{suffix}", variable_format={"day": display})
    assert list(table_of(path).column("day")) == [pd.Timestamp("2021-04-01"), pd.NaT]


@pytest.mark.parametrize(("suffix", "display"), [("sav", "DTIME11"), ("xpt", "MMSS5.")])
def test_a_number_shown_as_a_time_is_refused(tmp_path, suffix, display):
    WRITERS[suffix](
        pd.DataFrame({"t": [90.0, 86400]}), path := tmp_path / f"t.{suffix}", variable_format={"t": display}
    )
    with pytest.raises(UserError, match="a time or a duration"):
        table_of(path).column("t")


def test_long_codes_keep_their_labels(tmp_path):
    labels = {"site": {410000000002: "north", 410000000003: "south"}}
    table = pd.DataFrame({"site": [410000000003.0, 410000000002.0]})
    pyreadstat.write_sav(table, path := tmp_path / "table.sav", variable_value_labels=labels)
    assert list(table_of(path).column("site")) == ["south", "north"]


def test_a_setting_that_the_format_cannot_use_is_refused(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"X": [1.0, 2.0]}), path := tmp_path / "table.por")
    assert list(table_of(path).column("X")) == [1, 2]
    with pytest.raises(UserError, match="data.encoding"):
        read_grid(path, encoding="cp1250")
    with pytest.raises(UserError, match="data.sheet"):
        read_grid(path, sheet="main")
