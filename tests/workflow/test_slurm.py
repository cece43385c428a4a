"""The workflow through a real Slurm, which has no network but its own loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import arviz
import numpy as np
import psutil
import pytest

from harness import Folder, finish, wait_for
from tables import sound

pytestmark = pytest.mark.slow

TABLE = sound(np.random.default_rng(1), 80)
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]
PROFILE = "--profile", "profiles/slurm"
EAGER = "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"
SLOW = {"formula": "y ~ arm", "sampler": {"chains": 64, "warmup": 100_000}}


@pytest.fixture
def inside(request, tmp_path):
    """Starts a cluster, and gives the prefix that runs a command on its login node."""
    if missing := [name for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip") if not shutil.which(name)]:
        pytest.skip(f"Slurm cannot be started without {', '.join(missing)}")
    private = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("Slurm is started in private namespaces, which needs root")
    script, settings = Path(__file__).with_name("slurm_cluster.sh"), getattr(request, "param", "").split()
    cluster = subprocess.Popen([*private, "bash", script, tmp_path, *settings])
    try:
        wait_for(lambda: (tmp_path / "ready").exists() or cluster.poll() is not None)
        assert cluster.poll() is None, "Slurm did not start"
        yield ["nsenter", f"--target={psutil.Process(cluster.pid).children()[0].pid}", *NAMESPACES]
    finally:
        cluster.kill()
        cluster.wait()


def launcher(inside, folder):
    return [*inside, "env", "--chdir", folder.path, sys.executable, "-m", "eightstep", "run"]


def queue(inside, *options):
    return subprocess.check_output([*inside, "squeue", "--noheader", "--format=%i", *options], text=True).split()


def run_locally(folder, tmp_path, *targets):
    local = folder.copy(tmp_path / "local", without=["results", ".snakemake"])
    local.run(*targets)
    return local


def test_a_cluster_gives_the_numbers_of_a_local_run(inside, tmp_path):
    folder = Folder(tmp_path / "analysis").write(TABLE, "y ~ x", "y ~ x + arm", predict=TABLE.head(2))
    folder.run(*PROFILE, command=launcher(inside, folder))
    assert folder.numbers() == run_locally(folder, tmp_path).numbers()
    assert 0 < len(queue(inside, "--states=all")) <= 6
    assert folder.rerun(*PROFILE, command=launcher(inside, folder)) == set()


def test_a_cluster_takes_each_batch_of_imputations_as_a_job(inside, tmp_path):
    table, before = TABLE.assign(x=TABLE["x"].mask(TABLE.index % 4 == 0)), len(queue(inside, "--states=all"))
    folder = Folder(tmp_path / "analysis").write(table, "y ~ x", impute={"imputations": 20})
    folder.run("fit", *PROFILE, *EAGER, command=launcher(inside, folder))
    assert len(queue(inside, "--states=all")) - before == 3
    found, expected = (
        arviz.from_netcdf(own.results / "models/a/posterior.nc").posterior
        for own in (folder, run_locally(folder, tmp_path, "fit"))
    )
    assert found.equals(expected)


def test_jobs_that_outlive_a_killed_run_do_not_spoil_the_next(inside, tmp_path):
    folder = Folder(tmp_path / "analysis").write(TABLE, SLOW)
    first = folder.start("fit", *PROFILE, command=launcher(inside, folder))
    wait_for(lambda: (folder.results / "logs/fit_model/a.log").exists() or first.poll() is not None)
    psutil.Process(first.pid).children()[0].kill()
    first.communicate(timeout=600)
    assert queue(inside, "--states=running")
    output = folder.write(TABLE, "y ~ x").run("fit", *PROFILE, *EAGER, command=launcher(inside, folder))
    assert "Cancelling Slurm jobs" in output
    found, expected = (
        arviz.from_netcdf(own.results / "models/a/posterior.nc").posterior
        for own in (folder, run_locally(folder, tmp_path, "fit"))
    )
    assert found.equals(expected)


def path_with(tmp_path, **scripts):
    """A PATH on which these shell scripts come before Slurm's commands."""
    (tools := tmp_path / "tools").mkdir()
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/bash\n{script}\n")
        (tools / name).chmod(0o755)
    return f"{tools}:{os.environ['PATH']}"


def start(inside, tmp_path, *arguments, model="y ~ x", target="fit", **environment):
    folder = Folder(tmp_path / "analysis").write(TABLE, model)
    return folder.start(target, *PROFILE, *EAGER, *arguments, command=launcher(inside, folder), **environment)


def assert_said_once(output, text):
    assert output.count(text) == 1, output
    assert not [noise for noise in ("Traceback", "Exception", "Error in ") if noise in output], output


def test_a_mistyped_account_is_named(inside, tmp_path):
    path = path_with(tmp_path, sacctmgr="echo physics")
    run = start(inside, tmp_path, "--default-resources", "slurm_account=physisc", PATH=path)
    assert_said_once(finish(run, fails=True), "account physisc appears to be invalid. Available accounts:\nphysics")


def test_a_group_keeps_a_numeric_account_and_loads_the_libraries_once(inside, tmp_path):
    path = path_with(tmp_path, sacctmgr="echo 1234")
    options = "--slurm-keep-successful-logs", "--default-resources", "slurm_account=1234"
    finish(start(inside, tmp_path, *options, target="prior_check", PATH=path, PYTHONPROFILEIMPORTTIME=1))
    assert queue(inside, "--states=all", "--format=%a") == ["1234"]
    (log,) = tmp_path.glob("analysis/.snakemake/slurm_logs/**/*.log")
    assert log.read_text().count(" eightstep.steps.dispatch\n") == 1


def test_the_reason_for_a_refusal_is_shown(inside, tmp_path):
    run = start(inside, tmp_path, "--default-resources", "slurm_partition=nowhere")
    assert_said_once(finish(run, fails=True), "invalid partition specified: nowhere")


@pytest.mark.parametrize(
    "inside",
    ["JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 JobAcctGatherParams=OverMemoryKill"],
    ids=["memory is enforced"],
    indirect=True,
)
def test_death_by_memory_is_named(inside, tmp_path):
    little = "--set-resources", *(f"{rule}:mem_mb=20" for rule in ("fit_model", "diagnose_fit", "store_posterior"))
    output = finish(start(inside, tmp_path, "--retries=0", *little, model=SLOW), fails=True)
    assert_said_once(output, "(fit_model a) ran out of memory, with 20 MB")


def test_death_by_time_is_named(inside, tmp_path):
    run = start(inside, tmp_path, "--retries=0", model=SLOW)
    wait_for(lambda: any(tmp_path.glob("*/results/logs/fit_model/a.log")) or run.poll() is not None)
    subprocess.run([*inside, "scontrol", "update", f"JobId={queue(inside)[0]}", "EndTime=now+2"], check=True)
    assert_said_once(finish(run, fails=True), "(fit_model a) ran out of time")


def test_a_driver_that_is_a_slurm_job_does_not_cancel_itself(inside, tmp_path):
    folder = Folder(tmp_path / "analysis").write(TABLE, "y ~ x")
    driver = [*inside, "env", "--chdir", folder.path, "srun", "--job-name=eightstep_driver", "--mem=2000"]
    output = folder.run("fit", *PROFILE, *EAGER, command=[*driver, sys.executable, "-m", "eightstep", "run"])
    assert "Cancelling" not in output
    assert (folder.results / "models/a/posterior.nc").exists()


@pytest.mark.parametrize(
    ("inside", "cancelled"),
    [("MinJobAge=2", False), ("", True)],
    ids=["finished, and sacct does not work", "cancelled"],
    indirect=["inside"],
)
def test_a_job_that_has_left_the_queue_is_not_awaited(inside, tmp_path, cancelled):
    forgetful = f'exec {shutil.which("squeue")} "${{@/--states=all/--states=PD,R,CG}}"'
    path = path_with(tmp_path, squeue=forgetful)
    run = start(inside, tmp_path, "--retries=0", model=SLOW if cancelled else "y ~ x", PATH=path)
    if cancelled:
        wait_for(lambda: queue(inside, "--states=running") or run.poll() is not None)
        subprocess.run([*inside, "scancel", *queue(inside)], check=True)
    assert ("left the queue without its results" in finish(run, fails=cancelled)) == cancelled
    assert (tmp_path / "analysis/results/models/a/posterior.nc").exists() != cancelled


def test_a_node_with_another_cache_says_so(inside, tmp_path):
    sbatch = f'EIGHTSTEP_CACHE={tmp_path}/elsewhere exec {shutil.which("sbatch")} "$@"'
    run = start(inside, tmp_path, "--retries=0", PATH=path_with(tmp_path, sbatch=sbatch))
    assert_said_once(finish(run, fails=True), "Every node must see the same cache")
