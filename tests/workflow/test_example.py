"""The worked example, through the real workflow, against the lecture and the documented layout of results."""

import json
import re

import arviz
import numpy as np
import pytest

from harness import DATA, QUICK, ROOT, Folder, lecture_config
from tables import sound

MODELS = ["height_only", "height_sex", "interaction"]


def test_the_fit_equals_quadrature(example):
    summary = example.table("models/height_only/summary.csv").set_index("parameter")
    for name, (mean, sd) in {"Intercept": (-230.67, 16.27), "height": (5.686, 0.241), "sigma": (20.072, 0.603)}.items():
        assert abs(summary.at[name, "mean"] - mean) < 4 * summary.at[name, "mcse_mean"]
        assert summary.at[name, "sd"] == pytest.approx(sd, rel=0.06)
    assert summary.at["Intercept (at average predictors)", "mean"] == pytest.approx(152.44, abs=0.06)
    assert summary["ess_bulk"].min() > 1000


@pytest.mark.parametrize("criterion", ["waic", "loo"])
def test_the_comparison_equals_the_lectures(example, criterion):
    table = example.table("comparison.csv").set_index(["criterion", "model"]).loc[criterion].loc[MODELS]
    assert list(table["elpd"]) == pytest.approx([-2253.77, -2226.81, -2225.63], abs=0.4)
    assert list(table["se_elpd"]) == pytest.approx([21.55, 23.78, 24.23], abs=0.15)
    assert list(table["se_diff"]) == pytest.approx([8.43, 1.66, 0], abs=0.1)
    assert list(table["p"]) == pytest.approx([3.57, 4.80, 5.10], abs=0.4)
    assert "interaction and height_sex predict a new case about equally well" in example.report


def test_the_report_owns_up_to_both_faults_of_the_lectures_priors(example):
    messages = " ".join(f["message"] for f in example.findings if f["check"] == "prior_sensitivity")
    free = re.search(
        r"half-normal\(0, 4\) prior on sigma conflicts[^(]* give (\S+)[^(]*\(sensitivity 0.1[123],", messages
    )
    assert float(free[1]) == pytest.approx(20.52, abs=0.1)  # The residual sd from R's lm.
    numbers = re.search(
        r"sex\[Male\] applies where height is 0.*?: (\S+) ± (\S+), where .*? give (\S+) ± ([\d.]+\d)", messages
    )
    assert [float(number) for number in numbers.groups()] == pytest.approx([0.285, 0.081, 0.84, 0.64], rel=0.08)


def test_default_priors_are_not_flagged(analyse):
    analysis = analyse(DATA / "bdims.csv", **lecture_config() | {"priors": {}})
    assert not any("prior_sensitivity" in analysis.warnings(model) for model in MODELS)


def test_the_files_have_their_documented_columns(example):
    headers = {
        "comparison.csv": "model,criterion,elpd,se_elpd,p,se_p,ic,se_ic,elpd_diff,se_diff,p_worse,weight,n,kind",
        "models/interaction/summary.csv": "parameter,mean,mcse_mean,sd,q2.5,q50,q97.5,ess_bulk,ess_tail,r_hat",
        "models/height_sex/effects.csv": "name,predictor,change,at,scale,mean,mcse_mean,sd,q2.5,q97.5,"
        "p_increase,p_margin,q50,time,level",
    }
    assert {name: ",".join(example.table(name)) for name in headers} == headers
    assert {tuple(finding) for finding in example.findings} == {
        ("step", "model", "check", "status", "message", "advice")
    }
    diagnostics = {finding["check"] for finding in example.findings if finding["step"] == 5}
    assert diagnostics == {"r_hat", "ess_bulk", "ess_tail", "mcse", "divergences", "tree_depth", "e_bfmi"}
    assert example.report.count("<img") == len(list(example.results.glob("figures/**/*.png")))
    assert len(example.report.encode()) < 5e6


def test_arviz_opens_the_draws(example):
    tree = arviz.from_netcdf(example.results / "models/interaction/posterior.nc")
    slope = tree.posterior["coefficients"].sel(term="height:sex[Male]")
    summary = example.table("models/interaction/summary.csv").set_index("parameter")
    assert slope.shape == (4, 1000)
    assert float(slope.mean()) == pytest.approx(summary.at["height:sex[Male]", "mean"])
    assert not tree.sample_stats["diverging"].any()


@pytest.mark.slow
def test_arviz_scores_and_plots_the_file_of_its_own_target(example, tmp_path):
    folder = example.copy(tmp_path / "copy")
    assert {job.partition("/")[0] for job in folder.rerun("arviz")} == {"export_draws"}
    tree = arviz.from_netcdf(folder.results / "models/height_sex/arviz.nc")
    ours = folder.table("comparison.csv").set_index(["criterion", "model"]).loc["loo", "height_sex"]
    assert arviz.loo(tree).elpd == pytest.approx(ours["elpd"], abs=0.05)
    assert float(tree.posterior_predictive["y"].mean()) == pytest.approx(float(tree.observed_data["y"].mean()), abs=0.2)
    arviz.plot_ppc_dist(tree, backend="matplotlib").savefig(tmp_path / "ppc.png")
    assert (tmp_path / "ppc.png").stat().st_size > 10_000


@pytest.mark.slow
def test_another_folder_and_number_of_cores_give_the_same_numbers(example, folder):
    folder.run("--cores", 1)
    assert folder.numbers() == example.numbers()


@pytest.mark.slow
def test_so_do_models_whose_work_is_split_over_threads(tmp_path, rng):
    table, models = sound(rng, 6000, "poisson", groups=30), ["y ~ x + (1 | g)"]
    runs = [
        Folder(tmp_path / name).write(table, *models, family="poisson", sampler=QUICK | {"chains": 4, "draws": 250})
        for name in "14"
    ]
    for run in runs:
        run.run("--cores", run.path.name)
    assert runs[0].numbers() == runs[1].numbers()


@pytest.mark.slow
def test_each_step_can_be_asked_for_by_name(folder, rng):
    folder.write(sound(rng), "y ~ x")
    made = {
        "question": "figures/1_question/variables.png",
        "priors": "models/a/model.txt",
        "prior_check": "figures/3_prior_check/a/curves.png",
        "fit": "models/a/posterior.nc",
        "diagnostics": "figures/5_diagnostics/a/chains.png",
        "posterior": "models/a/summary.csv",
        "predictive_check": "figures/7_predictive_check/a/replicates.png",
        "compare": "comparison.csv",
        "report": "report.html",
    }
    for target, file in made.items():
        assert not (folder.results / file).exists()
        folder.run(target)
        assert (folder.results / file).exists()


@pytest.mark.slow
def test_the_sensitivity_target_refits_under_other_priors_and_on_shared_rows(folder, rng):
    table = sound(rng).assign(z=np.where(np.arange(200) < 50, np.nan, rng.normal(size=200)))
    folder.write(
        table, "y ~ x", "y ~ x + z", focus="x", prior_alternatives={"tight": {"coefficients": "normal(0, 0.001)"}}
    )
    folder.run("sensitivity")
    shared = "rows that all candidates share"
    found = folder.table("sensitivity.csv").set_index(["model", "analysis"])
    assert found.loc["a", "rows"].to_dict() == {"main analysis": 200, "priors: tight": 200, shared: 150}
    assert found.at[("a", "priors: tight"), "mean"] == pytest.approx(0, abs=0.001)
    assert found.at[("a", shared), "mean"] == pytest.approx(np.polyfit(table.x[50:], table.y[50:], 1)[0], abs=0.005)
    assert "largest shift" in (folder.results / "sensitivity.html").read_text()


@pytest.mark.slow
def test_the_calibration_target_fans_out(folder, rng):
    folder.write(sound(rng, 50), "y ~ x", calibration={"simulations": 40})
    assert {"simulate_ranks/a/0", "simulate_ranks/a/1"} <= folder.rerun("calibration")
    (finding,) = json.loads((folder.results / "calibration.json").read_text())
    assert "Over 40 simulations" in finding["message"]
    assert 'id="ranks-1"' in (folder.results / "calibration.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("binary", ["odds of switch = yes", "AUC"]),
        ("counts", ["rate ratio", "a new subject", "overdispersed"]),
        ("repeated", ["a new row of a known Subject", "differs from one Subject to the next"]),
        ("survival", ["times the hazard of the event", "By 365 days the risk is", "wrong shape over time"]),
        ("trial", ["patients with nothing missing alone give", "over all 100 patients"]),
        ("own_program", ["about equally well"]),
    ],
)
def test_the_other_examples_run_alone_in_their_own_folder(folder, name, words):
    config, quick = ROOT / f"config/examples/{name}.yaml", f"sampler={json.dumps(QUICK)}"
    folder.run("--configfile", config, "--directory", "other", "--config", quick, command=[ROOT / "run"])
    report = (folder.path / "other/results/report.html").read_text()
    assert [phrase for phrase in words if phrase not in report] == []
    assert "height_sex" not in report
