"""The workflow through a real Slurm, which has no network but its own loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from harness import Folder, wait_for
from tables import sound

TABLE = sound(np.random.default_rng(1), 80)
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]
PROFILE = "--profile", "profiles/slurm"


@pytest.fixture
def inside(tmp_path):
    """Starts a cluster, and gives the prefix that runs a command on its login node."""
    if missing := [name for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip") if not shutil.which(name)]:
        pytest.skip(f"Slurm cannot be started without {', '.join(missing)}")
    private = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("Slurm is started in private namespaces, which needs root")
    cluster = subprocess.Popen([*private, "bash", Path(__file__).with_name("slurm_cluster.sh"), tmp_path])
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


def local_numbers(folder, tmp_path):
    local = folder.copy(tmp_path / "local", without=["results", ".snakemake"])
    local.run()
    return local.numbers()


def test_a_cluster_gives_the_numbers_of_a_local_run(inside, tmp_path):
    folder = Folder(tmp_path / "analysis").write(TABLE, "y ~ x", "y ~ x + arm", predict=TABLE.head(2))
    folder.run(*PROFILE, command=launcher(inside, folder))
    assert folder.numbers() == local_numbers(folder, tmp_path)
    assert 0 < len(queue(inside, "--states=all")) <= 6
    assert folder.rerun(*PROFILE, command=launcher(inside, folder)) == set()


def test_jobs_that_outlive_a_killed_run_do_not_spoil_the_next(inside, tmp_path):
    slow = {"formula": "y ~ arm", "sampler": {"chains": 64, "warmup": 100_000}}
    folder = Folder(tmp_path / "analysis").write(TABLE, slow)
    first = folder.start(*PROFILE, command=launcher(inside, folder))
    wait_for(lambda: (folder.results / "logs/fit_model/a.log").exists() or first.poll() is not None)
    psutil.Process(first.pid).children()[0].kill()
    first.communicate(timeout=600)
    assert queue(inside, "--states=running")
    output = folder.write(TABLE, "y ~ x").run(*PROFILE, command=launcher(inside, folder))
    assert "Cancelling Slurm jobs" in output
    assert folder.numbers() == local_numbers(folder, tmp_path)
