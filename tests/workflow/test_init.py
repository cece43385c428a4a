import sys

import numpy as np
import pandas as pd
import pytest
import yaml

from eightstep.starter import write_starter
from harness import DATA
from tables import sound

INIT = sys.executable, "-m", "eightstep", "init"


@pytest.mark.parametrize(
    ("file", "outcome", "family"),
    [("wells", "switch", "bernoulli"), ("epil", "y", "negative_binomial"), ("sleepstudy", "Reaction", "gaussian")],
)
def test_the_family_fits_the_outcome(tmp_path, file, outcome, family):
    write_starter(tmp_path / "eightstep.yaml", DATA / f"{file}.csv", outcome)
    config = yaml.safe_load((tmp_path / "eightstep.yaml").read_text())
    assert config["family"] == family
    assert ("|" in config["models"]["main"]) == (file != "wells")


def test_the_starter_for_an_untidy_table_runs_as_it_is(folder, rng):
    table = sound(rng, 150).assign(
        id=np.arange(150),
        visit=pd.date_range("2020-01-01", periods=150),
        crp=["<5", *rng.integers(5, 90, 149)],
        state=rng.choice(["alive", "dead"], 150, p=[0.7, 0.3]),
    )
    table.rename(columns={"x": "dose: mg #1", "state": "state (day 28)"}).to_excel(folder.path / "my trial.xlsx")
    assert "The event is 'dead'" in folder.run("my trial.xlsx", "--outcome", "state (day 28)", command=INIT)
    assert folder.config["models"]["main"] == "`state (day 28)` ~ `dose: mg #1` + arm + y"
    folder.run()
    assert "odds of state (day 28) = dead" in folder.report


def test_nothing_is_overwritten(folder):
    (folder.path / "eightstep.yaml").write_text("mine")
    assert "exists" in folder.run(DATA / "wells.csv", "--outcome", "switch", command=INIT, fails=True)
    assert folder.config == "mine"


def test_an_unknown_outcome_gets_the_nearest_name(folder):
    assert "Did you mean 'switch'" in folder.run(DATA / "wells.csv", "--outcome", "swich", command=INIT, fails=True)
    assert not list(folder.path.iterdir())
