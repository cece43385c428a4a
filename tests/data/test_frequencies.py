import numpy as np
import pandas as pd
import pytest

from eightstep.errors import UserError
from tables import sound

COUNTED = {"formula": "y ~ x", "frequency": "cases"}


@pytest.mark.parametrize(
    ("value", "words"),
    [(1.5, "1.5 in row 5.*wrong intervals"), (-1, "-1 in row 5"), (np.nan, "blank in row 5"), (2e7, "adds up to")],
)
def test_a_frequency_is_a_whole_number(analyse, rng, value, words):
    table = sound(rng, 30).assign(cases=2.0)
    table.loc[3, "cases"] = value
    with pytest.raises(UserError, match=words):
        analyse(table, COUNTED)
    assert len(analyse(table.assign(keep=table.index != 3), COUNTED, data={"where": "keep"}).job.rows) == 58


@pytest.mark.parametrize("keys", [{"weights": "perwt"}, {"frequency": "perwt"}])
def test_survey_weights_are_refused_with_the_reason(analyse, rng, keys):
    with pytest.raises(UserError, match="survey weights.*wrong intervals"):
        analyse(sound(rng, 30).assign(perwt=rng.integers(50, 900, 30)), {"formula": "y ~ x"} | keys)


def test_all_candidates_count_the_same_cases(analyse, rng):
    with pytest.raises(UserError, match="differ in `frequency`"):
        analyse(sound(rng, 30).assign(cases=2), COUNTED, "y ~ 1")


@pytest.mark.slow
def test_the_copies_are_no_fault_and_a_flagged_row_keeps_its_number(analyse, rng):
    table = sound(rng, 100).assign(cases=3)
    table.loc[8, "y"] = 12
    analysis = analyse(table, COUNTED)
    assert "each of the file&#39;s 100 rows counts as many times as its cases says" in analysis.report()
    assert not {"duplicates", "repeated_measures"} & set(analysis.warnings())
    assert set(pd.read_csv(analysis.results / "flagged_rows.csv")["row"]) == {10}
