import numpy as np
import pandas as pd
import pytest

from eightstep.config import Data
from eightstep.data.grid import Grid
from eightstep.data.identifiers import is_named_like_identifier, person_columns
from eightstep.data.table import Table
from tables import trial


def people_in(frame):
    return person_columns(Table(Grid(frame.astype("str").fillna("")), Data(path="t.csv")))


@pytest.mark.parametrize("name", ["id", "PatientID", "subject_id", "MRN"])
def test_names_of_identifiers(name):
    assert is_named_like_identifier(name)
    assert not is_named_like_identifier(f"{name} acid")


@pytest.mark.parametrize("name", ["patient", "person_no", "q1"])
@pytest.mark.parametrize("label", ["{}", "770{:03}", "P-{}"])
@pytest.mark.parametrize("kept", [1, 0.6])
def test_people_are_found_by_name_or_by_layout(rng, name, label, kept):
    table = trial(rng).sample(frac=kept, random_state=1).rename(columns={"patient": name})
    assert people_in(table.assign(**{name: table[name].map(label.format)})) == [name]


def test_measurements_clusters_and_ids_of_single_rows_are_not_people_with_several_rows(rng):
    years = rng.integers(20, 80, 300)
    table = pd.DataFrame({"id": range(300), "q1": years, "q2": years // 10, "site_id": np.arange(300) % 10})
    assert people_in(table.assign(child=rng.choice(["yes", "no"], 300))) == []
    assert people_in(pd.DataFrame({"school": np.arange(300) // 20, "pupil": np.arange(300) % 20})) == []


def test_unreadable_columns_do_no_harm(rng):
    table = trial(rng).assign(crp=["<5", *range(299)], day="01/02/03", empty=None, a="a", b="9" * 30)
    assert people_in(table.rename(columns={"a": "crp"})) == ["patient"]
