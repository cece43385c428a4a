import re
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

from eightstep.config_file import read_yaml
from eightstep.errors import UserError
from eightstep.starter import write_starter
from harness import DATA, Analysis
from tables import sound, trial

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


@pytest.mark.slow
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


@pytest.fixture
def start(tmp_path):
    """The config for a table, once it has passed every check before sampling, and what init said."""

    def started(table, outcome="y"):
        path = tmp_path / "eightstep.yaml"
        path.unlink(missing_ok=True)
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "t.csv", index=False)
            table = tmp_path / "t.csv"
        said = write_starter(path, table, outcome)
        assert not re.search("Some values look|look like codes for categories|repeated measures", said)
        Analysis(tmp_path, None, **read_yaml(path))
        return read_yaml(path), said + path.read_text()

    return started


@pytest.fixture
def cohort(rng):
    event, end = rng.exponential(300, 200), rng.uniform(100, 900, 200)
    return pd.DataFrame(
        {"time": np.ceil(np.minimum(event, end)), "status": 1 + (event < end), "age": rng.integers(40, 80, 200)}
    )


@pytest.mark.parametrize(("time", "status"), [("time", "status"), ("os_months", "died")])
def test_a_time_with_its_status_is_a_time_to_an_event(start, cohort, time, status):
    config, _ = start(cohort.assign(status=cohort["status"] - 1).rename(columns={"time": time, "status": status}), time)
    assert (config["family"], config["models"]["main"]) == ("cox", f"Surv({time}, {status}) ~ age")


@pytest.mark.parametrize(("status", "shift"), [("status", 0), ("censored", 1)])
def test_an_unclear_status_is_left_for_the_user(cohort, analyse, tmp_path, status, shift):
    cohort.assign(status=cohort["status"] - shift).rename(columns={"status": status}).to_csv(
        tmp_path / "t.csv", index=False
    )
    said = write_starter(tmp_path / "eightstep.yaml", tmp_path / "t.csv", "time")
    assert f"write {status} == {2 - shift} or {status} == {1 - shift}" in said
    config = yaml.safe_load((tmp_path / "eightstep.yaml").read_text())
    with pytest.raises(UserError, match="not clear which is the event"):
        analyse(None, **config)
    config["data"]["derive"] = {"had_event": f"{status} == {2 - shift}"}
    assert analyse(None, **config).job.rows.has_event.sum() == (cohort["status"] == 2).sum()


def test_rows_that_continue_each_other_get_their_entry_and_id(start):
    config, _ = start(pd.read_csv(DATA / "heart.csv"), "stop")
    assert config["study"] == {"id": "id"}
    assert config["models"]["main"].startswith("Surv(start, stop, event) ~ age")
    assert "id" not in config["models"]["main"]


def test_a_column_that_is_blank_after_the_event_is_left_out(start, cohort, rng):
    table = cohort.assign(status=1 * (cohort["time"] < 100), job=rng.normal(size=200))
    config, said = start(table.assign(job=table["job"].mask(table["time"] < 25)), "time")
    assert config["models"]["main"] == "Surv(time, status) ~ age"
    assert "job: it is blank only for some outcomes" in said


def test_a_bound_is_not_fitted_as_a_value(start, cohort):
    with pytest.raises(UserError, match=r"Interval\(lower, upper\)"):
        start(pd.DataFrame({"lower": cohort["time"], "upper": cohort["time"] + 30, "age": cohort["age"]}), "upper")


def test_a_status_is_binary_and_its_follow_up_time_is_no_predictor(start, cohort):
    config, said = start(cohort, "status")
    assert (config["family"], config["data"]["levels"]) == ("bernoulli", {"status": ["1", "2"]})
    assert config["models"]["main"] == "status ~ age"
    assert "The event is '2'" in said


def test_a_visit_is_no_follow_up_time(start, rng):
    table = trial(rng).sample(frac=0.7, random_state=1)
    config, _ = start(table.assign(status=table.pop("y") > 20), "status")
    assert config["models"]["main"] == "status ~ week + arm + (1 | patient)"


def test_row_numbers_and_restatements_are_left_out_and_codes_are_categories(start, rng):
    grams = rng.normal(3000, 700, 200).round()
    table = pd.DataFrame({"rownames": np.sort(rng.choice(230, 200, replace=False)), "low": (grams < 2500) * 1})
    table = table.assign(race=rng.integers(1, 4, 200), ptl=rng.poisson(0.4, 200), grams=grams, z=np.log(grams))
    for outcome, other in [("low", "grams"), ("grams", "low")]:
        config, said = start(table, outcome)
        assert config["models"]["main"] == f"{outcome} ~ C(race) + ptl"
        assert "rownames: a row number" in said
        assert re.search(f"{other}: .*banding", said)


def test_parts_of_the_outcome_are_left_out_and_strong_predictors_are_not(start, rng):
    table = pd.DataFrame({"x": rng.normal(size=120), "a": rng.normal(70, 9, 120), "b": rng.normal(1.7, 0.1, 120)})
    for y in [table["a"] + 50 * table["b"], (table["a"] / table["b"] ** 2).round(1)]:
        assert start(table.assign(y=y))[0]["models"]["main"] == "y ~ x"
    change = pd.DataFrame({"before": table["a"], "change": table["x"], "y": table["a"] + table["x"]})
    assert start(change)[0]["models"]["main"] == "y ~ before"
    dose = np.arange(120) % 3 * 10
    assert start(pd.DataFrame({"dose": dose, "y": rng.normal(dose, 0.5)}))[0]["models"]["main"] == "y ~ dose"


@pytest.mark.parametrize("label", ["{}", "K{}"])
def test_an_id_with_no_telling_name_gets_a_group_term(start, rng, label):
    table = trial(rng)
    config, _ = start(table.assign(q1=table.pop("patient").map(label.format)))
    assert config["models"]["main"] == "y ~ week + arm + (1 | q1)"


def test_codes_for_missing_are_listed_by_column(start, rng, tmp_path):
    table = pd.DataFrame({"age": rng.integers(20, 90, 99), "smoker": rng.integers(0, 2, 99), "y": rng.poisson(7, 99)})
    table.loc[:2, ["age", "smoker"]] = [999, 9]
    assert start(table)[0]["data"]["missing"] == {"age": ["999"], "smoker": ["9"]}
    table.loc[:2, ["age", "smoker"]] = [95, 1]
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels={"age": {95: "refused"}})
    assert start(tmp_path / "t.dta", "age")[0]["data"]["missing"] == {"age": ["95"]}


def test_successes_get_their_trials_and_counts_their_exposure(start, rng):
    x, size = rng.normal(size=80), rng.integers(0, 30, 80)
    y = rng.binomial(size, 0.3)
    main = start(pd.DataFrame({"x": x, "n": size, "y": y}))[0]["models"]["main"]
    assert main == {"formula": "y ~ x", "trials": "n"}
    config, _ = start(pd.DataFrame({"x": x, "dead": y, "alive": size - y}), "dead")
    assert (config["family"], config["data"]["derive"]) == ("binomial", {"dead_and_alive": "dead + alive"})
    config, _ = start(pd.DataFrame({"x": x, "person_years": size / 2, "cases": rng.poisson(size)}), "cases")
    assert config["models"]["main"] == "cases ~ x + offset(log(person_years))"


@pytest.mark.parametrize(
    ("name", "draw", "family"),
    [
        ("y", lambda rng: rng.poisson(1.5, 200), "negative_binomial"),
        ("admissions", lambda rng: rng.poisson(40, 200), "negative_binomial"),
        ("y", lambda rng: rng.integers(1, 6, 200), "ordinal"),
        ("pain_score", lambda rng: rng.binomial(10, 0.15, 200), "ordinal"),
        ("y", lambda rng: rng.poisson(6, 200) * rng.integers(2, size=200), "zero_inflated_negative_binomial"),
        ("earnings", lambda rng: rng.lognormal(5, 1, 200).round(), "lognormal"),
        ("y", lambda rng: rng.gamma(2, 9000, 200).round() * rng.integers(2, size=200), "hurdle_gamma"),
        ("y", lambda rng: rng.beta(2, 5, 200), "beta"),
        ("y", lambda rng: rng.normal(130, 15, 200).round(), "gaussian"),
        ("y", lambda rng: rng.choice([10, 20], 200), "bernoulli"),
    ],
)
def test_numbers_are_counts_scores_amounts_or_measurements(start, rng, name, draw, family):
    assert start(pd.DataFrame({"x": rng.normal(size=200), name: draw(rng)}), name)[0]["family"] == family


@pytest.mark.parametrize(
    ("name", "levels", "family"),
    [
        ("y", ["None", "Mild", "Moderate", "Severe"], "ordinal"),
        ("y", ["stage I", "stage II", "stage IV"], "ordinal"),
        ("diagnosis", [1, 2, 3], "categorical"),
        ("y", ["bus", "car", "train"], "categorical"),
    ],
)
def test_levels_are_ordered_only_by_their_meaning(start, rng, name, levels, family):
    config, _ = start(pd.DataFrame({"x": rng.normal(size=90), name: rng.choice(levels, 90)}), name)
    assert (config["family"], config["data"].get("levels")) == (family, {name: levels} if family == "ordinal" else None)


def test_a_table_of_cells_gets_its_frequency(start):
    config, _ = start(pd.read_csv(DATA / "housing.csv"), "Sat")
    assert config["models"]["main"] == {"formula": "Sat ~ Infl + Type + Cont", "frequency": "Freq"}


def test_studies_get_their_errors_or_arms_and_their_names(start, rng):
    table = pd.DataFrame({"paper": [f"Lab {letter}" for letter in "ABCDEFGH"], "year": rng.integers(1990, 2020, 8)})
    config, _ = start(table.assign(yi=rng.normal(size=8), vi=rng.uniform(0.1, 0.4, 8)), "yi")
    assert config["models"] == {"main": {"formula": "yi ~ 1 + (1 | paper)", "se": "standard_error"}}
    assert (config["study"], config["data"]["derive"]) == ({"public": ["paper"]}, {"standard_error": "sqrt(vi)"})
    arms = pd.concat([table.assign(arm=arm, n=rng.integers(80, 200, 8)) for arm in ("placebo", "statin")])
    config, _ = start(arms.assign(deaths=rng.binomial(arms["n"], 0.1)), "deaths")
    assert config["models"] == {"main": {"formula": "deaths ~ arm + (1 + arm | paper)", "trials": "n"}}
    ratios = table.assign(OR=rng.uniform(0.5, 2, 8)).eval("lower = OR / 2").eval("upper = OR * 2")
    config, _ = start(ratios, "OR")
    assert config["data"]["derive"] == {"log_OR": "log(OR)", "standard_error": "log(upper / lower) / 3.92"}
    assert config["models"]["main"]["formula"] == "log_OR ~ 1 + (1 | paper)"
    config, _ = start(table.assign(xi=rng.integers(5, 30, 8), ni=rng.integers(30, 60, 8)), "xi")
    assert config["models"] == {"main": {"formula": "xi ~ 1 + (1 | paper)", "trials": "ni"}}
    with pytest.raises(UserError, match="both arms in one row"):
        start(pd.read_csv(DATA / "bcg.csv"), "tpos")
    with pytest.raises(UserError, match="Pool the logs"):
        start(table.assign(OR=rng.uniform(0.5, 2, 8), se=rng.uniform(0.1, 0.4, 8)), "OR")


@pytest.mark.parametrize("names", [("estimate", "ci_low", "ci_high"), ("or", "or.lb", "or.ub")])
def test_ratios_are_known_by_their_limits(start, rng, names):
    centres, widths = rng.normal(0.2, 0.3, 12), rng.uniform(0.2, 1, 12)
    table = pd.DataFrame(np.exp([centres, centres - widths, centres + widths]).T.round(2), columns=names)
    config, _ = start(table.assign(study=list("abcdefghijkl")), names[0])
    assert config["models"]["main"]["formula"] == f"log_{names[0]} ~ 1 + (1 | study)"
    assert config["data"]["derive"]["standard_error"] == f"log({names[2]} / {names[1]}) / 3.92"


def test_even_limits_give_errors_and_lopsided_ones_are_refused(start, rng):
    table = pd.DataFrame({"study": list("abcdefgh"), "md": rng.uniform(45, 55, 8), "half": 2})
    config, _ = start(table.eval("lower = md - 1.9").eval("upper = md + half").round(1), "md")
    assert config["data"]["derive"] == {"standard_error": "(upper - lower) / 3.92"}
    with pytest.raises(UserError, match="lie unevenly"):
        start(table.eval("lower = md - 3 * half").eval("upper = md + half"), "md")


def test_correlations_are_pooled_as_fishers_z(start, rng, tmp_path):
    table = pd.DataFrame({"authors": list("abcdefgh"), "ri": rng.uniform(-0.2, 0.6, 8), "ni": rng.integers(20, 90, 8)})
    start(table, "ri")
    job = Analysis(tmp_path, None, **read_yaml(tmp_path / "eightstep.yaml")).job
    assert list(job.rows.y) == pytest.approx(list(np.arctanh(table["ri"])))
    assert list(job.variables["standard_error"]) == pytest.approx(list((table["ni"] - 3) ** -0.5))


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "binomial"])
@pytest.mark.parametrize("outcome", ["y", "result: day 1, #2"])
def test_every_commented_line_runs_when_uncommented(start, rng, tmp_path, family, outcome):
    start(sound(rng, family=family).assign(id=range(200)).rename(columns={"y": outcome, "x": "x [mg]"}), outcome)
    path = tmp_path / "eightstep.yaml"
    lines = path.read_text().splitlines()
    places = [place for place, line in enumerate(lines) if line.lstrip().startswith("#")]
    for chosen in [*([place] for place in places), places]:
        path.write_text(
            "\n".join(re.sub("# ?", "", line, count=1) if j in chosen else line for j, line in enumerate(lines))
        )
        config = Analysis(tmp_path, None, **read_yaml(path)).config
    assert all([config.questions, config.focus, config.data.units, config.data.missing, config.data.where])


def test_a_few_units_do_not_crowd_out_their_treatment(start, rng):
    table = trial(rng, patients=12, visits=15)
    table.insert(0, "vine", table.pop("patient").map("ABCDEFGHIJKL".__getitem__))
    assert start(table)[0]["models"]["main"] == "y ~ week + arm + (1 | vine)"


def test_the_log_of_an_amount_with_zeros_is_no_predictor(start, rng):
    y = rng.lognormal(0.5, 1, 200) * rng.integers(2, size=200)
    config, said = start(pd.DataFrame({"x": rng.normal(size=200), "y": y, "z": np.log(np.where(y > 0, y, 1))}))
    assert config["models"]["main"] == "y ~ x"
    assert "z: it is the outcome on another scale" in said
