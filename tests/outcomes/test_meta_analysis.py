"""Meta-analyses, against quadrature over the heterogeneity."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.errors import UserError
from harness import DATA, QUICK

BCG = pd.read_csv(DATA / "bcg.csv")
CELLS = BCG[["tpos", "tneg", "cpos", "cneg"]]
ESTIMATES = BCG[["study", "ablat"]].assign(y=np.log(CELLS) @ [1, -1, -1, 1], se=np.sqrt((1 / CELLS).sum(axis=1)))
POOLED = {"formula": "y ~ 1 + (1 | study)", "se": "se"}
PUBLIC = {"study": {"public": ["study"]}}


def synthesis(analysis):
    analysis.job.result("summarise_posterior")
    return pd.read_csv(analysis.file("synthesis.csv"))


def exact(job):
    """Each sd's weight, and given it the mean and sd of the average effect. The coefficients are normal."""
    model, sds = job.model, np.linspace(0, 12, 6001)[1:]
    design, (centres, scales) = (
        job.rows.designs[model.coefficients[0].name],
        np.transpose([own.distribution.arguments for own in model.coefficients[0].priors]),
    )
    loadings = design @ np.linalg.inv(model.coefficients[0].prior_targets)
    covariance = loadings * scales**2 @ loadings.T + (job.frame["se"].to_numpy() ** 2 + sds[:, None] ** 2)[
        :, None
    ] * np.eye(len(design))
    left = job.rows.y - loadings @ centres
    solved, gain = np.linalg.solve(covariance, left), loadings[:, 0] * scales[0] ** 2
    heights = (
        model.groups[0].priors[0].distribution.log_density(sds) - (np.linalg.slogdet(covariance)[1] + solved @ left) / 2
    )
    weights = np.exp(heights - heights.max())
    return (
        sds,
        weights / weights.sum(),
        centres[0] + solved @ gain,
        np.sqrt(scales[0] ** 2 - np.linalg.solve(covariance, gain) @ gain),
    )


@pytest.mark.slow
@pytest.mark.parametrize(("studies", "terms"), [(13, "1"), (13, "ablat"), (3, "1"), (2, "1")])
def test_the_average_the_heterogeneity_and_a_new_study_are_exact(analyse, studies, terms):
    model = {"formula": f"y ~ {terms} + (1 | study)", "se": "se"}
    analysis = analyse(ESTIMATES.head(studies), model, sampler={"draws": 5000})
    found, (sds, weights, means, errors) = synthesis(analysis).set_index("quantity"), exact(analysis.job)
    assert analysis.job.fit.convergence.status == "pass"
    for quantile in (2.5, 50, 97.5):
        ends = found[f"q{quantile:g}"]
        shares = [
            weights @ stats.norm.cdf(ends["average_study"], means, errors),
            weights @ (sds <= ends["heterogeneity_sd"]),
            weights @ stats.norm.cdf(ends["new_study"], means, np.hypot(errors, sds)),
        ]
        error = np.sqrt(quantile * (100 - quantile) / 5000)  # Of a quantile of 5,000 independent draws.
        assert 100 * np.array(shares) == pytest.approx([quantile] * 3, abs=4 * error)
    assert "in the average study" in analysis.report()


def test_default_priors_allow_for_the_errors_of_studies_that_agree(analyse):
    table = pd.DataFrame({"study": list("pqr"), "y": 0.2, "se": 0.5})
    assert [prior.distribution.arguments[1] for prior in analyse(table, POOLED).job.model.priors] == [1.25, 1.25]


@pytest.mark.slow
def test_studies_are_named_only_if_they_are_public(analyse):
    named, private = analyse(ESTIMATES, POOLED, **PUBLIC), analyse(ESTIMATES, POOLED)
    found = synthesis(named).query("quantity == 'study'")
    assert list(found["study"]) == list(BCG["study"])
    assert list(found["estimate"]) == pytest.approx(list(ESTIMATES["y"]))
    assert "study.public" in private.report()
    shared = [path for path in private.results.rglob("*") if path.suffix in (".csv", ".html", ".json", ".txt")]
    assert [path.name for path in shared if "Aronson" in path.read_text()] == ["groups.csv"]


def test_people_cannot_be_public(analyse):
    with pytest.raises(UserError, match="people's labels are never shown"):
        analyse(ESTIMATES, POOLED, study={"id": "study", "public": ["study"]})


ARMS = pd.concat(
    BCG.assign(arm=arm, events=BCG[f"{letter}pos"], n=BCG[f"{letter}pos"] + BCG[f"{letter}neg"])
    for arm, letter in {"vaccine": "t", "control": "c"}.items()
)


@pytest.mark.slow
@pytest.mark.parametrize("groups", ["(1 + arm | study)", "(1 | study) + (1 | study:arm)"])
def test_arms_give_what_their_estimates_give(analyse, groups):
    model = {"formula": f"events ~ arm + {groups}", "family": "binomial", "trials": "n"}
    counted, estimated = (synthesis(analyse(*own, **PUBLIC)) for own in ((ARMS, model), (ESTIMATES, POOLED)))
    pd.testing.assert_frame_equal(*(own[["quantity", "study", "estimate", "se"]] for own in (counted, estimated)))
    assert (np.abs(counted["q50"] - estimated["q50"]) < estimated["sd"] / 3)[:4].all()


@pytest.mark.slow
def test_proportions_are_pooled_under_any_link(analyse):
    model = {"formula": "events ~ (1 | study)", "family": "binomial", "trials": "n", "link": "cloglog"}
    analysis = analyse(ARMS[ARMS["arm"] == "control"], model, **PUBLIC)
    found = synthesis(analysis).query("quantity == 'study'")
    assert list(found["estimate"]) == pytest.approx(list(np.log(-np.log(BCG["cneg"] / (BCG["cpos"] + BCG["cneg"])))))
    assert "the events per trial in the average study is" in analysis.report()


@pytest.mark.slow
def test_several_estimates_of_one_study_are_not_counted_as_studies(analyse):
    table = ESTIMATES.assign(estimate=range(13), study=np.arange(13) // 3)
    assert (
        "13 estimates from 5 studies"
        in analyse(table, POOLED | {"formula": "y ~ (1 | study) + (1 | estimate)"}).report()
    )


@pytest.mark.slow
def test_each_level_of_a_moderator_is_pooled_apart(analyse):
    table = ESTIMATES.assign(zone=np.where(ESTIMATES["ablat"] > 35, "cold", "warm"))
    analysis = analyse(table, {"formula": "y ~ 0 + zone + (1 | study)", "se": "se"})
    found = synthesis(analysis).query("quantity == 'average_study'").set_index("at")["mean"]
    assert list(found[["zone = cold", "zone = warm"]]) == pytest.approx(list(analysis.summary()["mean"][:2]))
    assert re.search(r"average study is [^<]+ where zone = cold and [^<]+ where zone = warm", analysis.report())


@pytest.mark.parametrize(("outcome", "se", "words"), [("y", "vi", "like a variance"), ("OR", "se", "pooled as logs")])
def test_variances_and_raw_ratios_are_not_pooled_unasked(analyse, outcome, se, words):
    table = ESTIMATES.assign(OR=np.exp(ESTIMATES["y"]), vi=ESTIMATES["se"] ** 2)
    with pytest.raises(UserError, match=words):
        analyse(table, {"formula": f"{outcome} ~ (1 | study)", "se": se})


@pytest.mark.slow
def test_a_common_effect_is_the_weighted_mean_and_its_heterogeneity_is_found(analyse):
    analysis, weights = analyse(ESTIMATES, {"formula": "y ~ 1", "se": "se"}), ESTIMATES["se"] ** -2
    found = analysis.summary().loc["Intercept"]
    assert found["mean"] == pytest.approx(np.average(ESTIMATES["y"], weights=weights), abs=4 * found["mcse_mean"])
    assert found["sd"] == pytest.approx(weights.sum() ** -0.5, rel=0.08)
    finding = analysis.warnings()["heterogeneity"]
    assert "Q is 163.2 on 12" in finding.message  # As metafor has it.
    assert "assumes that no heterogeneity" in analysis.report()


@pytest.mark.parametrize(("value", "words"), [(0, "is 0 in row 4"), (-0.2, "above 0")])
def test_an_error_must_be_positive(analyse, value, words):
    with pytest.raises(UserError, match=words):
        analyse(ESTIMATES.assign(se=ESTIMATES["se"].mask(ESTIMATES.index == 2, value)), POOLED)


@pytest.mark.slow
def test_candidates_on_unlike_scales_are_told_apart(analyse):
    model = {"formula": "events ~ arm + (1 + arm | study)", "family": "binomial", "trials": "n"}
    page = analyse(ARMS, model, model | {"link": "probit"}, **PUBLIC, sampler=QUICK).report()
    assert re.search(r">a<.{0,60}>odds ratio of events.{0,400}>b<.{0,60}>difference on the probit", page, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("from_arms", [False, True])
def test_subgroups_are_compared_at_the_same_other_moderators(analyse, from_arms):
    table = (ARMS if from_arms else ESTIMATES).drop(columns="ablat", errors="ignore").merge(BCG[["study", "ablat"]])
    table["zone"] = np.where(table["ablat"] > 35, "cold", "warm")
    model = {"formula": "y ~ zone + log(ablat) + (1 | study)", "se": "se"}
    names = ["Intercept", "zone[warm]", "log(ablat)"]
    if from_arms:
        formula = "events ~ arm * (zone + log(ablat)) + (1 + arm | study)"
        model = {"formula": formula, "family": "binomial", "trials": "n"}
        names = ["arm[vaccine]", *(f"arm[vaccine]:{name}" for name in names[1:])]
    analysis = analyse(table, model, **PUBLIC, sampler=QUICK)
    found, (cold, gap, slope) = synthesis(analysis), analysis.summary().loc[names, "mean"]
    cold += slope * np.log(BCG["ablat"]).mean()
    means = found.query("quantity == 'average_study'").set_index("at")["mean"]
    assert list(means[["zone = cold", "zone = warm"]]) == pytest.approx([cold, cold + gap])
    assert list(found.query("quantity == 'study'")["at"] == "zone = cold") == list(BCG["ablat"] > 35)
    assert re.search("effect of ablat averaged over all studies.*Beyond zone and ablat", analysis.report(), re.DOTALL)
