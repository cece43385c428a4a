import os
from itertools import count

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Before NumPy loads: the tests already use every core.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each real run would compile the package again.

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

from harness import Analysis, Folder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--sampler-seed", type=int, help="other draws, as another processor would give")
    parser.addoption("--simulations", type=int, default=Analysis.simulations, help="for each model's calibration")


def pytest_configure(config):
    Analysis.seed = config.getoption("--sampler-seed")
    Analysis.simulations = config.getoption("--simulations")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def analyse(tmp_path):
    numbers = count()
    return lambda table, *formulas, **config: Analysis(tmp_path / str(next(numbers)), table, *formulas, **config)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "my analysis")


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Makes a folder once for all of pytest's processes."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def made(name, make):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / f"{name}.done").exists():
                make(Folder(shared / name))
                (shared / f"{name}.done").touch()
        return Folder(shared / name)

    return made


@pytest.fixture(scope="session")
def example(once):
    """The worked example, after a real run. Tests must not change it."""
    return once("example", lambda folder: folder.run())
