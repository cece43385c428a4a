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
