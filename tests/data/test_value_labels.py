"""A labelled code is a level, a point on a scale or a code for missing, and is never mistaken for another."""

import pandas as pd
import pyreadstat
import pytest

from eightstep.config import Data
from eightstep.data.columns import MissingCodeError
from eightstep.data.formats import read_grid
from eightstep.data.table import Table

WARDS = {1: "medical", 2: "surgical", 3: "children"}


@pytest.fixture
def read(tmp_path):
    def column(values, labels, missing=(), ranges=()):
        path, options = tmp_path / "table.sav", {"missing_ranges": {"x": list(ranges)}} if ranges else {}
        pyreadstat.write_sav(pd.DataFrame({"x": values}), path, variable_value_labels={"x": labels}, **options)
        return Table(read_grid(path), Data(path="", missing=missing or [])).column("x")

    return column


@pytest.mark.parametrize(
    ("values", "labels", "codes"),
    [
        ([0, 1, -1, 2, 3], {-1: "Refused"}, ["-1"]),
        ([0, 1, -1, 2, -2], {-1: "ei vastausta", -2: "ei tiedossa", -3: "unused"}, ["-2", "-1"]),
        ([0, 4, 9, 12, 20], {9: "Don't know"}, ["9"]),
        ([1, 2, 6, 3, 4, 5], {1: "never", 5: "always", 6: "Not applicable"}, ["6"]),
        ([20, 98, 99, 45], {99: "geen antwoord"}, ["99"]),
        ([0, 1, 8, 9, 0, 1], {8: "weet niet", 9: "geweigerd"}, ["8", "9"]),
        ([1, 2, 4, 3, 1], WARDS, ["4"]),
        ([1, 2, 0, 3, 1, 9], WARDS, ["0", "9"]),
    ],
)
def test_the_codes_at_fault_are_named_and_can_be_listed(read, values, labels, codes):
    with pytest.raises(MissingCodeError, match=rf"row \d: {codes[0]} .*{{x: \[{', '.join(codes)}\]}}") as caught:
        read(values, labels)
    assert (caught.value.column, caught.value.codes) == ("x", codes)
    assert list(read(values, labels, {"x": codes}).isna()) == [str(value) in codes for value in values]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1, 2, 3, 4, 5, 1, 5, 1, 5], {1: "never", 5: "always", 9: "refused"}),
        ([1, 2, 3, 4, 5], {1: "disagree", 3: "neutral", 5: "agree"}),
        ([0, 4, 5, 7, 10], {0: "no pain", 10: "worst pain"}),
        ([-1, 0, 1, 0], {-1: "worse", 1: "better"}),
        ([-3, -2, 0, 1, 3], {-3: "left", 3: "right"}),
        ([0, 5, 20, 40], {0: "None"}),
        ([18, 40, 71, 89], {89: "89 or older"}),
    ],
)
def test_the_labelled_points_of_a_scale_are_numbers(read, values, labels):
    assert list(read(values, labels)) == values


def test_an_empty_list_vouches_for_a_far_code_but_not_for_a_refusal(read):
    assert list(read([3, 8, 40], {40: "full time"}, {"x": []})) == [3, 8, 40]
    with pytest.raises(MissingCodeError, match="40 is labelled 'refused'"):
        read([3, 8, 40], {40: "refused"}, {"x": []})


def test_codes_that_the_file_declares_missing_need_no_listing(read):
    found = read([1, 2, 9, 3, 97], WARDS | {9: "refused"}, ranges=[9, {"lo": 90, "hi": 99}])
    assert list(found.astype(object).fillna("")) == ["medical", "surgical", "", "children", ""]
