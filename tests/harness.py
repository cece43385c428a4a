"""Two ways to run an analysis: its steps in this process, and the real workflow in a folder."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from eightstep.checks.calibration import judge_ranks, simulate_ranks
from eightstep.config_file import merged, validate
from eightstep.runtime.layout import Layout
from eightstep.runtime.records import save
from eightstep.steps.dispatch import STEPS
from eightstep.steps.job import Job
from eightstep.steps.prepare import prepare
from eightstep.tasks import TASKS

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT / "config" / "data"
REFERENCE = Path(__file__).parent / "reference"
QUICK = {"chains": 2, "draws": 500, "retries": 0}
"""A sampler for tests that need draws, but no precision. Short chains would otherwise be run again."""
FEW_DRAWS = {"chains": 2, "draws": 50, "retries": 0}
"""For tests of an identity that holds at every draw."""
CHECKING_TASKS = [name for name, task in TASKS.items() if task.has_findings and task.each and not task.only]


def reference(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


def lecture_config():
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    del config["data"]["path"]
    return config


def _config_for(folder, table, formulas, config):
    """The models are called a, b, c and so on, unless the config names them."""
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(table, pd.DataFrame):
        table.to_csv(folder / "table.csv", index=False)
    if isinstance(config.get("predict"), pd.DataFrame):
        config["predict"].to_csv(folder / "new.csv", index=False)
        config["predict"] = "new.csv"
    path = str(table) if isinstance(table, Path) else "table.csv"
    return merged({"data": {"path": path}, "models": dict(zip("abcdefgh", formulas, strict=False))}, config)


class _LazyJob(Job):
    """Runs each job when its result is first asked for."""

    def _load(self, task, name):
        if not (path := self._layout.record(task, name)).exists():
            job = _LazyJob(TASKS[task], name, 1, self._layout, self._plan)
            save(path, self._plan["keys"][task][name], STEPS[task](job))
        return super()._load(task, name)


class _Onlooker(_LazyJob):
    """A test may see everything. The jobs that it sets off may not."""

    def _require(self, is_declared, what):
        pass


class Analysis:
    seed = None
    simulations = 30

    def __init__(self, folder, table, *formulas, **config):
        config = merged({"sampler": {"seed": self.seed}}, config) if self.seed else config
        self.config, self.results = validate(_config_for(folder, table, formulas, config)), folder / "results"
        layout = Layout(self.results)
        prepare(layout, self.config, folder, is_example=False)
        self.plan = json.loads(layout.plan.read_text())
        self.job = _Onlooker(TASKS["fit_model"], self.config.primary_model, 1, layout, self.plan)

    def of(self, model=None):
        return replace(self.job, name=model or self.job.name)

    def file(self, file, model=None):
        return self.results / "models" / self.of(model).name / file

    def _table(self, task, file, model):
        self.of(model).result(task)
        return pd.read_csv(self.file(file, model))

    def summary(self, model=None):
        return self.of(model).fit.summary.set_index("parameter")

    def effects(self, model=None, scale="difference"):
        table = self._table("summarise_posterior", "effects.csv", model).astype({"at": "str"}).fillna({"at": ""})
        return table[table["scale"] == scale].reset_index(drop=True)

    def predictions(self, model=None):
        return self._table("predict_rows", "predictions.csv", model)

    def comparison(self, criterion="loo"):
        table = self.job.result("compare_models").table
        return table[table["criterion"] == criterion].set_index("model")

    def findings(self, model=None, tasks=CHECKING_TASKS):
        results = [self.of(model).result(task) for task in tasks]
        found = [finding for result in results if result for finding in result.findings]
        if tasks is CHECKING_TASKS:
            found += self.job.result("describe_data").findings
            found += self.job.result("compare_models").findings.get(self.of(model).name, [])
        return found

    def warnings(self, model=None, tasks=CHECKING_TASKS):
        return {finding.check: finding for finding in self.findings(model, tasks) if finding.status != "pass"}

    def report(self):
        self.job.result("write_report")
        page = (self.results / "report.html").read_text()
        assert_warnings_lead_to_evidence(page)
        return page


def assert_warnings_lead_to_evidence(page):
    anchors = Counter(re.findall(r' id="([^"]+)"', page))
    assert {link: anchors[link] for link in re.findall(r'href="#([^"]+)"', page) if anchors[link] != 1} == {}
    for warning in re.findall(r'<li class="finding (?:warn|fail)">(.*?)(?:<li|</li>)', page, re.DOTALL):
        assert re.search(r'class="source">[^<]+<.*href="#', warning, re.DOTALL), warning


class Folder:
    """A user's folder, in which `eightstep run` is a real process."""

    def __init__(self, path):
        self.path, self.results = path, path / "results"
        path.mkdir(parents=True, exist_ok=True)

    def write(self, table, *formulas, **config):
        self.save(_config_for(self.path, table, formulas, config))
        return self

    def save(self, config):
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        (self.path / "eightstep.yaml").write_text(text)

    @property
    def config(self):
        return yaml.safe_load((self.path / "eightstep.yaml").read_text())

    def change(self, **changes):
        self.save(merged(self.config, changes))

    def copy(self, path, without=()):
        shutil.copytree(self.path, path, ignore=shutil.ignore_patterns(*without), dirs_exist_ok=True)
        return Folder(path)

    def start(self, *arguments, command=(sys.executable, "-m", "eightstep", "run"), **environment):
        return subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=self.path,
            env=os.environ | {"PYTHONPATH": str(ROOT / "workflow")} | {k: str(v) for k, v in environment.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )

    def run(self, *arguments, fails=False, **options):
        """Returns what the terminal showed."""
        return finish(self.start(*arguments, **options), fails)

    def rerun(self, *arguments, **options):
        """Returns the jobs that were done, as `task` or `task/model`."""

        def stamps():
            logs = self.results / "logs"
            return {str(log.relative_to(logs).with_suffix("")): log.read_text() for log in logs.rglob("*.log")}

        before = stamps()
        self.run(*arguments, **options)
        return {job for job, text in stamps().items() if text != before.get(job)}

    def numbers(self):
        """Every table and finding, as text."""
        paths = [*self.results.rglob("*.csv"), self.results / "findings.json"]
        return {str(path.relative_to(self.results)): path.read_text() for path in paths}

    def table(self, name):
        return pd.read_csv(self.results / name)

    @property
    def report(self):
        return (self.results / "report.html").read_text()

    @property
    def findings(self):
        return json.loads((self.results / "findings.json").read_text())


def finish(process, fails=False):
    try:
        output = process.communicate(timeout=1200)[0]
    finally:
        process.kill()
    assert (process.returncode != 0) == fails, output
    return output


def calibration(job, model=None):
    """A sound model fails once in 100 by design, so a failure counts only if fresh simulations repeat it."""
    count = Analysis.simulations
    for batch in range(2):
        finding = judge_ranks(simulate_ranks(model or job.model, job.rows, job.sampler, count, batch), count)[1]
        if finding.status == "pass":
            break
    return finding


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def assert_agrees(found, expected, within=1 / 3):
    estimate, error = np.array(expected).T
    assert list(np.abs(found["mean"] - estimate) / error) == pytest.approx([0] * len(error), abs=within)
    assert list(found["sd"]) == pytest.approx(error, rel=0.2)


def advised(finding):
    """The config lines of a finding's advice, as a model's keys."""
    return yaml.safe_load("\n".join(re.findall(r"`(\w+: [^`]+)`", finding.advice)))
