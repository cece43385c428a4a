"""Public tables, against R's packages: means within a third of a standard error, and sds within 20%."""

import numpy as np
import pandas as pd
import pytest

from harness import DATA, assert_agrees, reference

pytestmark = pytest.mark.slow

R = reference("outcomes")
SATISFACTION = {"levels": {"Sat": ["Low", "Medium", "High"]}}
SHARE = {"derive": {"share": "food / income"}}


def housing(family, **keys):
    return (
        "housing",
        {"formula": "Sat ~ Infl + Type + Cont", "family": family, "frequency": "Freq"} | keys,
        SATISFACTION,
    )


def plain(table, formula, family, data=None, **keys):
    return table, {"formula": formula, "family": family} | keys, data or {}


CASES = {
    **{f"polr_{link}": housing("ordinal", link=link) for link in ("logit", "probit", "cloglog")},
    "multinom": housing("categorical"),
    "clmm": plain("wine", "rating ~ temp + contact + (1 | judge)", "ordinal"),
    **{
        family: plain("articles", "art ~ fem + kid5 + ment", family)
        for family in ("zero_inflated_poisson", "hurdle_poisson", "hurdle_negative_binomial")
    },
    **{
        family: plain("hours", "hours ~ youngkids + age + education", family)
        for family in ("zero_inflated_negative_binomial", "hurdle_gamma", "hurdle_lognormal")
    },
    "salamanders": plain("salamanders", "count ~ spp + (1 | site)", "hurdle_poisson", zeros="spp + (1 | site)"),
    "beta_binomial": plain("cbpp", "incidence ~ period", "beta_binomial", trials="size"),
    **{
        f"beta_{link}": plain("food", "share ~ income + persons", "beta", SHARE, link=link)
        for link in ("logit", "cloglog")
    },
    **{link: plain("wells", "switch ~ arsenic + distance", "bernoulli", link=link) for link in ("probit", "cloglog")},
}


@pytest.mark.parametrize("name", CASES)
def test_coefficients_agree(analyse, name):
    table, model, data = CASES[name]
    fit = analyse(DATA / f"{table}.csv", model, data=data).job.fit
    found = fit.summary[~fit.summary["parameter"].str.contains(r"^(?:sd\(|shape|sigma|phi)|at average")]
    assert fit.convergence.status == "pass"
    assert_agrees(found, R[name])


def test_unequal_odds_agree_with_clms_nominal_effects(analyse):
    table, model, data = housing("ordinal", unequal_odds="Cont")
    analysis = analyse(DATA / f"{table}.csv", model, data=data, focus="Cont")
    found = analysis.effects(scale="odds_ratio")
    assert list(found["level"]) == ["Medium", "High"]
    logs = {"mean": np.log(found["q50"]), "sd": np.log(found["q97.5"] / found["q2.5"]) / 3.92}
    assert_agrees(logs, R["nominal"])


SMOOTHS = {
    "mcycle": (plain("mcycle", "accel ~ s(times)", "gaussian"), {"times": range(5, 60, 5)}),
    "articles": (
        plain("articles", "art ~ s(ment) + kid5", "negative_binomial"),
        {"ment": [0, 2, 5, 10, 20, 40], "kid5": 0},
    ),
}


@pytest.mark.parametrize("name", SMOOTHS)
def test_a_smooth_agrees_with_mgcv_and_does_not_diverge(analyse, name):
    (table, model, _), new = SMOOTHS[name]
    analysis = analyse(DATA / f"{table}.csv", model, predict=pd.DataFrame(new), sampler={"retries": 0})
    found = analysis.predictions()
    assert analysis.job.fit.convergence.status == "pass"
    assert_agrees({"mean": found["mean"], "sd": (found["mean_q97.5"] - found["mean_q2.5"]) / 3.92}, R[name])
