"""What is asked of each shape of model, and the answers, on draws that reproduce a known function exactly."""

import numpy as np
import pandas as pd
import pytest

from eightstep.errors import UserError
from fixed import answers, draws_near


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "age": np.arange(300) % 60 + 20,
            "dose": rng.choice([0, 0, 5, 10, 20, 40], 300),
            "kg": rng.uniform(50, 100, 300).round(),
            "m": rng.uniform(1.5, 2, 300).round(2),
            "arm": rng.choice(["a", "b", "c"], 300),
            "y": rng.normal(size=300),
        }
    )


@pytest.fixture
def asked(analyse, table):
    def found(terms, truth, derive=None, **config):
        job = analyse(table, f"y ~ {terms}", data={"derive": derive or {}} | config.pop("data", {}), **config).job
        draws = draws_near(job, np.asarray(truth, float)[:, None])
        return {label: values[0] for (label, _), values in answers(job, draws).items()}

    return found


@pytest.mark.parametrize(
    ("terms", "derive", "label"),
    [
        ("age + I(age^2)", {}, "age 34 to 64"),
        ("age + z", {"square": "age^2", "z": "scale(square)"}, "age 34 to 64"),
        ("age + square", {"square": "age^2", "age": "age - 50"}, "age -16 to 14"),
        ("centred + square", {"centred": "age - 50", "square": "(age - 50)^2"}, "centred -16 to 14"),
        ("a + b", {"a": "center(age)", "age": "age^2", "b": "center(age)"}, "a -16 to 14"),
        ("decades + I(age^2)", {"decades": "age / 10"}, "decades 3.4 to 6.4"),
    ],
)
def test_all_that_is_made_from_a_predictor_moves_with_it(asked, table, terms, derive, label):
    start, end = (33.5, 63.5) if label.startswith("a ") else (34, 64)
    found = asked(terms, table["age"] ** 2 - table["age"], derive)
    assert list(found.values()) == pytest.approx([end**2 - end - start**2 + start])
    assert list(found) == [label] or "decades" in terms


def test_a_contrast_may_be_put_in_any_column_that_fixes_the_predictor(asked, table):
    derive = {"centred": "age - 55", "months": "12 * age"}
    contrasts = {
        name: {"of": "arm", "from": "a", "to": "b", "at": {name: value}}
        for name, value in {"age": 75, "centred": 20, "months": 900}.items()
    }
    found = asked("arm * centred", (table["arm"] == "b") * (table["age"] - 55) / 2, derive, contrasts=contrasts)
    assert [found[name] for name in contrasts] == pytest.approx([10, 10, 10])


@pytest.mark.parametrize(
    ("terms", "derive"),
    [("log(kg)", {}), ("log2(kg / 70)", {}), ("logged", {"logged": "log10(kg^2)"}), ("scale(log(kg))", {})],
)
def test_a_logged_predictor_is_answered_per_doubling(asked, table, terms, derive):
    assert asked(terms, 3 * np.log2(table["kg"]), derive) == {"kg doubling": pytest.approx(3)}


@pytest.mark.parametrize("terms", ["I(age > 65)", "factor(age > 65)", "I(log(age) > 4.18)", "ifelse(age <= 65, 2, 7)"])
def test_a_threshold_is_answered_across_it(asked, table, terms):
    assert asked(terms, 10 * (table["age"] > 65)) == {"age 65 to 66": pytest.approx(10)}


def test_a_staircase_is_answered_against_its_first_step(asked, table):
    found = asked("I(age >= 40) + I(age >= 60)", 2 * (table["age"] >= 40) + 5 * (table["age"] >= 60))
    assert found == {"age 39 to 40": pytest.approx(2), "age 39 to 60": pytest.approx(7)}


def test_a_jump_and_a_slope_are_answered_apart(asked, table):
    found = asked("treated + dose", 10 * (table["dose"] > 0) + table["dose"] / 100, {"treated": "dose > 0"})
    assert list(found.values()) == pytest.approx([10.05, 0.01])
    assert next(iter(found)) == "dose 0 to 5"


def test_a_stretch_in_which_the_model_is_flat_gets_no_answer(asked, table):
    found = asked("I((age > 50) * (age - 50))", np.maximum(table["age"] - 50, 0))
    assert found == {"age 50 to 51": pytest.approx(1), "age 65 to 66": pytest.approx(1)}


def test_values_that_a_model_merges_are_named(analyse, asked, table):
    assert asked('I(arm != "a")', 4 * (table["arm"] != "a")) == pytest.approx({"arm b vs a": 4, "arm c vs a": 4})
    assert asked('I(arm == "c")', 4 * (table["arm"] == "c")) == pytest.approx({"arm c vs a": 4})
    report = analyse(table, 'y ~ I(arm != "a") + I(age > 65)').report()
    assert "does not tell arm apart within b and c" in report
    assert "does not tell age apart within 20 to 65 or within 66 to 79" in report


def test_a_doubling_that_leaves_the_data_says_so(analyse, table):
    counts = table.assign(y=table["dose"] // 5, weeks=np.arange(300) % 3 + 2)
    assert "takes 67% of the cases past the data" in analyse(counts, "y ~ log(weeks)", family="poisson").report()


def test_a_contrast_keeps_the_conditions_that_it_depends_on(analyse, table):
    contrast = {"of": "kg", "from": 60, "to": 70, "at": {"age": 30, "arm": "b"}}
    report = analyse(table, "y ~ kg * age + arm", contrasts={"c": contrast}).report()
    assert ("Where age = 30, having kg = 70" in report, "asked at arm = b, but" in report) == (True, True)


def test_an_effect_is_split_at_the_threshold_that_it_interacts_with(asked, table):
    found = asked("kg * I(age > 75)", table["kg"] * (1 + (table["age"] > 75)), focus="kg")
    assert found == pytest.approx({"kg +1": 1 + 4 / 60, "kg +1 (age = 47)": 1, "kg +1 (age = 77)": 2})


def test_a_derived_quantity_has_an_effect_only_while_it_can_change_alone(analyse, asked, table):
    derive, bmi = {"bmi": "kg / m^2"}, table["kg"] / table["m"] ** 2
    assert asked("bmi", 2 * bmi, derive) == {"bmi +1": pytest.approx(2)}
    found = asked("bmi + kg + m", 2 * bmi, derive)
    assert found["kg +1"] == pytest.approx(np.mean(2 / table["m"] ** 2))
    assert not any(label.startswith("bmi") for label in found)
    report = analyse(table, "y ~ bmi + kg + m", data={"derive": derive}).report()
    assert "bmi has no effect of its own: it is made from kg and m" in report
    assert "includes the change in bmi that goes with it, with m held fixed" in report


@pytest.mark.parametrize(
    ("terms", "contrast", "message"),
    [
        ("bmi + kg + m", {"of": "bmi", "from": 20, "to": 25}, "bmi has no effect of its own.*made from"),
        ("bmi", {"of": "kg", "from": 60, "to": 70, "at": {"bmi": 25, "m": 2}}, "cannot be set apart"),
        ("log(kg)", {"of": "kg", "from": 0, "to": 70}, "cannot compute kg 0 to 70 for any row"),
        ("I(age > 65 | kg > 90)", {"of": "age", "from": 30, "to": 40}, "same prediction on both sides of age 30 to 40"),
        ("abs(age - 37)", {"of": "age", "from": 36, "to": 38}, "same prediction on both sides"),
        ('I(arm == "a")', {"of": "arm", "from": "b", "to": "c"}, "same prediction on both sides of arm c vs b"),
        ("kg + (0 + age | arm)", {"of": "age", "from": 30, "to": 40}, "age enters only the spread, the group terms"),
        ("C(dose)", {"of": "dose", "from": 0, "to": 7}, "cannot compute dose 0 to 7"),
    ],
)
def test_a_contrast_without_an_answer_is_refused_before_any_fit(analyse, table, terms, contrast, message):
    with pytest.raises(UserError, match=message):
        analyse(table, f"y ~ {terms}", data={"derive": {"bmi": "kg / m^2"}}, contrasts={"c": contrast})


def test_a_scenario_never_leaves_the_domain_of_a_transformation(analyse, asked, table):
    assert asked("log(79.5 - age)", np.log(79.5 - table["age"])) == {"age 34 to 64": pytest.approx(np.log(15.5 / 45.5))}
    table["top"] = table["age"] + table["kg"] / 2
    (question,) = analyse(table, "y ~ log(top - age)", focus="age").job.asked.overall("age")
    assert question.context.impossible_rows == (table["top"] <= 64).sum() > 0


def test_a_value_that_is_filled_in_is_not_moved(asked, table):
    table.loc[::5, "kg"] = np.nan
    derive = {"absent": "is_missing(kg)", "filled": "ifelse(is_missing(kg), 0, kg)"}
    found = asked("filled + absent", 2 * table["kg"].fillna(0) + 50 * table["kg"].isna(), derive)
    assert found == {"filled +1": pytest.approx(2)}


@pytest.mark.parametrize(
    ("derive", "data"), [("floor(age / 10)", {}), ("sqrt(age)", {"units": {"own": "√yr"}}), ("age * 12", {})]
)
def test_a_rounded_rescaled_or_measured_column_is_a_predictor_in_its_own_right(asked, table, derive, data):
    assert list(asked("own", table["age"], {"own": derive}, data=data)) == ["own +1"]
