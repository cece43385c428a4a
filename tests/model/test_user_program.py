import numpy as np
import pytest
import yaml

from eightstep.errors import UserError
from harness import DATA, ROOT

EXAMPLES = ROOT / "config/examples"
SOURCE = (EXAMPLES / "height.stan").read_text()


def beside_formula(analyse, program, **changes):
    config = yaml.safe_load((EXAMPLES / "own_program.yaml").read_text())
    config["models"]["program"]["stan"] = str(program)
    del config["data"]["path"]
    return analyse(DATA / "bdims.csv", **(config | changes))


@pytest.mark.slow
def test_the_hand_written_program_agrees_with_the_formula(analyse):
    analysis = beside_formula(analyse, EXAMPLES / "height.stan")
    formula, program = analysis.summary("formula"), analysis.summary("program")
    for ours, theirs in {"Intercept": "Intercept", "height": "slope", "sigma": "sigma"}.items():
        error = np.hypot(formula.at[ours, "mcse_mean"], program.at[theirs, "mcse_mean"])
        assert abs(formula.at[ours, "mean"] - program.at[theirs, "mean"]) < 4 * error
        assert program.at[theirs, "sd"] == pytest.approx(formula.at[ours, "sd"], rel=0.08)
    assert np.ptp(analysis.comparison()["elpd"]) < 0.4
    assert {"prior_sensitivity", "skew"} <= set(analysis.warnings("formula")) & set(analysis.warnings("program"))
    assert "average_weight" in analysis.report()


@pytest.mark.slow
def test_it_is_cross_validated_through_held_out(analyse):
    analysis = beside_formula(analyse, EXAMPLES / "height.stan", compare={"group": "age"}, sampler={"draws": 250})
    assert np.ptp(analysis.comparison("kfold").loc[["formula", "program"], "elpd"]) < 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("log_lik", "loglik", "must include 'log_lik'"),
        ("y_rep", "replicas", "must include 'y_rep'"),
        ("height", "heigth", "'heigth', which is not a column. Did you mean 'height'"),
        ("real slope;", "real slope", "Stan cannot read the program"),
        ("vector[N] y;", "array[N] int y;", "'weight' is declared as int, but is 144.623 in row 2"),
        ("real outcome_mean;", "real outcome_mean; int K;", "needs a 'formula'"),
    ],
)
def test_a_broken_contract_is_named(analyse, tmp_path, old, new, message):
    (tmp_path / "broken.stan").write_text(SOURCE.replace(old, new))
    with pytest.raises(UserError, match=message):
        beside_formula(analyse, tmp_path / "broken.stan")
