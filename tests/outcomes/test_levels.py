"""Ordinal and categorical outcomes: their order, their answers and their checks."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from bs4 import BeautifulSoup
from scipy import integrate, stats
from scipy.special import expit, softmax

from eightstep.answers.effects import Effect
from eightstep.errors import UserError
from eightstep.report.estimates import phrase
from eightstep.units import Units
from eightstep.validation.unseen_groups import integrated_log_density
from fixed import answers, draws_near
from harness import QUICK, advised
from simulators import CUTS, ordinal
from tables import model_of, sound

GRADES = ["None", "mild", "Severe", "fatal"]
ORDINAL = model_of("ordinal")


def graded(rng, rows=120):
    table = sound(rng, rows, "ordinal")
    return table.assign(y=np.array(GRADES)[table["y"] - 1])


def test_neither_the_alphabet_nor_an_unmarked_category_gives_the_order(analyse, rng, tmp_path):
    table = graded(rng)
    table.astype({"y": "category"}).to_parquet(tmp_path / "t.parquet")
    codes = dict(enumerate(sorted(GRADES), 1))
    encoded = table.assign(y=table["y"].map({level: code for code, level in codes.items()}))
    pyreadstat.write_dta(encoded, tmp_path / "t.dta", variable_value_labels={"y": codes})
    table.astype({"y": pd.CategoricalDtype(GRADES[1:] + GRADES[:1])}).to_parquet(tmp_path / "as they came.parquet")
    for given in (table, tmp_path / "t.parquet", tmp_path / "as they came.parquet", tmp_path / "t.dta"):
        with pytest.raises(UserError, match="no declared order"):
            analyse(given, ORDINAL)


def test_numbers_a_stored_order_and_a_list_all_give_the_same_rows(analyse, rng, tmp_path):
    table = graded(rng)
    ranks = table["y"].map({level: rank for rank, level in enumerate(GRADES, 1)})
    table.astype({"y": pd.CategoricalDtype(GRADES, ordered=True)}).to_parquet(tmp_path / "t.parquet")
    pyreadstat.write_sav(
        table.assign(y=ranks), tmp_path / "t.sav", variable_value_labels={"y": dict(enumerate(GRADES, 1))}
    )
    found = [analyse(given, ORDINAL) for given in (table.assign(y=ranks), tmp_path / "t.parquet", tmp_path / "t.sav")]
    found.append(analyse(table, ORDINAL, data={"levels": {"y": GRADES}}))
    assert [list(own.job.rows.y) for own in found] == [list(ranks)] * 4
    assert [own.job.model.levels for own in found[1:]] == [tuple(GRADES)] * 3


def test_a_refusal_has_no_place_in_a_stored_order(analyse, rng, tmp_path):
    labels = dict(enumerate(["low", "high", "extreme", "Don't know"], 1))
    pyreadstat.write_sav(sound(rng, 80, "ordinal"), tmp_path / "t.sav", variable_value_labels={"y": labels})
    with pytest.raises(UserError, match="Don't know"):
        analyse(tmp_path / "t.sav", ORDINAL)


def test_ordinal_answers_are_those_of_their_definitions(analyse, rng):
    table = sound(rng, 60, "ordinal").assign(y=lambda frame: frame["y"] ** 2)
    job = analyse(table, ORDINAL, focus="arm").job
    draws = draws_near(job, np.outer(0.6 * table["x"] + 0.4 * (table["arm"] == "b"), [1, 2]))
    found, cuts = answers(job, draws), job.model.thresholds.contribution(job.rows, draws)[:, 0]
    for draw, size in enumerate([1, 2]):
        first, second = (
            ordinal(size * (0.6 * table["x"].to_numpy() + arm), cuts).shares.mean(axis=0) for arm in (0, 0.4)
        )
        pairs = np.outer(second, first)
        expected = {
            "odds_ratio": np.exp(0.4 * size),
            "superiority": np.tril(pairs, -1).sum() + np.trace(pairs) / 2,
            "difference": (second - first) @ [1, 4, 9, 16],
            "difference of 9": second[2] - first[2],
            "ratio of 16": second[3] / first[3],
        }
        assert {scale: found["arm b vs a", scale][draw] for scale in expected} == pytest.approx(expected)


def test_no_order_of_unordered_levels_changes_the_prior(analyse, rng):
    table, moments = graded(rng), []
    for order in (GRADES, GRADES[::-1], [GRADES[place] for place in (2, 0, 3, 1)]):
        job = analyse(table, model_of("categorical", "y ~ x * arm"), data={"levels": {"y": order}}).job
        fixed = job.model.coefficients[0]
        assert [prior.distribution.arguments[0] for prior in fixed.priors] == [0] * 12
        root = np.linalg.inv(fixed.prior_targets) * [prior.distribution.arguments[1] for prior in fixed.priors]
        eta = dict(zip(order, [0, *(job.rows.designs[fixed.name] @ root.reshape(3, 4, -1))], strict=True))
        loadings = np.vstack([eta[level] - eta["mild"] for level in GRADES if level != "mild"])
        moments.append(loadings @ loadings.T)
    assert moments[1:] == [pytest.approx(moments[0])] * 2


def test_unordered_levels_are_averaged_over_unseen_groups(analyse, rng):
    job = analyse(sound(rng, 120, "categorical", 12), model_of("categorical", "y ~ x + (1 | g)")).job
    model, draws = job.model, job.model.draw_prior(200, rng, narrowing=0)
    sds = {group.parameter.name: sd for group, sd in zip(model.groups, [0.5, 1.5, 1], strict=True)}
    draws |= {group.factor_name: np.full((1, 1, 200), sds[group.parameter.name]) for group in model.groups}
    draws |= {model.coefficients[0].name: np.tile([[0.5], [1], [-1], [0.3]], 200)}
    rows = job.rows[job.rows.members[model.groups[0].name] == 0][:4]
    new, names = model.predictive(rows.in_new_groups(), draws), model.family.by_level
    noise = rng.normal(0, [sds[name] for name in names], (400_000, 1, 3))
    shares = softmax(np.transpose([new.at.linear[name][:, 0] for name in names]) + noise, axis=-1)
    assert np.transpose([own[:, 0] for own in new.probabilities()]) == pytest.approx(shares.mean(axis=0), abs=0.005)
    joint = shares[:, np.arange(4), rows.y.astype(int) - 1].prod(axis=1).mean()
    found = integrated_log_density(model, rows, rows.in_new_groups(), draws, rng)
    assert np.exp(found).mean() == pytest.approx(joint, rel=0.05)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_each_link_is_its_distribution_and_is_averaged_over_groups(analyse, rng, link):
    job = analyse(sound(rng, 40, "bernoulli"), model_of("bernoulli") | {"link": link}).job
    theirs, ours = (
        {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}[link],
        job.model.family.link,
    )
    eta = np.linspace(-9, 3, 13)[:, None]
    for name, own in {
        "cdf": ours.inverse,
        "logcdf": ours.log_cdf,
        "logsf": ours.log_sf,
        "logpdf": ours.log_pdf,
    }.items():
        assert own(eta) == pytest.approx(getattr(theirs, name)(eta))
    exact = integrate.quad_vec(lambda z: theirs.cdf(eta + 1.5 * z) * stats.norm.pdf(z), -9, 9)[0]
    assert ours.mean(eta, 2.25) == pytest.approx(exact, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bernoulli", "ordinal"])
def test_under_another_link_nothing_is_called_an_odds_ratio(analyse, rng, family):
    analysis = analyse(sound(rng, 150, family), model_of(family) | {"link": "probit"})
    page = BeautifulSoup(analysis.report(), "html.parser").get_text().lower()
    assert ("odds" in page, analysis.effects(scale="odds_ratio").empty) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_declared_level_that_no_row_has_is_kept(analyse, rng, link):
    levels, model = ["below", *GRADES[:2], "between", *GRADES[2:], "above"], ORDINAL | {"link": link}
    table = graded(rng, 300)
    analysis = analyse(table, model, data={"levels": {"y": levels}}, predict=table.head(2))
    found = analysis.predictions().iloc[0]
    assert sum(found[f"mean[{level}]"] for level in levels) == pytest.approx(1)
    assert 0 < found["mean[between]"] < 0.005
    assert analysis.job.fit.convergence.status == "pass"
    assert not analysis.warnings(tasks=["specify_model", "simulate_prior", "summarise_posterior"])
    without = analyse(table, model, data={"levels": {"y": GRADES}}).summary()
    assert analysis.summary().at["x", "mean"] == pytest.approx(without.at["x", "mean"], abs=0.02)


@pytest.mark.slow
def test_many_levels_leave_a_strong_effect_unshrunk_and_the_report_short(analyse, rng):
    table = sound(rng, 600)
    table["y"] = stats.rankdata(3 * table["x"] + rng.logistic(size=600)) // 5
    analysis = analyse(table, ORDINAL, focus="arm", sampler={"chains": 2})
    found = analysis.summary().loc["x"]
    assert abs(found["mean"] - 3) < 2.5 * found["sd"]
    assert analysis.job.fit.convergence.status == "pass"
    page = BeautifulSoup(analysis.report(), "html.parser")
    assert max(len(table("tr")) for table in page("table") if not table.find_parent("details", class_=False)) <= 41
    assert len(page.find(id="answers").get_text().split()) < 400
    assert pd.read_csv(analysis.file("means.csv"))["level"].nunique() == 121
    assert set(analysis.job.result("summarise_posterior").draws) == {"x", "arm[b]"}


@pytest.mark.slow
def test_unequal_odds_are_found_and_the_advice_mends_them(analyse, rng):
    table, tasks = sound(rng, 900, "ordinal"), ["check_predictions"]
    cuts = np.where((table["arm"] == "b").to_numpy()[:, None], CUTS + [-1, 0, 0], CUTS)
    table["y"] = ordinal(0.6 * table["x"].to_numpy(), cuts).rvs(rng)
    analysis = analyse(table, ORDINAL, sampler=QUICK)
    finding = analysis.warnings(tasks=tasks)["unequal_odds"]
    assert advised(finding) == {"unequal_odds": "arm"}
    assert "differs between the thresholds" in analysis.report()
    mended = analyse(table, ORDINAL | advised(finding), focus="arm", sampler=QUICK)
    assert not mended.warnings(tasks=tasks)
    ratios = mended.effects(scale="odds_ratio")
    assert ((ratios["q2.5"] < np.exp([1, 0, 0])) & (np.exp([1, 0, 0]) < ratios["q97.5"])).all()
    assert "no common one is given" in mended.report()


@pytest.mark.slow
def test_a_curve_in_one_unordered_level_is_found_and_mended(analyse, rng):
    table, tasks = sound(rng, 500, "categorical"), ["check_predictions"]
    table.loc[rng.random(500) < expit(table["x"] ** 2 - 3), "y"] = 2
    model = model_of("categorical", "y ~ x")
    advice = advised(analyse(table, model).warnings(tasks=tasks)["curvature"])
    assert advice == {"formula": "y ~ s(x)"}
    assert not analyse(table, model | advice, sampler=QUICK).warnings(tasks=tasks)


@pytest.mark.parametrize(
    ("family", "change", "words"),
    [
        ("ordinal", lambda y, b: np.where(b, y.clip(lower=3), y.clip(upper=2)), "predicts the outcome perfectly"),
        ("categorical", lambda y, b: y.mask(b & (y == 3), 1), "rules the level 3 in or out"),
        ("hurdle_poisson", lambda y, b: y.mask(b & (y == 0), 1), "rules a zero in or out"),
    ],
)
def test_separation_is_found_and_widens_no_prior(analyse, rng, family, change, words):
    table = sound(rng, 200, family)
    analysis = analyse(table.assign(y=change(table["y"], table["arm"] == "b")), model_of(family))
    assert words in analysis.warnings(tasks=["specify_model"])["separation"].message
    assert not any("arm" in name for name in analysis.job.model.widths)


@pytest.mark.slow
def test_a_gaussian_model_of_a_score_is_advised_and_is_ranked_only_among_its_kind(analyse, rng):
    table = sound(rng, 150, "ordinal")
    analysis = analyse(
        table, "y ~ x + arm", "y ~ 1", ORDINAL, model_of("ordinal", "y ~ 1"), data={"levels": {"y": [1, 2, 3, 4]}}
    )
    assert advised(analysis.warnings()["few_values"]) == {"family": "ordinal"}
    ranking = analysis.comparison()
    assert ranking["kind"].to_dict() == {"a": "density", "b": "density", "c": "mass", "d": "mass"}
    assert list(ranking["elpd_diff"] == 0) == [True, False, True, False]
    assert list(ranking.groupby("kind")["weight"].sum()) == pytest.approx([1, 1])
    assert "Scores of different kinds cannot be compared" in analysis.report()


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ordinal", "categorical", "hurdle_poisson"])
def test_whole_groups_can_be_held_out(analyse, rng, family):
    model = model_of(family, "y ~ x + (1 | g)") | ({"zeros": "(1 | g)"} if family == "hurdle_poisson" else {})
    analysis = analyse(sound(rng, 96, family, 12), model, compare={"group": "g"}, sampler=QUICK | {"draws": 250})
    by_group, by_row = (analysis.comparison(criterion).loc["a"] for criterion in ("kfold", "loo"))
    assert by_group["n"] == 12
    assert by_group["elpd"] == pytest.approx(by_row["elpd"], rel=0.05)  # The same joint density, in other factors.


@pytest.mark.slow
def test_of_many_unordered_levels_the_likeliest_are_named_and_not_those_that_change_most(analyse):
    counts = {f"common {letter}": (40, 40) for letter in "pqrstu"} | {"rare v": (3, 17), "rare w": (17, 3)}
    cells = [(level, arm, count) for level, pair in counts.items() for arm, count in zip("ab", pair, strict=True)]
    model = model_of("categorical", "y ~ arm") | {"frequency": "cases"}
    page = analyse(pd.DataFrame(cells, columns=["y", "arm", "cases"]), model, sampler={"chains": 2}).report()
    lead = BeautifulSoup(page, "html.parser").find(class_="lead").get_text()
    assert "the 6 likeliest of the 8 levels" in lead
    assert (lead.count("common"), lead.count("rare")) == (6, 0)


def test_ordinal_separation_shows_the_levels_that_each_part_holds(analyse):
    table = pd.DataFrame({"arm": ["a"] * 30 + ["b"] * 10, "y": [1, 2] * 15 + [3, 4] * 5})
    finding = analyse(table, model_of("ordinal", "y ~ arm")).warnings(tasks=["specify_model"])["separation"]
    assert finding.evidence.table.to_numpy().tolist() == [["30", "1", "2"], ["10", "3", "4"]]


@pytest.mark.parametrize(
    ("scale", "value", "start"),
    [("superiority", 0.83, "an 83"), ("superiority", 0.58, "a 58"), ("difference", -1e-7, "a change of 0")],
)
def test_a_phrase_fits_the_number_as_it_is_written(analyse, rng, scale, value, start):
    job = analyse(sound(rng, 60, "ordinal"), ORDINAL, focus="arm").job
    spread = 0.002, 0.05, value - 0.1, value + 0.1
    effect = Effect(job.asked.questions[0], scale, value, *spread, 0.5, np.nan, value, False, False, None)
    assert phrase(effect, SimpleNamespace(model=job.model), Units({})).startswith(start)
