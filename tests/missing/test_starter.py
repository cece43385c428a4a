import numpy as np
import pandas as pd
import pytest
import yaml

from eightstep.starter import write_starter
from eightstep.starter.wide import find_wide
from harness import DATA, Analysis
from tables import sound


def started(folder, table, outcome):
    table.to_csv(folder / "table.csv", index=False)
    write_starter(folder / "eightstep.yaml", folder / "table.csv", outcome)
    config = yaml.safe_load((folder / "eightstep.yaml").read_text())
    return config, Analysis(folder, None, **config).job


@pytest.mark.parametrize(
    ("names", "outcome", "visits", "time"),
    [
        ("id bdi.pre bdi.2m bdi.12m", "bdi.12m", ["2", "12"], "month"),
        ("pain_week10 pain_week2 pain_week0", "pain", ["2", "10"], "week"),
        ("Week1 Week2 Week3 age", "Week3", ["1", "2", "3"], "week"),
        ("v1_sbp v2_sbp v1_dbp v2_dbp", "v2_sbp", ["1", "2"], "visit"),
        ("weight1 weight2", "weight", ["1", "2"], "visit"),
        ("item1 item2 item3", "item3", None, None),
        ("y x1 x2", "y", None, None),
        ("pain_2w pain_3m", "pain_3m", None, None),
        ("pain_0m pain_3m", "pain_3m", None, None),
    ],
)
def test_columns_are_visits_only_where_their_names_say_so(names, outcome, visits, time):
    found = find_wide(names.split(), outcome)
    if visits:
        assert (list(found.stack.columns.values()), found.stack.names, found.is_plain) == (visits, time, True)
    else:
        assert not (found and found.is_plain)


@pytest.mark.parametrize("dropped", [[], ["patient"]])
def test_a_wide_trial_gets_an_mmrm(tmp_path, dropped):
    table = pd.read_csv(DATA / "btheb.csv").drop(columns=dropped)
    config, job = started(tmp_path, table.assign(sleep_4m=np.arange(100) % 7), "bdi_8m")
    assert config["models"]["main"] == {
        "formula": "bdi ~ drug + length + bdi_pre + treatment * C(month)",
        "repeated": {"subject": "row" if dropped else "patient", "visit": "month"},
    }
    assert len(job.frame) == 280
    assert [own.check for own in job.read("reading").findings if own.status != "pass"] == []


def test_a_wide_binary_outcome_gets_a_group_term(tmp_path):
    table = pd.read_csv(DATA / "btheb.csv")
    for name in table.filter(regex=r"\dm"):
        table[name.replace("bdi", "well")] = (table.pop(name) // 10).map(lambda own: "no" if own else "yes", "ignore")
    config, job = started(tmp_path, table, "well")
    assert (config["family"], job.model.group_labels, len(job.frame)) == ("bernoulli", ["patient"], 280)


def test_gaps_turn_imputation_on_unless_they_are_most_of_a_column(tmp_path, rng):
    table = sound(rng).drop(columns="n").assign(z=rng.normal(size=200))
    config, job = started(
        tmp_path, table.assign(x=table["x"].mask(table.index < 60), z=table["z"].mask(table.index > 60)), "y"
    )
    assert (config["impute"], config["models"]["main"], len(job.frame)) == (True, "y ~ x + arm", 200)
