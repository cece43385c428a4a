"""What cannot be fitted is refused before any sampling, with its cause."""

import numpy as np
import pytest

from eightstep.errors import UserError
from tables import sound


@pytest.fixture
def table(rng):
    table = sound(rng, 60, groups=10)
    return table.assign(
        weight=np.exp(table["y"]),
        count=rng.poisson(3, 60),
        endless=np.where(table.index == 4, np.inf, table["x"]),
        empty=np.nan,
        subject=[f"S{row}" for row in table.index],
        state=rng.choice(["dead", "alive"], 60),
        day="2020-01-" + (table.index % 20 + 10).astype(str),
        copy=2 * table["y"],
    )


def family(name, formula, **more):
    return {"formula": formula, "family": name, **more}


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["y ~ wieght"], "no column 'wieght'. Did you mean 'weight'"),
        (["y ~ log(x)"], r"log\(x\) in row 5, where x is -1.3.*above 0"),
        (["log(y) ~ x"], r"'y' is -\S+ in row \d+.*above 0"),
        (["y ~ endless"], "column 'endless', row 6.*infinite"),
        (["n ~ x"], "outcome 'n' is constant"),
        (["y ~ n"], "predictor 'n' is constant"),
        (["y ~ empty"], "no rows are left.*'empty'"),
        (["y ~ subject"], "'subject' looks like an identifier"),
        (["y ~ day"], "'day' is a date.*days_between"),
        (["y ~ C(day)"], "'day'"),
        (["y ~ x", "weight ~ x"], "different outcomes"),
        (["y ~ x + y"], "also among the predictors"),
        (["y ~ x^2"], r"inside I\(\)"),
        (["y ~ (1 | subject)"], "one row"),
        (["y ~ x + (1 | n)"], "only one group"),
        (["y x"], "cannot read"),
        ([family("poisson", "weight ~ x")], r"in row 2, but the poisson family needs.*whole number"),
        ([family("gamma", "y ~ x")], r"in row \d+, but the gamma family needs.*above 0"),
        ([family("bernoulli", "count ~ x")], r"in row \d+.*0 or 1"),
        ([family("bernoulli", "state ~ x")], "which is the event.*data.levels"),
        ([family("binomial", "count ~ x")], "needs 'trials: COLUMN'"),
        ([family("binomial", "count ~ x", trials="weight")], "trials: 'weight'.*row 2"),
        ([family("poisson", "count ~ x", spread="x")], "no sigma"),
        ([family("poison", "count ~ x")], "Did you mean 'poisson'"),
        (["y ~ " + " + ".join(["x"] * 6000)], "limit is 20,000"),
        (["y ~ " + "(" * 60 + "x" + ")" * 60], "limit"),
        (["y ~ bs(x, 50) * bs(weight, 50)"], "design columns, and the limit is 2,000"),
        (["y ~ " + " * ".join(f"I(x + {number})" for number in range(30))], "more than 2,000 design columns"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_model(analyse, table, models, message):
    with pytest.raises(UserError, match=message):
        analyse(table, *models)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"priors": {"terms": {"arms": "normal(0, 1)"}}}, "priors.terms: no model has the term 'arms'"),
        ({"priors": {"sigma": "normal(0, -1)"}}, "priors.sigma.*above 0"),
        ({"priors": {"sigma": "normal(0)"}}, r"priors.sigma.*normal\(mean, sd\)"),
        ({"priors": {"coefficients": "gamma(1, 1)"}}, "priors.coefficients.*range"),
        ({"prior_alternatives": {"wide": {"sigma": "nromal(0, 1)"}}}, "prior_alternatives.wide.*'normal'"),
        ({"focus": ["weight"]}, "focus: 'weight' is not a predictor"),
        ({"data": {"where": "x > 100"}}, "data.where: no rows are left"),
        ({"data": {"where": "arm == 'c'"}}, "no level 'c'"),
        ({"data": {"units": {"wieght": "kg"}}}, "data.units.*'weight'"),
        ({"data": {"levels": {"arm": ["a"]}}}, "'b' is not among its data.levels"),
        ({"contrasts": {"c": {"of": "arm", "from": "a", "to": "z"}}}, "contrasts.c.*no level 'z'"),
        ({"compare": {"group": "site"}}, "compare.group"),
        ({"sampler": {"chains": 50, "draws": 90_000}}, "over the limit of 1,000,000 draws"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_setting(analyse, table, config, message):
    with pytest.raises(UserError, match=message):
        analyse(table, "y ~ x + arm", **config)


def test_a_predictor_that_is_the_outcome_in_other_units(analyse, table):
    with pytest.raises(UserError, match="give the outcome exactly"):
        analyse(table, "y ~ copy").summary()


def test_a_stray_entry_is_not_excused_by_a_candidate_that_takes_the_column_as_labels(analyse, table):
    with pytest.raises(UserError, match="'<1' is not a number"):
        analyse(table.assign(count=["<1", *table["count"][1:]]), "y ~ count", "y ~ C(count)")


def test_successes_without_trials(analyse, table):
    with pytest.raises(UserError, match="trials: 'n' is 0"):
        analyse(table.assign(n=[0] + [30] * 59, count=table["count"] + 1), family("binomial", "count ~ x", trials="n"))


def test_too_many_rows(analyse, table, monkeypatch):
    monkeypatch.setattr("eightstep.data.grid.MAX_ROWS", 50)
    with pytest.raises(UserError, match="more than 50 rows"):
        analyse(table, "y ~ x")
