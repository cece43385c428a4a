"""The manual's commands and configs run, and its lists are complete."""

import re
import shlex
import shutil
import sys

import pytest
import yaml

from eightstep.config import Config
from eightstep.config_file import merged
from harness import DATA, ROOT, Analysis, lecture_config

PAGES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_the_tutorial_runs_and_shows_what_it_says(folder):
    shutil.copy(DATA / "wells.csv", folder.path)
    config = folder.path / "eightstep.yaml"
    for kind, text in blocks("docs/tutorial.md"):
        if kind == "yaml":
            config.write_text(text if text.startswith("title:") else config.read_text() + text)
        elif kind == "csv":
            (folder.path / "new.csv").write_text(text)
        elif kind == "text":  # A quotation from the report, whose last digits may differ between machines.
            assert re.sub(r"[\d.]+", "", " ".join(text.split())) in re.sub(r"<[^>]*>|[\d.]+", "", folder.report)
        else:
            for line in text.splitlines():
                folder.run(command=[sys.executable, "-m", *shlex.split(line)])
    assert len(folder.table("models/curved/predictions.csv")) == 2
    assert (folder.results / "sensitivity.html").exists()


@pytest.mark.slow
def test_the_config_of_the_reference_runs(tmp_path):
    config = yaml.safe_load(blocks("docs/config.md")[0][1])
    shutil.copy(DATA / config["data"]["path"], tmp_path)
    assert "taller_women" in set(Analysis(tmp_path, None, **config).effects("robust")["name"])


def test_the_config_for_survival_is_accepted(tmp_path):
    config = yaml.safe_load(blocks("docs/survival.md")[0][1])
    shutil.copy(DATA / config["data"]["path"], tmp_path)
    assert Analysis(tmp_path, None, **config).job.asked.horizon.times == [180, 365]


def test_the_config_for_an_own_program_is_accepted(tmp_path):
    shutil.copy(ROOT / "config/examples/height.stan", tmp_path)
    config = lecture_config() | yaml.safe_load(blocks("docs/stan-programs.md")[0][1])
    assert Analysis(tmp_path, DATA / "bdims.csv", **config).of("program").model.predictors == ["height"]


def test_the_reference_has_every_key():
    schema = Config.model_json_schema()
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"`{key}[`:]", PAGES["docs/config.md"])} == set()


def test_every_check_is_explained():
    source = "".join(path.read_text() for path in ROOT.glob("workflow/eightstep/**/*.py"))
    checks = set(re.findall(r'(?:verdict|Finding)\(\s*\d,\s*"(\w+)"', source))
    assert len(checks) > 20
    assert {check for check in checks if f"`{check}`" not in PAGES["docs/checks.md"]} == set()


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not heading or f"# {heading.replace('-', ' ')}\n" in target.read_text().lower(), heading


@pytest.mark.parametrize("page", ["docs/outcomes.md", "docs/meta-analysis.md", "docs/missing.md"])
def test_the_configs_for_other_outcomes_are_accepted(tmp_path, page):
    for number, (_, text) in enumerate(blocks(page)):
        config = yaml.safe_load(text)
        analysis = Analysis(
            tmp_path / str(number), None, **merged(config, {"data": {"path": str(DATA / config["data"]["path"])}})
        )
        assert [finding.message for finding in analysis.job.read("reading").findings if finding.status != "pass"] == []
