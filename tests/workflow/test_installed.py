"""Installs into a clean environment, and so needs the package registries."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from harness import ROOT, Folder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, with a user's table beside them."""
    copy = tmp_path_factory.mktemp("source")
    unwanted = shutil.ignore_patterns(".git", ".snakemake", "results", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, copy, ignore=unwanted, dirs_exist_ok=True)
    (copy / "config/data/patients.csv").write_text("private")
    for command in ("init", "add --all", "-c user.name=test -c user.email=test@example.org commit --message=test"):
        subprocess.run(["git", *command.split()], cwd=copy, check=True, capture_output=True)
    return copy


def test_from_a_wheel_and_from_a_git_url(source, example, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "patients" in name]

    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    clean = {"PYTHONPATH": "", "CMDSTAN": "", "PATH": "/usr/bin:/bin", "EIGHTSTEP_CACHE": tmp_path / "cache"}
    for place, install in enumerate([[wheel], ["--no-deps", "--force-reinstall", f"git+{source.as_uri()}"]]):
        folder = Folder(tmp_path / f"analysis {place}")
        folder.run("install", "--quiet", *install, command=[venv / "bin/pip"], PYTHONPATH="")
        (package,) = venv.glob("lib/*/site-packages/eightstep")
        installed = set(package.rglob("*"))
        assert folder.run("--version", command=[venv / "bin/eightstep"], **clean).startswith("eightstep 0.")
        output = folder.run("run", command=[venv / "bin/eightstep"], **clean)
        assert ("Installing CmdStan" in output) == (place == 0)
        assert list(folder.table("comparison.csv")["elpd"]) == pytest.approx(
            example.table("comparison.csv")["elpd"], abs=0.4
        )
        assert "is associated with" in folder.report
        assert set(package.rglob("*")) == installed
