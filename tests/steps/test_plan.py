"""What each kind of change would redo, read from the plans, and that a job can use nothing else."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from eightstep.config_file import merged
from eightstep.runtime.layout import Layout
from eightstep.steps.job import Job, UndeclaredError
from eightstep.tasks import TASKS
from harness import ROOT
from tables import sound

TABLE = sound(np.random.default_rng(1), 80, groups=8).assign(z=[np.nan, *np.random.default_rng(2).normal(size=79)])
CONFIG = {
    "data": {"derive": {"w": "exp(x)"}},
    "models": {"a": "y ~ cr(w, 3) + scale(x):arm", "b": "y ~ x + arm"},
}
PAGES = {"write_report", "verdict", "write_calibration", "write_sensitivity"}


@pytest.fixture
def due(analyse):
    """The jobs whose fingerprints differ after a change, as `task` or `task/model`."""

    def jobs(table=TABLE, **changes):
        before, after = analyse(TABLE, **CONFIG).plan["keys"], analyse(table, **merged(CONFIG, changes)).plan["keys"]
        changed = ((task, name) for task in after for name, key in after[task].items() if key != before[task].get(name))
        return {
            "/".join([task, *name.split("/")[:1]]).strip("/") for task, name in changed if task != "compile_program"
        }

    return jobs


def models_of(jobs, task=""):
    return {job.partition("/")[2] for job in jobs if "/" in job and job.startswith(task)}


def test_the_same_values_in_another_file_redo_only_the_pages(due, tmp_path):
    assert due() == set()
    TABLE.assign(unused=1).to_csv(path := tmp_path / "copy.csv", index=False, sep=";")
    assert due(path) == PAGES


def test_a_candidate_put_first_refits_no_other(analyse):
    before, after = (analyse(TABLE, models=first | {"b": "y ~ x"}).plan["keys"] for first in ({}, {"a": "y ~ arm"}))
    assert after["fit_model"]["b"] == before["fit_model"]["b"]


def test_rows_that_no_model_uses_shift_the_row_numbers_and_cost_no_fit(due):
    longer = TABLE.reindex([-1, *TABLE.index]).assign(g=["other", *TABLE["g"]])
    assert models_of(due(longer)) == set()


@pytest.mark.parametrize(
    ("change", "refitted"),
    [
        ({"models": {"b": "y ~ x * arm"}}, {"b"}),
        ({"models": {"b": {"formula": "y ~ x + arm", "priors": {"coefficients": "normal(0, 0.1)"}}}}, {"b"}),
        ({"models": {"b": {"formula": "y ~ x + arm", "spread": "arm"}}}, {"b"}),
        ({"models": {"b": {"formula": "y ~ x + arm", "family": "student_t"}}}, {"b"}),
        ({"models": {"b": {"formula": "y ~ x + arm", "sampler": {"adapt_delta": 0.9}}}}, {"b"}),
        ({"models": {"c": "y ~ arm + (1 | g)"}}, {"c"}),
        ({"models": {"c": 'y ~ I(g == "P9001Z")'}}, {"c"}),
        ({"data": {"derive": {"w": "exp(x / 2)"}}}, {"a"}),
        ({"data": {"levels": {"arm": ["b", "a"]}}}, {"a", "b"}),
        ({"priors": {"sigma": "normal(0, 2)"}}, {"a", "b"}),
        ({"sampler": {"seed": 1}}, {"a", "b"}),
    ],
)
def test_only_the_models_that_change_are_redone(due, change, refitted):
    jobs = due(**change)
    assert models_of(jobs, "fit_model") == refitted
    assert models_of(job for job in jobs if not job.startswith(("answer_shared", "refit_alternatives"))) == refitted
    assert jobs >= {"choose_validation", "compare_models", "write_report"}


def test_a_changed_value_redoes_all_that_uses_it(due):
    assert models_of(due(TABLE.assign(y=TABLE["y"] + 1e-9 * (TABLE.index == 5))), "fit_model") == {"a", "b"}


def test_a_candidate_that_lacks_a_row_refits_the_others_only_for_the_comparison(due):
    jobs = due(models={"c": "y ~ z"})
    assert (models_of(jobs, "fit_model"), models_of(jobs, "fit_shared")) == ({"c"}, {"a", "b"})
    assert models_of(jobs, "summarise_posterior") == {"c"}


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ({"title": "Another"}, "write_report"),
        ({"data": {"units": {"y": "furlongs", "w": "kg"}}}, "draw_posterior/a"),
        ({"focus": "arm"}, "summarise_posterior/b"),
        ({"contrasts": {"two": {"of": "x", "from": 0, "to": 2}}}, "summarise_posterior/b"),
        ({"primary": "b"}, "compare_models"),
        ({"predict": TABLE.head(3)}, "predict_rows/a"),
        ({"compare": {"group": "g"}}, "cross_validate/a"),
        ({"prior_alternatives": {"tight": {"sigma": "normal(0, 1)"}}}, "simulate_prior/a"),
    ],
)
def test_questions_and_looks_cost_no_fit(due, change, redone):
    jobs = due(**change)
    assert (models_of(jobs, "fit_"), models_of(jobs, "score_"), redone in jobs) == (set(), set(), True)
    assert ("choose_validation" in jobs) == ("compare_models" in jobs)


def test_fewer_or_more_simulations_keep_the_batches_that_were_made(due):
    assert due(calibration={"simulations": 30}) == PAGES


@pytest.mark.slow
def test_another_process_makes_the_same_plan(tmp_path):
    script = f"""
from pathlib import Path
from harness import Analysis
from steps.test_plan import TABLE
derive = {{"w": "exp(x)", "v": 'ifelse(g == "P9001Z", w, x) + z'}}
data = {{"derive": derive, "where": 'g != "P9002Z"', "units": {{"w": "kg"}}}}
first = "y ~ poly(w, 2) * arm + I(v > 0) + (1 + x | g)"
models = first, {{"formula": "y ~ bs(x, 4) + g + offset(w)", "spread": "arm + x"}}
contrasts = {{"k": {{"of": "x", "from": 0, "to": 1, "at": {{"arm": "b"}}}}}}
print(Analysis(Path({str(tmp_path)!r}), TABLE, *models, data=data, contrasts=contrasts, predict=TABLE.head(2)).plan)
"""
    environment = {"PYTHONPATH": f"{ROOT}/workflow:{ROOT}/tests"}
    plans = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(plans) == 1


def test_a_job_gets_only_what_its_task_declares(analyse):
    analysis = analyse(TABLE, **CONFIG)
    job = Job(TASKS["fit_model"], "a", 1, Layout(analysis.results), analysis.plan)
    assert list(job.frame) == job.model.columns == ["y", "w", "x", "arm"]
    attempts = [
        lambda: job.read("units"),
        lambda: job.blueprint,
        lambda: job.compared.model,
        lambda: job.models,
        lambda: job.result("simulate_prior"),
        lambda: job.file("summary.csv"),
        lambda: replace(job, task=TASKS["draw_question"], name="").model,
    ]
    for attempt in attempts:
        with pytest.raises(UndeclaredError):
            attempt()
