"""Rows of statistics are refused wherever they stand, and cases with such names are not."""

import numpy as np
import pandas as pd
import pytest

from eightstep.data.formats import read_grid
from eightstep.errors import UserError

STATISTICS = {"Mean": "mean", "Std. Dev.": "std", "Min": "min", "Max": "max", "Total": "sum", "Median:": "median"}


@pytest.fixture
def cases(rng):
    numbers = {"length": rng.normal(50, 9, 24).round(1), "mass": rng.normal(300, 40, 24).round()}
    return pd.DataFrame(
        {"pen": np.repeat(["east", "north", "west"], 8), **numbers, "tag": [f"T{j}" for j in range(24)]}
    )


@pytest.fixture
def read(tmp_path):
    def grid(*parts, **options):
        pd.concat(parts).to_csv(tmp_path / "table.csv", **{"index": False} | options)
        return read_grid(tmp_path / "table.csv")

    return grid


def summary(rows, label, column="tag", statistic=None):
    return rows[["length", "mass"]].agg([statistic or STATISTICS[label]]).round(2).assign(**{column: label})


@pytest.mark.parametrize("label", STATISTICS)
@pytest.mark.parametrize("column", ["pen", "tag", "remark"])
@pytest.mark.parametrize("place", [0, 10, 24])
def test_a_summary_is_named_by_row(read, cases, label, column, place):
    with pytest.raises(UserError, match=rf"row {place + 2} is a summary \('{label}'\)"):
        read(cases[:place], summary(cases, label, column), cases[place:])


def test_a_block_of_them_is_named_whole_under_decimal_commas(read, cases):
    with pytest.raises(UserError, match="rows 26, 27, 28, 29, 30, 31 are summaries"):
        read(cases, *(summary(cases, label) for label in STATISTICS), sep=";", decimal=",")


@pytest.mark.parametrize("label", ["Mean", "{} Average"])
def test_the_means_of_each_block_are_found(read, cases, label):
    parts = [(rows, summary(rows, label.format(pen), "pen", "mean")) for pen, rows in cases.groupby("pen")]
    with pytest.raises(UserError, match="rows? 10.* summar"):
        read(*(part for pair in parts for part in pair))


def test_a_label_in_a_column_without_a_name_is_found(read, cases):
    with pytest.raises(UserError, match="row 26 is a summary"):
        read(cases, cases[["length", "mass"]].agg(["std"]), index=True)


def test_summaries_that_are_out_of_date_are_found_by_their_place(read, cases):
    with pytest.raises(UserError, match="rows 22, 23 are summaries"):
        read(cases[:20], summary(cases, "Mean"), summary(cases, "Std. Dev."))
    with pytest.raises(UserError, match="row 22 is a summary"):
        read(cases[:20].assign(tag=range(20)), summary(cases, "Std. Dev."))


@pytest.mark.parametrize("name", ["SD", "Max", "Min", "Average", "N", "Total hip", "SE"])
@pytest.mark.parametrize("rows", [[0], [11], [23], [3, 9, 23], list(range(0, 24, 3)), list(range(16, 24))])
def test_a_case_or_a_level_may_have_such_a_name(read, cases, name, rows):
    cases.loc[rows, "pen"] = name
    assert len(read(cases).cells) == 24


def test_levels_may_hold_the_extremes_that_they_are_named_for(read, cases):
    doses = cases.assign(pen=["Min", "Mid", "Max"] * 8, length=[1, 5, 10] * 8)
    assert len(read(doses).cells) == 24
