"""Generated formulas and expressions against R, and what the grammar refuses."""

import numpy as np
import pandas as pd
import pytest

from eightstep.data.expressions import Scope, evaluate
from eightstep.data.syntax import parse
from eightstep.errors import UserError
from eightstep.model.design import Design
from eightstep.model.formula import parse_formula
from harness import reference

R = reference("grammar")
TABLE = pd.DataFrame(R["table"]).apply(lambda cells: cells.astype(float if cells.dtype.kind in "if" else "category"))


def values_of(expression, table=TABLE):
    return evaluate(parse(expression), Scope.of(table, {})).astype(float).to_numpy()


def test_formulas_give_the_columns_of_r():
    def agrees(formula, sums):
        found = np.sqrt(np.arange(1, 41)) @ Design.learn(parse_formula(formula).fixed, TABLE).matrix(TABLE)
        return list(found) == pytest.approx(sums, abs=1e-4)

    assert [formula for formula, sums in R["formulas"].items() if not agrees(formula, sums)] == []


@pytest.mark.parametrize("respelt", [str, lambda text: str(parse(text))], ids=["as typed", "as printed"])
def test_expressions_give_the_values_of_r(respelt):
    def agrees(text, values):
        return np.allclose(values_of(respelt(text))[:16], np.array(values, float), atol=1e-6, equal_nan=True)

    assert [text for text, values in R["expressions"].items() if not agrees(text, values)] == []


@pytest.mark.parametrize("symbol", ["&", "|"])
def test_hundreds_of_conditions_may_be_joined(symbol):
    joined = f" {symbol} ".join(f"k > {number / 100}" for number in range(300))
    assert list(values_of(joined)) == list(TABLE["k"] > (2.99 if symbol == "&" else 0))


@pytest.mark.parametrize("chain", ["1 <= z <= 2", "k == gap == 1", "x > 0 & 1 < z != 2"])
def test_a_chained_comparison_is_refused(chain):
    with pytest.raises(UserError, match="cannot be chained. Write .* & "):
        parse(chain)


def test_an_age_is_whole_on_each_birthday_and_not_the_day_before():
    born = pd.Series(pd.date_range("1996-01-01", "2000-12-31")).loc[lambda days: days.dt.strftime("%m%d") != "0229"]
    for age in (1, 18, 65):
        table = pd.DataFrame({"born": born, "day": born + pd.DateOffset(years=age)})
        assert set(values_of("years_between(born, day)", table)) == {age}
        assert set(values_of("years_between(day, born)", table)) == {-age}
        eve = table.assign(day=table["day"] - pd.Timedelta(days=1))
        assert values_of("years_between(born, day)", eve) == pytest.approx(age - 1 / 365.5, abs=1e-5)


def test_a_leap_day_has_its_anniversary_on_the_first_of_march():
    days = pd.DataFrame({"day": pd.to_datetime(["2018-02-28", "2018-03-01", "2020-02-29", None])})
    assert list(values_of('floor(years_between("2000-02-29", day))', days)) == pytest.approx(
        [17, 18, 20, np.nan], nan_ok=True
    )
