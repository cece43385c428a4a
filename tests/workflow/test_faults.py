import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

from harness import ROOT, Folder, finish, wait_for
from tables import sound

pytestmark = pytest.mark.slow

TABLE = sound(np.random.default_rng(1), 80)
FORMULAS = "y ~ x", "y ~ x + arm"


@pytest.fixture(scope="module")
def unbroken(once):
    return once("unbroken", lambda folder: folder.write(TABLE, *FORMULAS).run())


@pytest.fixture
def outdated(once, tmp_path):
    """Its results are of other data."""
    folder = once("outdated", lambda folder: folder.write(TABLE.head(50), *FORMULAS).run()).copy(tmp_path / "a b")
    shutil.rmtree(folder.results / "logs")
    return folder.write(TABLE, *FORMULAS)


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(folder.path) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process.name())
    return found


def assert_plain(output, message):
    assert output.count(message) == 1, output
    noise = "Traceback", "Exception", "WorkflowError", "Error in rule", ".smk", "Exiting because"
    assert not [text for text in noise if text in output], output


def assert_nothing_looks_current(folder):
    shown = {path.name for path in folder.results.glob("[!.]*")} - {"work", "logs"}
    assert shown == {"outdated", "report.outdated.html"}
    assert (folder.results / "outdated/models/b/effects.csv").exists()


STOPS = {
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
    "kill -9 of the main process": lambda pid: os.kill(pid, signal.SIGKILL),
    "kill -9 of all": lambda pid: os.killpg(pid, signal.SIGKILL),
}


@pytest.mark.parametrize(
    ("stop", "last"), list(zip(STOPS, ["draw_posterior/b", "compare_models", "draw_posterior/a"], strict=True))
)
def test_after_each_kill_the_same_command_goes_on_and_finishes_the_job(outdated, unbroken, stop, last):
    for job in ("prepare", "fit_model/a", last):
        shutil.rmtree(outdated.results / "logs", ignore_errors=True)
        process = outdated.start()
        wait_for((outdated.results / f"logs/{job}.log").exists)
        STOPS[stop](process.pid)
        process.communicate(timeout=600)
        wait_for(lambda: not working_in(outdated))
        assert not (outdated.results / "report.html").exists()
    outdated.run()
    assert (outdated.numbers(), outdated.report) == (unbroken.numbers(), unbroken.report)


def test_stan_does_not_outlive_a_killed_run(folder):
    process = folder.write(TABLE, "y ~ x", sampler={"warmup": 100_000, "chains": 64}).start("fit")
    wait_for(lambda: any(name.startswith("least_squares") for name in working_in(folder)))
    process.kill()
    process.communicate(timeout=600)
    wait_for(lambda: not working_in(folder))
    assert not (folder.results / "models/a/posterior.nc").exists()


def test_after_each_full_disk_the_same_command_goes_on_and_finishes_the_job(folder, unbroken):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("a small disk needs a private mount namespace")
    script = """set -e; mkdir disk; mount -t tmpfs none disk; cp *.* disk; cd disk
        for size in 16k 120k 500k 1100k 1900k; do
            mount -o remount,size=$size none "$PWD"
            if "$0" -m eightstep run; then echo "it fitted in $size"; exit 1; fi
            test ! -e results/report.html
            echo "End of a run"
        done
        mount -o remount,size=100m none "$PWD"; "$0" -m eightstep run; cp -r results .."""
    output = folder.write(TABLE, *FORMULAS).run(command=[*private, "bash", "-c", script, sys.executable])
    assert ["No space left on device" in run for run in output.split("End of a run")] == [True] * 5 + [False]
    assert (folder.numbers(), folder.report) == (unbroken.numbers(), unbroken.report)


def test_a_second_run_in_the_same_folder_is_refused(outdated, unbroken):
    first = outdated.start()
    wait_for((outdated.results / "logs/fit_model/a.log").exists)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "another run is already working in this folder" in outdated.run(fails=True)
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    finish(first)
    assert outdated.numbers() == unbroken.numbers()


def test_two_runs_that_compile_at_once_both_succeed(tmp_path, unbroken):
    folders = [Folder(tmp_path / name).write(TABLE, *FORMULAS) for name in ("one", "two")]
    outputs = [finish(run) for run in [folder.start(EIGHTSTEP_CACHE=tmp_path / "cache") for folder in folders]]
    assert sum(output.count("Compiling the") for output in outputs) == 1
    assert folders[0].numbers() == folders[1].numbers() == unbroken.numbers()


def test_a_fault_in_the_table_is_on_the_terminal_and_sets_the_old_report_aside(outdated):
    outdated.write(TABLE.assign(x=["<5", *TABLE["x"][1:]]), *FORMULAS)
    output = outdated.run(fails=True)
    assert "column 'x', row 2: '<5'" in "".join(output.splitlines()[-12:])
    assert_plain(output, "column 'x', row 2: '<5'")
    assert_nothing_looks_current(outdated)
    assert [path.name for path in outdated.results.glob("report*")] == ["report.outdated.html"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"famly": "poisson"}, "'famly'. Did you mean 'family'"), ({"data": {"path": "lost.csv"}}, "no file")],
)
def test_a_wrong_config_says_that_the_report_is_old(outdated, change, message):
    outdated.change(**change)
    output = outdated.run(fails=True)
    assert_plain(output, message)
    assert "is the old report" in output
    assert_nothing_looks_current(outdated)


def test_after_a_mended_fault_all_comes_back_and_nothing_is_redone(unbroken, tmp_path):
    folder = unbroken.copy(tmp_path / "copy")
    config = folder.config
    (folder.path / "eightstep.yaml").write_text("models: [")
    assert "Nothing was run" in folder.run("-n", fails=True)
    assert folder.numbers() == unbroken.numbers()
    assert_plain(folder.run(fails=True), "not valid YAML")
    assert_nothing_looks_current(folder)
    folder.save(config)
    assert folder.rerun() == set()
    assert (folder.numbers(), folder.report) == (unbroken.numbers(), unbroken.report)
    assert not list(folder.results.glob("*outdated*"))


def test_plain_snakemake_shows_a_fault_once_too(folder):
    command = "snakemake", "--cores", "2", "--snakefile", ROOT / "Snakefile", "--configfile", "eightstep.yaml"
    assert_plain(folder.write(TABLE, "y ~ z").run(command=command, fails=True), "'z'")


@pytest.mark.parametrize("primary", ["good", "bad"])
def test_a_failed_fit_is_reported_and_fails_every_run(folder, primary):
    bad = {"formula": "y ~ x + arm", "sampler": {"draws": 10, "retries": 0}}
    folder.write(TABLE, models={"good": "y ~ x", "bad": bad}, primary=primary, predict=TABLE.head(2))
    for _ in range(2):
        assert_plain(folder.run(fails=True), "the fit of bad failed")
        assert folder.report.index("The fit of bad failed") < folder.report.index("<h2>Answers")
    assert set(folder.table("comparison.csv")["model"]) == {"good"}
    assert folder.table("models/bad/effects.csv").empty
    assert folder.table("models/bad/predictions.csv").empty
    assert ("is associated with" in folder.report) == (primary == "good")
    assert {finding["model"] for finding in folder.findings if finding["status"] == "fail"} == {"bad"}


def test_run_says_what_to_install_where_there_is_no_conda(folder):
    (tools := folder.path / "bin").mkdir()
    for name in ("bash", "dirname", "cksum", "cut"):
        (tools / name).symlink_to(shutil.which(name))
    output = folder.run(command=[ROOT / "run"], fails=True, PATH=tools, EIGHTSTEP_CACHE=folder.path / "cache")
    assert "Install micromamba" in output


def test_an_imputed_analysis_keeps_its_batches_through_a_kill_and_does_not_depend_on_the_cores(folder, tmp_path):
    table = TABLE.assign(x=TABLE["x"].mask(TABLE.index % 4 == 0))
    other = folder.write(table, "y ~ x", impute={"imputations": 30}).copy(tmp_path / "other")
    process = folder.start("posterior", "--cores", 1)
    wait_for(lambda: len(list(folder.results.glob("logs/fit_imputations/a/*.log"))) > 1)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate(timeout=600)
    wait_for(lambda: not working_in(folder))
    redone = folder.rerun("posterior", "--cores", 1)
    assert 0 < sum(job.startswith("fit_imputations") for job in redone) < 3
    other.run("posterior", "--cores", 2)
    assert folder.table("models/a/missing.csv").equals(other.table("models/a/missing.csv"))
