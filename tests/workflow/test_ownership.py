"""What a run may touch under results/, and in a folder that came from someone else."""

import json
import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from eightstep.config_file import merged, read_yaml
from eightstep.errors import UserError
from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import Entry, Ledger, replacing, writing_as
from eightstep.runtime.records import load, save, stored_key
from eightstep.runtime.surroundings import slurm_profile
from eightstep.runtime.unlisted import recognise
from eightstep.tasks import TASKS
from harness import ROOT
from tables import sound

pytestmark = pytest.mark.slow

TABLE = sound(np.random.default_rng(1), 80).assign(site=np.arange(80) % 8)


@pytest.fixture(scope="module")
def finished(once):
    return once("ownership", lambda folder: folder.write(TABLE, "y ~ x", "y ~ x + (1 | site)").run())


@pytest.fixture
def copied(finished, tmp_path):
    return finished.copy(tmp_path / "copy")


def plant(folder, *files):
    for path in (folder / file for file in files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("The user's own")
        os.utime(path, (1e9, 1e9))


def state(folder, *files):
    paths = [folder / file for file in files] or filter(os.path.isfile, folder.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def fits(jobs):
    return {job for job in jobs if job.startswith("fit_model")}


def as_version_0_1_left_it(folder):
    for state_folder in (folder.results / ".eightstep", folder.results / "work/store_posterior"):
        shutil.rmtree(state_folder)
    (folder.results / "work/prepare.pickle").unlink()
    for path in folder.results.rglob("*.pickle"):
        path.write_bytes(path.read_bytes()[:64] + path.read_bytes()[192:])
    (folder.results / "figures/6_posterior/b/.snakemake_timestamp").touch()


@pytest.mark.parametrize("file", ["data.csv", "models/a/summary.csv", "figures/1_question/outcome.png"])
def test_a_table_where_a_result_goes_is_refused(folder, file):
    (folder.results / file).parent.mkdir(parents=True)
    TABLE.to_csv(folder.results / file)
    folder.write(None, "y ~ x", data={"path": f"results/{file}"})
    before = state(folder.results)
    assert f"results/{file} is an input" in folder.run(fails=True)
    assert state(folder.results) == before


def test_a_result_cannot_be_an_input(copied):
    copied.change(predict="results/models/b/groups.csv")
    before = state(copied.results)
    assert "groups.csv is an input" in copied.run(fails=True)
    assert state(copied.results) == before


def test_another_tools_files_in_the_way_are_all_named(folder):
    files = "report.html", "models/a/groups.csv", "logs/prepare.log", "work/plan.json", "report.outdated.html"
    plant(folder.results, *files, "figures")
    before = state(folder.results)
    output = folder.write(TABLE, "y ~ x").run(fails=True)
    assert [file for file in (*files, "figures") if f"results/{file}\n" not in output] == []
    assert state(folder.results) == before


def test_an_edited_result_is_the_users(copied):
    path = copied.results / "models/a/summary.csv"
    path.write_text(path.read_text().replace("Intercept", "Baseline."))
    before = state(copied.results)
    assert "models/a/summary.csv" in copied.run(fails=True)
    assert state(copied.results) == before


def test_files_in_nobodys_way_stay_as_they_are(copied):
    files = ["notes.txt", "sensitivity.csv", "work/mine.pickle", "logs/mine.log", "outdated/notes.txt"]
    files += ["models/b/notes.txt", "models/a/predictions.csv", "figures/6_posterior/a/sketch.png"]
    files += ["figures/5_diagnostics/b/notes.txt", "figures/1_question/notes.txt"]
    plant(copied.results, *files)
    TABLE.head(60).to_csv(copied.results / "table.csv")
    copied.save({"data": {"path": "results/table.csv"}, "models": {"a": "y ~ x"}})
    before = state(copied.results, *files, "table.csv")
    assert fits(copied.rerun()) == {"fit_model/a"}
    assert "results/sensitivity.csv" in copied.run("sensitivity", fails=True)
    assert state(copied.results, *files, "table.csv") == before
    assert os.listdir(copied.results / "models/b") == ["notes.txt"]


def test_a_file_that_appears_during_a_job_is_not_replaced(tmp_path):
    path = tmp_path / "new.csv"
    with pytest.raises(UserError, match="new.csv"), writing_as(Layout(tmp_path).ledger, Entry("")):  # noqa: SIM117
        with replacing(path) as partial:
            partial.write_text("A result")
            path.write_text("The user's own")
    assert path.read_text() == "The user's own"


@pytest.mark.parametrize("link", ["models/a", "work", "comparison.csv", ".eightstep", "../.snakemake/log"])
def test_no_link_is_followed(copied, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (copied.results / link).rename(outside / "target")
    (copied.results / link).symlink_to(outside / "target")
    before = state(outside)
    copied.write(TABLE.head(60), "y ~ x")
    assert link.removeprefix("../") in copied.run(fails=True)
    assert state(outside) == before


def test_another_config_is_refused_and_told_how_to_go_on(copied):
    (copied.path / "eightstep.yaml").rename(copied.path / "renamed.yaml")
    (copied.path / "broken.yaml").write_text("famly: poisson")
    before = state(copied.results)
    output = copied.run("renamed.yaml", fails=True)
    assert "that of ../eightstep.yaml, not of ../renamed.yaml" in output
    copied.run("broken.yaml", fails=True)
    assert state(copied.results) == before
    assert "delete results/.eightstep/owner" in output
    (copied.results / ".eightstep/owner").unlink()
    assert copied.rerun("renamed.yaml") == set()


def test_a_config_replaces_the_example(example, tmp_path):
    folder = example.copy(tmp_path / "copy").write(TABLE, "y ~ x")
    folder.run("priors")
    assert os.listdir(folder.results / "models") == ["a"]


def test_a_folder_of_version_0_1_is_taken_over(copied, finished):
    as_version_0_1_left_it(copied)
    shutil.copytree(copied.results / "models/a", copied.results / "models/kept")
    before = state(copied.results / "models/kept")
    copied.save(copied.config | {"models": {"a": "y ~ x"}})
    assert fits(copied.rerun()) == {"fit_model/a"}
    assert not [*copied.results.rglob("b"), *copied.results.rglob("b.*")]
    assert copied.table("models/a/summary.csv").equals(finished.table("models/a/summary.csv"))
    assert state(copied.results / "models/kept") == before


def test_a_users_table_in_a_folder_of_version_0_1_is_not_taken_over(copied):
    as_version_0_1_left_it(copied)
    TABLE.to_csv(copied.results / "data.csv")
    assert "results/data.csv" in copied.run(fails=True)
    assert len(copied.table("data.csv")) == 80


def test_every_deleted_result_comes_back_without_a_refit(copied, finished):
    def results(folder):
        files = {str(path.relative_to(folder.results)) for path in folder.results.glob("[!.]*/**/*.*")}
        return {file for file in files if file.startswith(("models", "figures"))} | {"data.csv", "findings.json"}

    for files in (["figures/6_posterior/b/groups.png", "models/a/posterior.nc"], ["models/b/groups.csv", "data.csv"]):
        for file in files:
            (copied.results / file).unlink()
        assert fits(copied.rerun()) == set()
        assert results(copied) == results(finished)
        assert (copied.numbers(), copied.report) == (finished.numbers(), finished.report)


class Opens:
    """Once unpickled, it has made a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_colleagues_folder_runs_or_reaches_outside(copied, finished, tmp_path):
    ran, outside, layout = tmp_path / "ran", tmp_path / "outside", Layout(copied.results)
    plant(outside, "notes.txt", "program.pickle")
    before = state(outside)
    for path in copied.results.rglob("*.pickle"):
        path.write_bytes(path.read_bytes()[:192] + pickle.dumps(Opens(ran)))
        os.utime(path, (4e9, 4e9))
    plan = json.loads(layout.plan.read_text())
    layout.plan.write_text(
        json.dumps(merged(plan, {"outline": {"programs": dict.fromkeys("ab", str(outside / "program"))}}))
    )
    for file in ("../../outside/notes.txt", str(outside / "notes.txt"), "work/link/notes.txt"):
        layout.ledger.add(replace(Entry(file).holding(outside / "notes.txt"), task="gone"))
    for link in (".report.html.partial", ".eightstep/due"):
        (copied.results / link).unlink(missing_ok=True)
        (copied.results / link).symlink_to(outside / "notes.txt")
    (layout.work / "link").symlink_to(outside)
    for module in ("snakemake.py", "yaml.py", "numpy.py", "snakemake_executor_plugin_x/__init__.py"):
        (copied.path / module).parent.mkdir(exist_ok=True)
        (copied.path / module).write_text(f"open({str(ran)!r}, 'w')")
    assert fits(copied.rerun(PYTHONSAFEPATH="")) == {"fit_model/a", "fit_model/b"}
    assert not ran.exists()
    assert state(outside) == before
    assert copied.numbers() == finished.numbers()


def test_packages_under_snakemakes_folder_are_not_imported(copied, folder, tmp_path):
    plugin = copied.path / ".snakemake/pip-deployments/snakemake_executor_plugin_x/__init__.py"
    plugin.parent.mkdir(parents=True)
    plugin.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "pip-deployments" in copied.run(fails=True)
    copied.run("-n", "--directory", folder.path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("key", "message"), [("!!merge x", "for a tag"), ("<<", "cannot run code")])
def test_a_config_cannot_smuggle_in_code(folder, key, message):
    (folder.path / "eightstep.yaml").write_text(key + ': {__use_yte__: true}\ntitle: ?open("ran", "w").name\n')
    assert message in folder.run(fails=True)
    assert not (folder.path / "ran").exists()


@pytest.mark.parametrize("size", [10, 2**23])
def test_a_record_counts_only_as_this_user_saved_it(tmp_path, monkeypatch, size):
    path = tmp_path / "a.pickle"
    save(path, "key", bytes(size))
    assert (stored_key(path), load(path)) == ("key", bytes(size))
    assert stored_key(shutil.copy(path, tmp_path / "b.pickle")) is None
    with monkeypatch.context() as colleague:
        colleague.setenv("EIGHTSTEP_CACHE", str(tmp_path / "cache"))
        assert stored_key(path) is None
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        file.write(b"x")
    with pytest.raises(UserError, match="damaged or altered"):
        load(path)
    assert stored_key(path) is None


@pytest.mark.parametrize(
    ("addition", "is_plain"),
    [
        ("default-resources: {slurm_account: 1234, slurm_partition: short}", True),
        ("default-resources: {mem_mb: \"open('ran', 'w')\"}", False),
        ("default-resources: [slurm_extra=--wrap=ls]", False),
        ("precommand: ls", False),
        ("__use_yte__: true", False),
    ],
)
def test_the_folders_own_slurm_profile_may_hold_only_settings(tmp_path, monkeypatch, addition, is_plain):
    own = shutil.copytree(ROOT / "profiles/slurm", tmp_path / "profiles/slurm")
    (own / "config.yaml").write_text((own / "config.yaml").read_text() + addition)
    monkeypatch.chdir(tmp_path)
    if is_plain:
        assert slurm_profile(read_yaml).resolve() == own
    else:
        with pytest.raises(UserError, match="run code"):
            slurm_profile(read_yaml)


def test_every_tasks_files_are_recognised_without_a_ledger(tmp_path):
    for file in (files := {"work/plan.json", *(f"logs/{task}/a.log" for task in TASKS)}):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text('"inputs_key"')
    assert {entry.file for entry in recognise(Ledger(tmp_path))} == files
