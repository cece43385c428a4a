"""What a warning rests on shows the fault, and only a private file names rows."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from eightstep.checks import panels
from eightstep.config import Sampler
from eightstep.engine.fitting import fit_model
from harness import QUICK, assert_warnings_lead_to_evidence
from tables import model_of, sound, trial


def outside(panel):
    return (panel.observed < panel.low) | (panel.observed > panel.high)


def shown(analysis, check, model=None):
    """Its first panel, once the report has the figure."""
    plot = analysis.warnings(model)[check].evidence
    assert plot.caption in html.unescape(analysis.report())
    assert (analysis.results / f"figures/7_predictive_check/{model or 'a'}/{plot.name}.png").exists()
    return plot.panels[0]


def test_a_category_that_is_left_out_shows_each_levels_mean_residual(analyse, rng):
    table = sound(rng, 400).assign(y=lambda frame: rng.normal(frame["x"] + 2 * (frame["arm"] == "b")))
    panel = shown(analyse(table, "y ~ x", "y ~ x + arm", sampler=QUICK), "by_group")
    residuals = table["y"] - np.polyval(np.polyfit(table["x"], table["y"], 1), table["x"])
    assert panel.x == ["a", "b"]
    assert panel.observed == pytest.approx(residuals.groupby(table["arm"]).mean() / residuals.std(), abs=0.02)
    assert outside(panel).all()


def test_slopes_of_groups_and_unequal_spread_leave_their_bands(analyse, rng):
    analysis = analyse(trial(rng), "y ~ week * arm + (1 | patient)", sampler=QUICK)
    slopes, spread = shown(analysis, "group_slopes"), shown(analysis, "unequal_spread")
    assert (slopes.along, len(slopes.x)) == ("patient, by rank", 60)
    assert outside(slopes).mean() > 0.4
    assert (list(spread.x), outside(spread).any()) == ([0, 1, 2, 3, 4], True)


def test_a_curve_and_a_missing_interaction_show_their_shapes(analyse, rng):
    table = sound(rng, 600).assign(y=lambda frame: rng.normal(frame["x"] ** 2 + 2 * frame["x"] * (frame["arm"] == "b")))
    analysis = analyse(table.assign(x=table["x"] + 50), "y ~ x + arm", sampler=QUICK)
    curve, slopes = shown(analysis, "curvature"), shown(analysis, "slopes_by_level")
    assert 47 < curve.x[0] < curve.x[-1] < 53
    assert min(curve.observed[[0, -1]] - curve.high[[0, -1]]) > 0 > curve.observed[5] - curve.low[5]
    assert slopes.observed[0] < slopes.low[0] < slopes.high[1] < slopes.observed[1]


def test_chance_keeps_about_19_points_in_20_inside(rng):
    x, codes, found = rng.normal(size=600), np.arange(600) % 30, []
    for z in rng.normal(size=(300, 600)):
        _, *slopes = panels.slopes_by_level(x, z, codes)
        own = [
            panels.means_along("x", "", x, z),
            panels.means_by_level("g", "", list(range(30)), codes, z),
            panels.by_level("g", "", list(range(30)), *slopes),
            panels.quantiles(z),
        ]
        found.append([outside(panel).mean() for panel in own])
    along, by_level, slopes, quantiles = np.mean(found, axis=0)
    assert [along, quantiles] == pytest.approx([0.045] * 2, abs=0.015)
    assert 0.005 < by_level < 0.05  # Ranks are of departures from their own mean, which chance moves less.
    assert 0.005 < slopes < 0.05


def test_outliers_are_named_by_the_files_rows_in_the_private_file_alone(analyse, rng):
    table = sound(rng, 900).assign(y=lambda frame: frame["y"].clip(-2, 3), age=rng.integers(30, 80, 900))
    table.loc[:99, "x"], table.loc[[411, 654, 777], "y"], table.loc[[345, 568], "age"] = np.nan, [25, -20, 30], 99
    analysis = analyse(table, "y ~ x + age", sampler=QUICK)
    for check in ("tails", "coverage"):
        assert outside(shown(analysis, check)).any()
    rows = pd.read_csv(analysis.results / "flagged_rows.csv").set_index("check")
    assert set(rows.loc["tails", "row"]) == {413, 656, 779}
    assert rows.loc["tails"].set_index("row").at[656, "note"].endswith("sd below its prediction")
    assert rows.loc["missing_codes", ["row", "note"]].to_numpy().tolist() == [[347, "age is 99"], [570, "age is 99"]]
    for file in ("report.html", "findings.json"):
        text = re.sub(r'base64,[^"]*|"levels": "[^"]*', "", (analysis.results / file).read_text())
        assert ("flagged_rows.csv" in text, re.findall(r"\brows? \d+|\b(?:413|656|779|347|570)\b", text)) == (True, [])


def test_collinear_columns_come_with_their_relation(analyse, rng):
    table = sound(rng).assign(z=rng.normal(size=200), total=lambda frame: 3 + 2 * frame["x"] - frame["z"])
    finding = analyse(table, "y ~ x + z + arm + total").warnings(tasks=["specify_model"])["collinearity"]
    (column, relation), weights = finding.evidence.table.iloc[0], {}
    for weight, name in re.findall(r"(−? ?[\d.]+) × (\w+)", relation):
        weights[name] = float(weight.replace("−", "-").replace(" ", ""))
    assert {column, *weights} == {"x", "z", "total"}
    assert np.ptp(table[column] - table[list(weights)] @ pd.Series(weights)) < 1e-9


def test_separation_comes_with_its_counts(analyse, rng):
    table = sound(rng, 100, "bernoulli").assign(rare=np.arange(100) < 7)
    table.loc[:6, "y"] = 1
    finding = analyse(table, model_of("bernoulli", "y ~ x + rare")).warnings(tasks=["specify_model"])["separation"]
    events = table["y"].sum() - 7
    assert finding.evidence.table.iloc[:, 1:].astype(int).to_numpy().tolist() == [[7, 0, 7], [93, 93 - events, events]]


def test_a_failed_fit_and_faults_in_the_config_lead_to_evidence_too(analyse, rng):
    table = sound(rng, 120, groups=12).assign(z=np.where(np.arange(120) < 30, np.nan, rng.integers(1, 4, 120)))
    hopeless = {"formula": "y ~ x", "sampler": {"draws": 10, "retries": 0, "max_treedepth": 1}}
    contrasts = {"far": {"of": "x", "from": 0, "to": 50, "at": {"z": 2}}}
    settings = {"priors": {"nu": "gamma(2, 1)", "sigma": "normal(0, 0.1)"}, "predict": table.assign(x=99).head(1)}
    analysis = analyse(table, "y ~ x + z", hopeless, contrasts=contrasts, sampler=QUICK, **settings)
    page = analysis.report()
    assert {"missing_rows", "unused_settings", "extrapolation", "subgroups", "prior_sensitivity"} <= set(
        analysis.warnings()
    )
    assert {"ess_bulk", "tree_depth"} <= set(analysis.warnings("b"))
    assert [words for words in ("Step 1, the rows of a.", "Step 1, the config.", "About b.") if words not in page] == []


@pytest.mark.parametrize("usual", [3, 15])
def test_a_score_that_is_mostly_at_one_end_still_shows_a_shape(rng, usual):
    x = np.append(np.full(87, usual), np.arange(3, 16)).astype(float)
    bins = panels.means_along("score", "", x, rng.normal(size=100)).x
    assert (len(bins), usual in bins) == (5, True)


def hopeless(model, rows, sampler, *arguments, **options):
    return fit_model(model, rows, Sampler(draws=10, retries=0), *arguments, **options)


def test_refits_that_fail_show_their_diagnostics_and_the_rows_left_unscored(analyse, rng, monkeypatch):
    for module in ("validation.holdout", "validation.simulation"):
        monkeypatch.setattr(f"eightstep.{module}.fit_model", hopeless)
    table = sound(rng, 60, groups=3).assign(kind=np.where(np.arange(60) == 41, "alone", "usual"))
    table.loc[:9, "x"], table.loc[41, "y"] = np.nan, 9
    analysis = analyse(table, "y ~ kind", "y ~ x", compare={"group": "g"})
    found, page = analysis.warnings(), analysis.report()
    for check in ("recovery", "cross_validation"):
        assert float(found[check].evidence.table.set_index("diagnostic").at["bulk ESS", "worst"]) < 100
    rows = pd.read_csv(analysis.results / "flagged_rows.csv").query("model == 'a' and check == 'pareto_k'")
    assert (list(rows["row"]), "The rows by their Pareto k." in page) == ([43], True)
    monkeypatch.setattr("eightstep.imputation.fitting.fit_model", hopeless)
    assert "That fit had these diagnostics" in analyse(table, "y ~ arm", "y ~ x").report()


def test_the_page_on_calibration_shows_why_it_cannot_judge(analyse, rng):
    model, wild = model_of("poisson", "y ~ x"), {"intercept": "normal(60, 1)"}
    analysis = analyse(sound(rng, 30, "poisson"), model, priors=wild, calibration={"simulations": 20})
    analysis.job.result("write_calibration")
    page = (analysis.results / "calibration.html").read_text()
    assert "Only 0 of 20 tables" in page
    assert_warnings_lead_to_evidence(page)


@pytest.mark.parametrize(("levels", "term"), [(["a", "b", "c"], "dose"), ([1, 2, 3], "C(dose)")])
def test_a_category_of_three_levels_whose_effect_differs_by_group_is_found(analyse, rng, levels, term):
    def analysed(sd):
        # Only the middle level varies, which no slope along the levels' codes could see.
        y = rng.normal(rng.normal(size=10)[g] + rng.normal(0, sd, 10)[g] * (place == 1) + place)
        return analyse(pd.DataFrame({"y": y, "dose": np.array(levels)[place], "g": g}), f"y ~ {term} + (1 | g)")

    g, place = np.repeat(np.arange(10), 12), np.arange(120) % 3
    analysis = analysed(3)
    assert f"`formula: y ~ {term} + (1 + {term} | g)`" in analysis.warnings()["group_slopes"].advice
    panel, y = shown(analysis, "group_slopes"), analysis.job.frame["y"]
    cell, group, level = (y.groupby(by).transform("mean") for by in ([g, place], g, place))
    error = np.sqrt(((y - cell) ** 2).sum() / 90 * (1 / 4 - 1 / 12))
    interaction = (cell - group - level + y.mean()).groupby([g, place]).first()
    assert panel.observed == pytest.approx(np.sort(interaction / error), abs=0.2)
    assert outside(panel)[[0, -1]].all()
    assert "no clear slopes of their own for dose" in analysed(0).report()


def test_slopes_that_could_not_be_tested_are_not_said_to_be_absent(analyse, rng):
    once_each = sound(rng, 60).assign(g=np.arange(60) // 2, arm=["a", "b"] * 30)
    assert "no clear slopes of their own" not in analyse(once_each, "y ~ arm + (1 | g)", sampler=QUICK).report()


def test_cells_stay_in_their_bands_by_chance(rng):
    groups, cells = np.repeat([0, 1, 2], [20, 60, 9]), np.repeat(np.arange(6), [4, 16, 10, 20, 30, 9])
    within = (z - (np.bincount(groups, z) / np.bincount(groups))[groups] for z in rng.normal(size=(2000, 89)))
    found = [outside(panels.cells_within("cell", cells, groups, z)) for z in within]
    assert np.mean(found, axis=0) == pytest.approx([0.05] * 5, abs=0.02)


def test_nested_groups_that_a_model_leaves_out_are_tested_and_counted_as_nested(analyse, rng):
    table = pd.DataFrame({"lot": np.arange(72) // 9, "wafer": np.tile(np.repeat(list("pqr"), 3), 8)})
    effects = rng.normal(0, 2, (8, 3))
    table["y"] = rng.normal(np.repeat(effects - effects.mean(axis=0), 3))  # No wafer's letter differs overall.
    analysis = analyse(table, "y ~ (1 | lot)", "y ~ (1 | lot/wafer)", sampler=QUICK)
    assert "differ by lot:wafer, which" in analysis.warnings()["by_group"].message
    assert "+ (1 | lot:wafer)`" in analysis.warnings()["by_group"].advice
    assert len(shown(analysis, "by_group").x) == 24
    assert "by_group" not in {finding.check for finding in analysis.findings("b")}
    described = analysis.job.result("describe_data").columns.set_index("column")[["read as", "in the rows used"]]
    assert list(described.loc["wafer"]) == ["groups within lot", "24 groups of 3 rows"]


def test_a_coded_category_that_a_model_leaves_out_is_found(analyse, rng):
    table = sound(rng).assign(site=np.arange(200) % 4 * 10)
    table["y"] += 2 * (table["site"] == 10)
    analysis = analyse(table, "y ~ x", "y ~ x + C(site)", sampler=QUICK)
    assert analysis.warnings()["by_group"].advice == "Try `formula: y ~ x + C(site)`."
    panel = shown(analysis, "by_group")
    assert panel.x[panel.observed.argmax()] == 10


def test_no_pass_is_claimed_for_a_group_with_one_row_in_each_level(analyse, rng):
    table = sound(rng, 60, "poisson").assign(case=np.arange(60))
    analysis = analyse(table, model_of("poisson"), model_of("poisson", "y ~ x + arm + (1 | case)"), sampler=QUICK)
    assert "by_group" not in {finding.check for finding in analysis.findings()}
