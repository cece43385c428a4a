"""Text files as people save them give the clean file's values, or a message that names the cause."""

import re

import pandas as pd
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eightstep.config import Data
from eightstep.data.formats import read_grid
from eightstep.data.table import Table
from eightstep.errors import UserError

CLEAN = "größe,dose,arm\n1.5,10,None\n2.25,,café\n-0.5,1200,None\n3,40,café\n"
EXPECTED = {"größe": [1.5, 2.25, -0.5, 3], "dose": [10, None, 1200, 40], "arm": ["None", "café", "None", "café"]}
ROWS = CLEAN.splitlines()
SPACES = CLEAN.replace(",,", ",NA,").replace(",", " ")
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def columns(content, names=EXPECTED, **data):
        (tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        table = Table(read_grid(tmp_path / "table.csv", encoding=data.get("encoding")), Data(path="", **data))
        frame = table.filtered().frame(names)
        return {name: [None if pd.isna(cell) else cell for cell in frame[name]] for name in frame}

    return columns


SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "whitespace": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "long title over spaces": "Growth of the plants in the second trial\n\n" + SPACES,
    "title as wide as spaces": "Trial of 2020\n\n" + SPACES,
    "short title over spaces": "Second trial\n" + SPACES,
    "title as wide as tabs": "The second trial\n" + CLEAN.replace(",", "\t"),
    "tabs after some cells": SPACES.replace(" None", ' \t"None"').replace(" café", " \tcafé"),
    "tabs that align": SPACES.replace(" ", "\t").replace("3\t", "3\t\t"),
    "semicolons": SEMICOLONS,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"').replace("-0.5", '"-0,5"'),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "german thousands": SEMICOLONS.replace("1200", "1.200"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows-1252": SEMICOLONS.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Trial of 2020, all sites\n\n" + CLEAN,
    "padded title": "Trial of 2020,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{row},,\n" for row in ROWS),
    "padding": CLEAN.replace(",", " ,  "),
    "footnote": CLEAN + "\nSource: the registry\n",
    "notes over two lines": "".join(f'{row},"a note,\nand more, here"\n' for row in ROWS),
    "typeset minus": CLEAN.replace("-", "−"),
    "write.csv": "".join(f'"{number or ""}",{row}\n' for number, row in enumerate(ROWS)),
    "write.table": "".join(f"{f'''"{number}",''' if number else ''}{row}\n" for number, row in enumerate(ROWS)),
} | {f"missing as {code}": CLEAN.replace(",,", f",{code},") for code in ["NA", "n/a", "NaN", ".", "#N/A", "NULL", "-"]}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_as_a_clean_file(read, form):
    assert read(SAVED[form]) == EXPECTED


@pytest.mark.parametrize("stray", ["<5", "n/a?", "12kg", "1O"])
def test_a_stray_entry_is_named_with_its_column_and_row(read, stray):
    content = "Title\n" + CLEAN.replace(",,", f",{stray},")
    with pytest.raises(UserError) as caught:
        read(content)
    assert f"column 'dose', row 4: '{stray}'" in str(caught.value)
    assert read(content, missing=[stray]) == EXPECTED
    advised = yaml.safe_load(re.search("data.missing, as ({.*})", str(caught.value))[1])
    assert advised == {"dose": [stray]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "2,25"), "row 3 has 4 cells"),
        (CLEAN.replace(",,", ","), "row 3 has 2 cells"),
        (CLEAN.replace("2.25", '"2,25"'), "mixes decimal marks"),
        (CLEAN.replace("3,40,café", "3,40,Café"), "differ only in case.*'Café'"),
        (CLEAN.replace("arm", "dose"), "2 columns are called 'dose'"),
        (CLEAN.replace("1.5,10,", '1.5,10,"'), "quotation mark"),
        ('größe,dose,arm\n1,1,a\n2,2,"\n3,3,"\n4,4,b\n', "row 3 has a quotation mark"),
        (CLEAN + "Total,1250,\n", "row 6 is a summary"),
        ("größe;dose;arm\n1,500;1;a\n2,250;2;b\n", "data.decimal"),
        ("1,2,3\n4,5,6\n", "header"),
        (ROWS[0], "no rows"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_one_column_beside_row_numbers_is_read(read):
    assert read('"","x"\n"1",2.5\n"2",4\n', ["x"]) == {"x": [2.5, 4]}
    assert read(",arm\n0,drug\n", ["arm"]) == {"arm": ["drug"]}


def test_a_comma_in_every_row_of_a_spaced_table_is_no_delimiter(read):
    assert read('"town" "x"\n"Ely, UK" 1\n"Ava, US" 2\n', ["town", "x"]) == {
        "town": ["Ely, UK", "Ava, US"],
        "x": [1, 2],
    }


def test_the_encoding_can_be_named(read):
    assert read("město,x\nPlzeň,1\n".encode("cp1250"), ["město"], encoding="cp1250") == {"město": ["Plzeň"]}


@pytest.mark.parametrize("level", ["β-agonist", "≥65", "µg", "Ö", "对照"])
def test_utf8_with_one_rare_sign_is_utf8(read, level):
    content = "arm,x\n" + f"{level},1.5\nplacebo,2.5\n" * 150
    assert read(content, ["arm"])["arm"][:2] == [level, "placebo"]


def test_another_encoding_is_not_guessed(read):
    with pytest.raises(UserError, match="data.encoding"):
        read("město,x\nŤuhýk,1\n".encode("cp1250"))


def test_a_numeric_code_for_missing_matches_any_spelling(read):
    assert read("x,z\n-99,1\n-99.0,1\n2,1\n", ["x"], missing=["-99"]) == {"x": [None, None, 2]}


def test_a_code_for_missing_applies_to_its_own_column(read):
    content = "smoker,falls,age\n9,9,999\n1,2,9\n"
    found = read(content, ["smoker", "falls", "age"], missing={"smoker": ["9"], "age": "999", "falls": []})
    assert found == {"smoker": [None, 1], "falls": [9, 2], "age": [None, 9]}
    assert read(content, ["smoker", "falls"], missing=["9"]) == {"smoker": [None, 1], "falls": [None, 2]}


def test_a_code_for_missing_is_matched_under_the_columns_own_marks(read):
    found = read("x;z\n9.000;1\n9.999;1\n9,0;1\n2,5;1\n", ["x"], missing={"x": ["9", "9999"]})
    assert found == {"x": [9000, None, None, 2.5]}


@pytest.mark.parametrize(
    ("column", "message"), [("dosis", "no column 'dosis'. Did you mean 'dose'"), ("half", "'half' is derived")]
)
def test_codes_for_missing_need_a_column_of_the_file(read, column, message):
    with pytest.raises(UserError, match=f"data.missing: .*{message}"):
        read(CLEAN, missing={column: ["9"]}, derive={"half": "dose / 2"})
    assert read(CLEAN, missing={"half": []}, derive={"half": "dose / 2"}) == EXPECTED


def test_listed_levels_take_in_other_spellings(read):
    content = "arm,x\nDrug,1\ndrug,1\n DRUG ,1\nplacebo,1\n"
    assert read(content, ["arm"], levels={"arm": ["placebo", "drug"]}) == {"arm": ["drug"] * 3 + ["placebo"]}


@pytest.mark.parametrize("second", ["2020-03-13", "13/03/2020", "03/13/2020", "13.03.2020", "13-Mar-2020"])
def test_dates_enter_through_functions(read, second):
    derive = {"days": "days_between(start, end)", "years": "years_between(start, end)", "when": "year(end)"}
    found = read(f"start,end\n2019-03-13,{second}\n", derive, derive=derive)
    assert found == {"days": [366], "years": [1], "when": [2020]}


@pytest.mark.parametrize("date_format", [None, "%Y-%m-%dT%H:%M:%S%z"])
def test_a_date_stays_in_its_own_time_zone(read, date_format):
    content = "at,x\n2023-01-01T00:10:00+09:00,1\n2023-12-31T23:00:00-0800,1\n2023-06-01T10:00:00Z,1\n"
    assert read(content, ["y"], derive={"y": "year(at)"}, date_format=date_format) == {"y": [2023] * 3}


@pytest.mark.parametrize(
    "time", ["0:05", "26:10:00", "7:30 PM", "1:02.35", "2 days 01:00:00", "1 days", "PT5M", "1h 5m"]
)
def test_a_time_is_a_category_only_if_listed_as_one(read, time):
    content = f"t,x\n{time},1\n{time},2\n"
    with pytest.raises(UserError, match=f"column 't', row 2: '{time}' is a time or a duration"):
        read(content, ["t"])
    assert read(content, ["t"], levels={"t": [time]}) == {"t": [time] * 2}


def test_an_ambiguous_day_and_month_need_a_format(read):
    content, derive = "day,x\n01/02/2020,1\n", {"days": 'days_between("2020-01-01", day)'}
    with pytest.raises(UserError, match="row 2: '01/02/2020'.*data.date_format"):
        read(content, derive, derive=derive)
    assert read(content, derive, derive=derive, date_format="%d/%m/%Y") == {"days": [31]}


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("-größe^2", [-2.25, -5.0625, -0.25, -9]),
        ("2 ^ 3 ^ 2 - 8 / 4 / 2 + 0 * größe", [511] * 4),
        ("dose / 10 - 1", [0, None, 119, 3]),
        ("ifelse(größe > 0, log2(4 * größe / größe), 0)", [2, 2, 0, 2]),
        ("ifelse(dose > 20, 'high', 'low')", ["low", None, "high", "high"]),
        ("ifelse(arm %in% c('None') & !(dose >= 100), 1, 0)", [1, 0, 0, 0]),
        ("ifelse(is_missing(dose), 0, pmin(dose, 30))", [10, 0, 30, 30]),
    ],
)
def test_expressions_read_as_in_r(read, expression, values):
    assert read(CLEAN, ["new"], derive={"new": expression}) == {"new": values}


def test_a_filter_drops_unknown_rows_and_spares_their_faults(read):
    assert read(CLEAN.replace("2.25", "<2"), ["größe"], where="dose < 100") == {"größe": [1.5, 3]}


words = st.text("abcdé ,;'\"$()", min_size=1, max_size=6).map(lambda text: "w" + " ".join(text.split()))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.floats(-1e12, 1e12), st.integers(-(10**6), 10**6), words), min_size=1, max_size=12),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "A title\n\n"]),
)
def test_what_was_saved_is_what_is_read(read, rows, dialect, encoding, title):
    table = pd.DataFrame([(0.5, 1, "first"), *rows], columns=["weight (kg)", "lambda", "class"])
    content = (title + table.to_csv(index=False, sep=dialect[0], decimal=dialect[1])).encode(encoding)
    assert read(content, table) == table.to_dict("list")
