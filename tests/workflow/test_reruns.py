"""That real runs redo what the plan says, in a folder as it was left and in a copy that lacks .snakemake.

steps/test_plan.py has what each kind of change makes due.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from eightstep.runtime.locations import cmdstan_folder
from harness import ROOT
from tables import sound

pytestmark = pytest.mark.slow

TABLE = sound(np.random.default_rng(1), 80).assign(z=[np.nan, *np.random.default_rng(2).normal(size=79)])
COLLECTING = {"compare_models", "write_report"}


@pytest.fixture(scope="module")
def finished(once):
    return once("reruns", lambda folder: folder.write(TABLE, "y ~ x", "y ~ x + arm").run())


@pytest.fixture
def folder(request, finished, tmp_path):
    if getattr(request, "param", "in place") == "in place":  # Snakemake's own records name only relative paths.
        return finished.copy(tmp_path / "folder")
    copy = finished.copy(tmp_path / "folder", without=[".snakemake"])
    for age, path in enumerate(sorted(copy.path.rglob("*"))):
        os.utime(path, (1e9 + 7919 * age % 1000,) * 2)
    return copy


also_copied = pytest.mark.parametrize("folder", ["in place", "copied"], indirect=True)
only_copied = pytest.mark.parametrize("folder", ["copied"], indirect=True)


@pytest.fixture
def clone(tmp_path):
    """Appends to a file in a copy of the source, and returns the environment that runs that copy."""

    def edited(file, text):
        for part in ("workflow", "stan", "profiles"):
            shutil.copytree(ROOT / part, tmp_path / "clone" / part)
        shutil.copy(ROOT / "Snakefile", tmp_path / "clone")
        with (tmp_path / "clone" / file).open("a") as source:
            source.write(text)
        return {"PYTHONPATH": tmp_path / "clone/workflow"}

    return edited


def fits(jobs):
    return {job.partition("/")[2] for job in jobs if job.startswith("fit_model/")}


def assert_as_if_new(folder, tmp_path):
    fresh = folder.copy(tmp_path / "fresh", without=["results", ".snakemake"])
    fresh.run()
    assert folder.numbers() == fresh.numbers()
    assert folder.report == fresh.report


@also_copied
def test_nothing_changed_or_only_the_tables_date(folder):
    assert folder.rerun() == set()
    (folder.path / "table.csv").touch()
    assert folder.rerun() == set()


def test_new_content_with_an_older_date(folder, tmp_path):
    TABLE.assign(y=TABLE["y"][::-1].to_numpy()).to_csv(folder.path / "table.csv", index=False)
    os.utime(folder.path / "table.csv", (1, 1))
    assert fits(folder.rerun()) == {"a", "b"}
    assert_as_if_new(folder, tmp_path)


@only_copied
def test_one_model_changes(folder, tmp_path):
    folder.change(models={"b": "y ~ x * arm"})
    jobs = folder.rerun()
    assert fits(jobs) == {job.partition("/")[2] for job in jobs if "/" in job and "compile" not in job} == {"b"}
    assert jobs >= COLLECTING
    assert_as_if_new(folder, tmp_path)


def test_a_candidate_that_lacks_a_row_leaves_the_others_own_results_alone(folder, finished, tmp_path):
    folder.change(models={"c": "y ~ z"})
    jobs = folder.rerun()
    assert (fits(jobs), {job for job in jobs if "fit_shared" in job}) == ({"c"}, {"fit_shared/a", "fit_shared/b"})
    assert folder.numbers()["models/a/effects.csv"] == finished.numbers()["models/a/effects.csv"]
    assert set(folder.table("comparison.csv")["n"]) == {79}
    assert_as_if_new(folder, tmp_path)
    folder.change(focus="x")
    assert not [job for job in folder.rerun() if job.startswith("fit_")]


def test_a_removed_model_leaves_no_trace(folder, tmp_path):
    folder.save(folder.config | {"models": {"a": "y ~ x"}})
    assert fits(folder.rerun()) == set()
    assert not [*folder.results.rglob("b"), *folder.results.rglob("b.*")]
    assert_as_if_new(folder, tmp_path)


def test_the_title_units_questions_and_rows_to_predict_need_no_refit(folder, tmp_path):
    folder.change(title="A new title", data={"units": {"y": "furlongs"}})
    jobs = folder.rerun()
    assert (fits(jobs), "draw_posterior/a" in jobs) == (set(), True)
    assert "A new title" in folder.report
    TABLE.head(3).to_csv(folder.path / "new.csv")
    folder.change(predict="new.csv", primary="b", contrasts={"two": {"of": "x", "from": 0, "to": 2}})
    assert fits(folder.rerun()) == set()
    assert len(folder.table("models/b/predictions.csv")) == 3
    assert_as_if_new(folder, tmp_path)


def test_a_partial_run_leaves_no_result_of_the_old_model(folder):
    folder.change(models={"b": "y ~ arm"})
    folder.run("fit")
    assert set(folder.results.glob("models/*/summary.csv")) == {folder.results / "models/a/summary.csv"}
    assert not any((folder.results / name).exists() for name in ("comparison.csv", "report.html"))


@also_copied
def test_a_deleted_result_comes_back(folder, finished):
    for name in ("report.html", "models/a/summary.csv"):
        (folder.results / name).unlink()
    assert fits(folder.rerun()) == set()
    assert (folder.numbers(), folder.report) == (finished.numbers(), finished.report)


def test_figure_code(folder, clone):
    jobs = folder.rerun(**clone("workflow/eightstep/figures/canvas.py", "\nmpl.rcParams['font.size'] = 7\n"))
    assert {job.partition("/")[0] for job in jobs if not job.startswith("draw_")} == {
        "prepare",
        "write_report",
        "verdict",
    }
    assert "draw_posterior/a" in jobs


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("workflow/eightstep/engine/accelerators/laplace.py", "SETTLED = 0.04\n"),
        ("stan/least_squares.stan", "// New.\n"),
    ],
)
def test_fitting_code_or_a_stan_program(folder, clone, file, text):
    jobs = folder.rerun(**clone(file, text))
    assert fits(jobs) == {"a", "b"}
    assert jobs >= COLLECTING | {"summarise_posterior/a", "score_rows/b"}


def test_another_cmdstan(folder, tmp_path):
    real, other = cmdstan_folder(), tmp_path / "bin/cmdstan"
    other.mkdir(parents=True)
    for path in [*real.iterdir(), *real.parent.glob("*-c++")]:
        if path.name != "makefile":
            Path(other.parent, path.relative_to(real.parent)).symlink_to(path)
    (other / "makefile").write_text((real / "makefile").read_text().replace("VERSION := 2.39.0", "VERSION := 2.39.1"))
    assert fits(folder.rerun(CMDSTAN=other, EIGHTSTEP_CACHE=tmp_path / "cache")) == {"a", "b"}
    assert "CmdStan 2.39.1" in folder.report


def test_the_example_never_runs_over_another_analysis(finished, tmp_path):
    folder = finished.copy(tmp_path / "folder", without=["eightstep.yaml"])
    assert "holds another analysis" in folder.run(fails=True)
    assert folder.report == finished.report
