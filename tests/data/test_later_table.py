"""Another table is read as the training table was: no row's value depends on other rows, or on the file's format."""

import pandas as pd
import pyreadstat
import pytest

from eightstep.config import Data
from eightstep.data.categories import as_labels
from eightstep.data.formats import read_grid, read_later_grid
from eightstep.data.later_table import LaterTable
from eightstep.data.table import Table
from eightstep.errors import UserError

GERMAN = "x;y\n2.400;0,5\n870;1,5\n"
ENGLISH = "x,y\n2.400,0.5\n870,1.5\n"
PEOPLE = "sex,site,kg,m\nf,A,60,1.6\nm,A,80,1.8\nx,B,70,1.7\n"
ARMS = {"variable_value_labels": {"x": {1: "placebo", 2: "drug", 3: "unused", 9: "refused"}}}


def stored(suffix, values, **options):
    writers = {"xlsx": lambda table, path: table.to_excel(path, index=False), "parquet": pd.DataFrame.to_parquet}
    write = writers.get(suffix) or getattr(pyreadstat, f"write_{suffix}")
    return suffix, lambda path: write(pd.DataFrame({"x": values, "y": 1}), path, **options)


@pytest.fixture
def later(tmp_path):
    def saved(name, content):
        if isinstance(content, tuple):
            content[1](path := tmp_path / f"{name}.{content[0]}")
        else:
            (path := tmp_path / f"{name}.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def column(first, second, name="x", group=False, **data):
        groups, encoding = [name] * group, data.get("encoding")
        training = Table(read_grid(saved("first", first), encoding=encoding), Data(path="", **data), groups).filtered()
        grid = read_later_grid(saved("second", second), training.names, encoding)
        values = LaterTable(grid, training, [name] * (not group), groups).column(name)
        return [None if pd.isna(value) else value for value in (as_labels(values) if group else values)]

    return column


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        (GERMAN, "id\tx\n1\t3.100\n2\t45\n", [3100, 45]),
        (GERMAN, "x\n3,125\n4,5\n", [3.125, 4.5]),
        (GERMAN, "id,x\n1,3.5\n", [3.5]),
        (GERMAN, stored("xlsx", [3.125, "3.125"]), [3.125, 3125]),
        (ENGLISH, "x\n3.100\n3,100\n", [3.1, 3100]),
        (ENGLISH, "id;x\n1;-\n2;unknown\n", [None, None]),
        (stored("dta", [1.5, 2]), "id,x\n1,3.125\n", [3.125]),
        (stored("xlsx", [1.5, 2]), "id;x\n1;3,125\n2;4,5\n", [3.125, 4.5]),
    ],
)
def test_numbers_keep_the_training_tables_marks(later, first, second, values):
    assert later(first, second) == values


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (GERMAN, "id,x\n1,3.100\n"),
        (GERMAN, "x\n3.100\n4.5\n"),
        (ENGLISH, "id;x\n1;3,100\n"),
        (stored("dta", [1.5, 2]), "x\n3,100\n"),
        (stored("dta", [1.5, 2]), "x\n3.100\n4,5\n"),
    ],
)
def test_a_mark_in_doubt_is_asked_about(later, first, second):
    with pytest.raises(UserError, match="column 'x', row 2: the mark in '3.100'"):
        later(first, second)


def test_dates_keep_the_order_of_day_and_month(later):
    day_first, iso = "x,y\n25/03/2021,1\n", "x,y\n2021-03-25,1\n"
    assert later(day_first, "x\n04/05/2021\n2021-05-04\n4.5.2021\n") == [pd.Timestamp("2021-05-04")] * 3
    assert later(iso, "x\n04/05/2021\n", date_format="%m/%d/%Y") == [pd.Timestamp("2021-04-05")]
    with pytest.raises(UserError, match="row 3: cannot read '05/25/2021'"):
        later(day_first, "x\n04/05/2021\n05/25/2021\n")
    with pytest.raises(UserError, match="row 2: '04/05/2021' could have the day or the month first"):
        later(iso, "x\n04/05/2021\n25/05/2021\n")


def test_a_labelled_level_may_be_given_by_code_or_by_label(later):
    first = stored("sav", [1, 2, 9], missing_ranges={"x": [9]}, **ARMS)
    assert later(first, "x\n2\nplacebo\n1.0\n9\nrefused\n") == ["drug", "placebo", "placebo", None, None]
    swapped = stored("dta", [1, 2], variable_value_labels={"x": {1: "drug", 2: "placebo"}})
    assert later(first, swapped) == ["drug", "placebo"]
    assert later(first, "x\ndrug\n1\n", levels={"x": {"1": "old", "2": "new"}}) == ["new", "old"]
    with pytest.raises(UserError, match="'unused' in row 2, a level that the model has not seen"):
        later(first, "x\n3\n")


def test_a_cell_that_is_one_levels_code_and_anothers_label_is_refused(later):
    with pytest.raises(UserError, match="'1' in row 2, which may or may not be .*'0' or '1'"):
        later(stored("dta", [1, 2], variable_value_labels={"x": {1: "0", 2: "1"}}), "x\n1\n")


def test_codes_for_missing_among_numbers_are_known_from_the_training_labels(later):
    first = stored("dta", [0, 1, 2, 3], variable_value_labels={"x": {-1: "Refused", 0: "no children"}})
    assert later(first, "x\n-1\nno children\n", missing={"x": ["refused"], "y": ["9"]}) == [None, 0]
    with pytest.raises(UserError, match="row 2: -1 is labelled 'Refused'"):
        later(first, "x\n-1\n")


def test_a_category_stays_one_whatever_the_later_cells_look_like(later):
    assert later("x,y\nNone,1\nYes,1\nnew drug,1\n", "x\nNone\nnew drug\nYES\n") == ["None", "new drug", "Yes"]


def test_a_later_file_may_be_utf8_beside_a_named_encoding(later):
    first = "x,y\nPlzeň,1\nBrno,2\n".encode("cp1250")
    for encoding in ("utf-8", "cp1250"):
        assert later(first, "x\nPlzeň\n".encode(encoding), encoding="cp1250") == ["Plzeň"]


@pytest.mark.parametrize(
    ("first", "second", "groups"),
    [
        ("x,y\n028,1\n28,1\n7,1\n", "x\n028\n", ["028"]),
        ("x,y\n028,1\n28,1\n7,1\n", "x\n28\n99\n", ["28", "99"]),
        ("x,y\n028,1\n007,1\n", "x\n028\n7\nnew\n", ["28", "7", "new"]),
        ("x,y\n028,1\nA07,1\n", stored("xlsx", [28]), ["028"]),
        ("x,y\n2.1,1\n2.10,1\n", "x\n2.10\n", ["2.10"]),
        (stored("dta", [28, 7]), "x\n028\n7.0\n", ["28", "7"]),
        (
            "x,y\n900000000000000001,1\n7,1\n",
            "x\n900000000000000001\n900000000000000002\n",
            ["9e+17", "900000000000000002"],
        ),
        (stored("parquet", pd.to_datetime(["2021-03-25"])), "x\n2021-03-25\n", ["2021-03-25"]),
    ],
)
def test_groups_come_back_under_the_training_labels(later, first, second, groups):
    assert later(first, second, group=True) == groups


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x,y\n028,1\n28,1\n", stored("xlsx", [28])),
        ("x,y\n028,1\n28,1\n", "x\n0028\n"),
        ("x,y\n028,1\n7,1\n", "x\n28\n"),
        ("x,y\n28,1\n7,1\n", "x\n028\n"),
        ("x,y\n2.1,1\n2.2,1\n", "x\n2.10\n"),
        ("x,y\nab1,1\nab2,1\n", "x\nAB1\n"),
        ("x,y\n2021-03-25,1\n", "x\n25.03.2021\n"),
    ],
)
def test_a_group_in_doubt_is_asked_about(later, first, second):
    with pytest.raises(UserError, match="'x' is .* in row 2.*Write it"):
        later(first, second, group=True)


@pytest.mark.parametrize("level", ["female", "x"])
def test_a_source_of_a_derived_column_has_only_the_levels_of_the_rows_kept(later, level):
    data = {"derive": {"man": 'sex == "m"', "z": "ifelse(man, 2, 1)"}, "where": 'site == "A"'}
    assert later(PEOPLE, "sex\nf\n", "z", **data) == [1]
    with pytest.raises(UserError, match=f"'sex' is '{level}' in row 3, a level that the model has not seen"):
        later(PEOPLE, f"sex\nf\n{level}\n", "z", **data)


def test_a_derived_column_may_stand_for_its_sources_but_not_contradict_them(later):
    derive = {"square": "m^2", "bmi": "kg / square", "man": 'sex == "m"'}
    assert later(PEOPLE, "bmi,kg\n22.5,1\n", "bmi", derive=derive) == [22.5]
    assert later(PEOPLE, "man\nTRUE\n0\n", "man", derive=derive) == ["true", "false"]
    assert later(PEOPLE, "bmi,kg,m\n22.2,50,1.5\n30,,\n,80,2\n", "bmi", derive=derive) == [50 / 2.25, 30, 20]
    with pytest.raises(UserError, match="column 'bmi', row 2: '22.4' contradicts data.derive.bmi"):
        later(PEOPLE, "bmi,kg,m\n22.4,50,1.5\n", "bmi", derive=derive)
    with pytest.raises(UserError, match="column 'man', row 2: 'yes' contradicts"):
        later(PEOPLE, "man,sex\nyes,f\n", "man", derive=derive)


def test_a_column_that_is_derived_in_place_is_given_as_in_the_file(later):
    assert later(PEOPLE, "kg\n50\n", "kg", derive={"kg": "kg / 10"}) == [5]


def test_rows_may_be_named_for_statistics(later):
    assert later(ENGLISH, "case,x\nsmall,1\nlarge,3\nMean,2\n") == [1, 3, 2]


@pytest.mark.parametrize(("kept", "left_out", "group"), [("028", "28", True), ("AA", "Aa", False)])
def test_a_label_that_was_filtered_out_is_no_spelling_of_one_that_was_kept(later, kept, left_out, group):
    with pytest.raises(UserError, match=f"'x' is '{left_out}' in row 2"):
        later(f"x,y\n{kept},1\n{left_out},2\n", f"x\n{left_out}\n", group=group, where="y == 1")
