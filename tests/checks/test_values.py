"""Faults in a table's values are named before any fit, and sound tables are left in peace."""

import numpy as np
import pandas as pd
import pytest

from eightstep.checks.values import screen_table
from eightstep.config_file import validate
from eightstep.data.formats import read_grid
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.model.families import FAMILIES
from tables import sound, trial


@pytest.fixture
def screen(tmp_path):
    """The warnings about a model of y. Its predictors are numbers unless they are among the groups."""

    def warnings(frame, *predictors, groups=(), **data):
        frame.to_csv(tmp_path / "t.csv", index=False)
        settings = validate({"data": {"path": "t.csv", **data}, "models": {"a": "y ~ 1"}}).data
        table = Table(read_grid(tmp_path / "t.csv"), settings, groups).filtered()
        found = screen_table(table, ["y", *predictors, *groups], "y", predictors, groups)
        assert [finding.step for finding in found] == [1] * 4
        return {
            finding.check: f"{finding.private_message} {finding.advice}"
            for finding in found
            if finding.status == "warn"
        }

    return warnings


@pytest.fixture
def people(rng):
    age = rng.integers(30, 80, 200).astype(float)
    return pd.DataFrame(
        {
            "age": age,
            "smoker": rng.integers(0, 2, 200),
            "falls": rng.poisson(5, 200),
            "crp": rng.lognormal(1, 0.6, 200).round(1),
            "pain": rng.integers(1, 6, 200),
            "y": rng.normal(100 + age / 2, 10).round(1),
        }
    )


def planted(table, column, *codes):
    """In the file's rows 12, 13 and so on."""
    table = table.astype({column: float})
    table.loc[10 : 9 + len(codes), column] = codes
    return table


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("rows", [30, 200, 2000])
def test_sound_tables_pass(screen, rng, family, rows):
    assert screen(sound(rng, rows, family), "x", groups=["arm"]) == {}
    assert screen(sound(rng, rows, family, groups=10), "x", groups=["arm", "g"]) == {}
    assert screen(trial(rng), "week", groups=["arm", "patient"]) == {}


@pytest.mark.parametrize(
    ("column", "codes", "listed"),
    [
        ("age", [999], "999"),
        ("age", [-1, -1], "-1"),
        ("age", [-99, 998, 999], "-99, 998, 999"),
        ("falls", [77, 88, 99], "77, 88, 99"),
        ("crp", [999.9], "999.9"),
        ("smoker", [9, 9], "9"),
        ("y", [9999], "9999"),
    ],
)
def test_a_plain_code_is_refused_until_it_is_listed_or_called_real(screen, people, column, codes, listed):
    table, predictors = planted(people, column, *codes), ["age", "falls", "crp", "smoker"]
    with pytest.raises(UserError, match=rf"'{column}' is {codes[0]} in rows? 12\b") as refusal:
        screen(table, *predictors)
    assert f"data.missing: {{{column}: [{listed}]}}" in str(refusal.value)
    assert f"data.missing: {{{column}: []}}" in str(refusal.value)
    assert screen(table, *predictors, missing={column: codes}) == {}
    assert screen(table, *predictors, missing={column: []}) == {}


@pytest.mark.parametrize(
    ("column", "codes"), [("age", [99] * 3), ("pain", [9] * 4), ("y", [0] * 5), ("falls", [-9]), ("falls", [-1, -1])]
)
def test_a_doubtful_code_is_a_warning(screen, people, column, codes):
    found = screen(planted(people, column, *codes), "age", "pain", "falls")
    assert f"row 12 ({column} is {codes[0]})" in found["missing_codes"]


def test_listing_one_code_does_not_hide_the_next(screen, people):
    with pytest.raises(UserError, match=r"-99 in row 13.*\{age: \[999, -99\]\}"):
        screen(planted(people, "age", 999, -99), "age", missing={"age": [999]})


def test_real_values_with_a_codes_digits_pass(screen, people, rng):
    for values in [
        np.r_[99, rng.integers(40, 98, 199)],
        rng.integers(-1, 2, 200),
        rng.normal(0, 2, 200).round(),
        rng.integers(-9, 10, 200),
        rng.choice([0, 3, 6, 9], 200),
        np.r_[999, rng.uniform(100, 1000, 199).round()],
        np.r_[9, rng.poisson(3, 199)],
    ]:
        assert screen(people.assign(x=values), "x") == {}


@pytest.mark.parametrize(
    "data",
    [
        {"derive": {"x": "log(age)"}},
        {"derive": {"x": "ifelse(age >= 65, 1, 0)"}},
        {"derive": {"age": "age - 50", "x": "age / 10"}},
        {"derive": {"x": "crp"}, "where": "age > 40"},
    ],
)
def test_a_code_is_found_behind_an_expression(screen, people, data):
    with pytest.raises(UserError, match="'age' is 999 in row 12"):
        screen(planted(people, "age", 999), "x", **data)


@pytest.mark.parametrize(
    "data",
    [
        {"derive": {"x": "ifelse(age == 999, 55, age)"}},
        {"derive": {"unknown": "age > 120", "x": "ifelse(unknown, 55, age)"}},
        {"derive": {"x": "age"}, "where": "age != 999"},
        {"derive": {"x": "crp"}},
    ],
)
def test_a_code_that_is_handled_or_unused_is_no_fault(screen, people, data):
    assert screen(planted(people, "age", 999), "x", **data) == {}


def test_a_code_for_all_columns_may_not_blank_real_values(screen, people):
    table = planted(planted(people, "smoker", 9), "falls", 9, 12)
    with pytest.raises(UserError, match=r"blank 'falls' in rows .*data.missing: \{smoker: \[9\]\}"):
        screen(table, "smoker", "falls", missing=[9])
    assert screen(table, "smoker", "falls", missing={"smoker": [9]}) == {}
    assert screen(planted(planted(people, "age", -9), "falls", -9), "age", "falls", missing=[-9]) == {}


def test_copies_are_named_by_row(screen, people, rng):
    twice = pd.concat([people, people])
    assert "200 of 400 rows" in (message := screen(twice, "age")["duplicates"])
    assert "row 202 (repeats row 2)" in message
    assert set(screen(twice.assign(row=range(400)), "age")) == {"duplicates"}
    assert "40 of 240 rows" in screen(pd.concat([people, people.sample(40, random_state=1)]), "age")["duplicates"]
    joined = people.loc[people.index.repeat(rng.integers(1, 4, 200))]
    assert "that the models use" in screen(joined.assign(lab=rng.normal(size=len(joined))), "crp")["duplicates"]
    discrete = people[["smoker"]].assign(y=rng.integers(0, 2, 200))
    assert "duplicates" in screen(pd.concat([discrete, discrete]), "smoker")


@pytest.mark.parametrize("rows", [40, 300, 5000])
def test_rows_that_are_equal_by_chance_pass(screen, rng, rows):
    age = rng.integers(20, 80, rows)
    table = pd.DataFrame({"age": age, "decade": age // 10, "sex": rng.integers(0, 2, rows)})
    for y in [rng.integers(0, 2, rows), rng.poisson(3, rows), rng.normal(age, 4).round()]:
        assert screen(table.assign(y=y), "age", "sex") == {}


@pytest.mark.parametrize(("name", "codes"), [("race", [1, 2, 3]), ("q7", [1, 2, 3, 4]), ("region", range(1, 10))])
def test_codes_for_categories_are_not_slopes(screen, people, rng, name, codes):
    table = people.assign(**{name: rng.choice(codes, 200)})
    assert f"Write C({name})" in screen(table, name)["category_codes"]
    assert screen(table, groups=[name]) == {}
    assert screen(table, name, units={name: "points"}) == {}


def test_amounts_in_small_whole_numbers_pass(screen, people, rng):
    amounts = {"dose": [1, 2, 3], "visit": [1, 2, 3, 4], "n_children": [0, 1, 2], "drug": [0, 10, 20]}
    table = people.assign(**{name: rng.choice(values, 200) for name, values in amounts.items()})
    table = table.assign(ptl=rng.poisson(0.6, 200), id=np.arange(200) // 4, k=np.arange(200) % 4 + 1)
    assert screen(table, *amounts, "ptl", "k", groups=["id"]) == {}


@pytest.mark.parametrize("name", ["patient", "q1"])
@pytest.mark.parametrize("label", ["{}", "ZX{}"])
def test_an_unused_id_shows_repeated_measures(screen, rng, name, label):
    table = trial(rng).sample(frac=0.8, random_state=1)
    table[name] = (table.pop("patient") + 7100).map(label.format)
    message = screen(table, "week", groups=["arm"])["repeated_measures"]
    assert f"Add (1 | {name})" in message
    assert not any(value in message for value in table[name])
    assert screen(table.assign(other=table[name] + "b"), "week", groups=["other"]) == {}


def test_an_unused_predictor_is_no_id(screen, people):
    assert screen(people.assign(y=people["y"] + 3 * people["age"]).rename(columns={"age": "q2"}), "crp") == {}


def test_a_code_among_levels_is_a_warning_and_among_ids_is_nothing(screen, people):
    table = planted(people, "smoker", 9).assign(id=[*range(199), 9999])
    assert "row 12 (smoker is 9)" in screen(table, groups=["smoker"])["missing_codes"]
    assert screen(table, "age", where="id != 3") == {}
    with pytest.raises(UserError, match="'smoker' is 9"):
        screen(table, "smoker", groups=["smoker"])


def test_an_id_that_is_fitted_as_a_slope_is_still_unmodelled(screen, rng):
    table = sound(rng, 300, groups=50).assign(pig=lambda frame: frame["g"].str[1:-1].astype(int)).drop(columns="g")
    table["arm"] = rng.choice(["a", "b"], 50)[table["pig"] - 9000]
    assert "(1 | pig)" in screen(table, "x", "pig", groups=["arm"])["repeated_measures"]


def test_an_amount_per_individual_is_no_id(screen, rng):
    table = pd.DataFrame({"x": rng.normal(size=300), "brood": rng.integers(1, 7, 300), "y": rng.poisson(6, 300)})
    assert screen(table.assign(NegPerChick=table["y"] / table["brood"]), "x") == {}
    assert "repeated_measures" in screen(table.assign(chick=[f"{row // 30}.{row // 5 % 6}" for row in range(300)]), "x")
