"""The target `sensitivity`. Its short cuts are held to multiple imputation that is done in full."""

import html

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from harness import DATA, QUICK, assert_agrees, reference
from tables import BTHEB, dropouts, model_of, sound

MMRM = {"formula": "y ~ C(week) * (baseline + arm)", "repeated": {"subject": "patient", "visit": "week"}}
TRIAL = {"study": {"arm": "arm"}}


def regression(design, y):
    inverse = np.linalg.inv(design.T @ design)
    beta = inverse @ design.T @ y
    return beta, inverse, np.sum((y - design @ beta) ** 2)


def drawn(rng, design, y):
    beta, inverse, squares = regression(design, y)
    sd = np.sqrt(squares / rng.chisquare(len(y) - len(beta)))
    return rng.multivariate_normal(beta, sd**2 * inverse), sd


def rubin(estimates, variances):
    return np.mean(estimates), np.sqrt(np.mean(variances) + np.var(estimates, ddof=1))


def ancova(design, y):
    """The last column's coefficient, and its variance."""
    beta, inverse, squares = regression(design, y)
    return beta[-1], inverse[-1, -1] * squares / (len(y) - len(beta))


def by_imputation(rng, table, shift=0.0, jumps=False):
    """The treatment's effect at the last visit, by one regression after another on those who were still there."""
    y, first = table["y"].to_numpy().reshape(-1, 4), table.iloc[::4]
    treated, found = (first["arm"] == "drug").to_numpy(), []
    design = np.column_stack([np.ones(len(y)), first["baseline"], treated])
    for _ in range(400):
        filled, effects = y.copy(), []
        for visit in range(4):
            seen, earlier = ~np.isnan(y[:, visit]), np.column_stack([design, filled[:, :visit]])
            beta, sd = drawn(rng, earlier[seen], y[seen, visit])
            filled[~seen, visit] = rng.normal(earlier[~seen] @ beta, sd)
            effects.append(beta[2] + beta[3:] @ effects)
        found.append(ancova(design, filled[:, 3] + (shift - jumps * effects[3]) * (treated & ~seen)))
    return rubin(*np.transpose(found))


def test_jump_to_reference_and_the_tipping_point_agree_with_full_imputation(analyse, rng):
    table = dropouts(rng, 400)
    found = analyse(table.dropna(), MMRM, **TRIAL).job.result("weigh_alternatives")
    assert found.main.question.within == {"week": 12}
    jump = next(effect for own, effect in found.answered if own.label == "jump to reference")
    estimate, error = by_imputation(rng, table, jumps=True)
    assert found.main.mean + found.main.sd < estimate
    assert (jump.mean, jump.sd) == (pytest.approx(estimate, abs=0.15 * error), pytest.approx(error, rel=0.08))

    control, drug = found.tipping
    assert (control.points[1], drug.points[0]) == (None, None)
    assert control.points[0][0] < 0 < drug.points[1][0]
    estimate, error = by_imputation(rng, table, shift=drug.points[1][0])
    assert estimate / error == pytest.approx(-1.96, abs=0.25)


def test_a_single_outcome_tips_at_the_contrasts_margin(analyse, rng):
    table = sound(rng, 600).assign(y=lambda own: own["y"].mask(rng.random(600) < expit(own["x"] - 1)))
    contrast = {"c": {"of": "arm", "from": "a", "to": "b", "above": -0.5}}
    analysis = analyse(table, "y ~ x + arm", contrasts=contrast)
    analysis.job.result("write_sensitivity")
    points = pd.read_csv(analysis.results / "tipping.csv").set_index(["arm", "direction"])
    assert points["missing"]["b", "lower"] == table["y"][table["arm"] == "b"].isna().sum()
    assert points["threshold"]["b", "lower"] == -0.5

    y, design = table["y"].to_numpy(), np.column_stack([np.ones(600), table["x"], table["arm"] == "b"])
    seen, found = ~np.isnan(y), []
    for _ in range(400):
        beta, sd = drawn(rng, design[seen], y[seen])
        found.append(
            ancova(
                design, np.where(seen, y, rng.normal(design @ beta + points["shift"]["b", "lower"] * design[:, 2], sd))
            )
        )
    estimate, error = rubin(*np.transpose(found))
    assert (estimate + 0.5) / error == pytest.approx(1.96, abs=0.25)


def test_a_binary_outcome_tips_in_log_odds(analyse, rng):
    treated = np.arange(800) % 2 == 1
    y = np.where(rng.random(800) < 0.3, np.nan, rng.random(800) < 0.3 + 0.2 * treated)
    analysis = analyse(pd.DataFrame({"y": y, "arm": np.where(treated, "b", "a")}), model_of("bernoulli", "y ~ arm"))
    shift, found = analysis.job.result("weigh_alternatives").tipping[1].points[0][0], []
    for _ in range(1000):
        risks = []
        for own, by in ((y[~treated], 0), (y[treated], shift)):
            risk = rng.beta(np.sum(own == 1), np.sum(own == 0))
            risks.append(np.mean(np.where(np.isnan(own), rng.random(400) < expit(np.log(risk / (1 - risk)) + by), own)))
        found.append((risks[1] - risks[0], sum(own * (1 - own) / 400 for own in risks)))
    estimate, error = rubin(*np.transpose(found))
    assert estimate / error == pytest.approx(1.96, abs=0.25)


def page_of(analysis):
    analysis.job.result("write_sensitivity")
    return html.unescape((analysis.results / "sensitivity.html").read_text())


def test_the_trial_shows_its_complete_cases_beside_the_mixed_model(analyse):
    formula = "bdi ~ bdi_pre + drug + treatment * C(month)"
    model = {"formula": formula, "repeated": {"subject": "patient", "visit": "month"}}
    analysis = analyse(DATA / "btheb.csv", model, data=BTHEB, study={"arm": "treatment"})
    assert "“complete cases” moves the estimate" in page_of(analysis)
    beside = pd.read_csv(analysis.file("missing.csv"))[1:].filter(like="complete_")
    assert_agrees(beside.rename(columns=lambda own: own[9:]), reference("missing")["completers"]["by_month"], 0.2)
    assert "The 52 patients with nothing missing alone give −" in analysis.report()
    analyses = pd.read_csv(analysis.results / "sensitivity.csv")["analysis"]
    assert set(analyses) == {"main analysis", "complete cases", "jump to reference"}


def test_advised_models_give_the_answers_that_they_would_as_candidates(analyse, rng):
    table = sound(rng, 300, groups=30).rename(columns={"g": "patient"})
    table["y"] += table["x"] ** 2
    table["x"] = table["x"].mask(rng.random(300) < 0.1)
    settings = {"focus": "arm", "sampler": QUICK}
    found = analyse(table, "y ~ x + arm", "y ~ x", "y ~ arm", **settings).job.result("weigh_alternatives")
    answers = {own.label: effect for own, effect in found.answered}
    assert {"impute: true", "c"} < set(answers)
    assert [own.fault for own in found.alternatives if own.label == "b"] == ["the model lacks arm"]
    for label, formula in {
        "adding s(x), without x": "y ~ s(x) + arm",
        "adding (1 | patient)": "y ~ x + arm + (1 | patient)",
    }.items():
        expected = analyse(table, formula, **settings).effects().iloc[0]
        assert answers[label].mean == pytest.approx(expected["mean"], abs=0.2 * expected["sd"])


def test_advice_that_hides_a_value_is_followed_and_stays_hidden(analyse, rng):
    table = sound(rng, 300).assign(site=["Lonely", *"pq" * 149, "p"])
    table["y"] += rng.normal(0, 3 * (table["arm"] == "b")) + table["x"] ** 2
    page = page_of(analyse(table, 'y ~ x + arm + I(site == "Lonely")', focus="arm", sampler=QUICK))
    assert "<td>advice: adding s(x), without x</td>" in page
    assert "<td>advice: spread: " in page
    assert "Lonely" not in page


def test_without_arms_it_says_why_nothing_tips(analyse, rng):
    table = sound(rng).assign(y=lambda own: own["y"].mask(own.index < 5))
    assert "no tipping point: x has no arms to compare" in page_of(analyse(table, "y ~ x", sampler=QUICK))
