"""What Snakemake's users expect of any workflow."""

import json
import zipfile

import pytest

from harness import ROOT
from tables import sound

pytestmark = pytest.mark.slow

SNAKEMAKE = "snakemake", "--cores", "2"


def test_plain_snakemake_gives_the_same_numbers(folder, example):
    folder.run("--snakefile", ROOT / "Snakefile", "--directory", folder.path, command=SNAKEMAKE, PYTHONPATH="")
    assert folder.numbers() == example.numbers()


@pytest.mark.parametrize("option", ["-n", "--dag", "--rulegraph"])
def test_a_preview_shows_every_step_and_runs_none(folder, option):
    output = folder.run(option)
    assert all(rule in output for rule in ("describe_data", "fit_model", "compare_models", "write_report"))
    assert not (folder.results / "models").exists()


def test_as_a_module_whose_parent_makes_the_table(folder, rng):
    sound(rng, 60).to_csv(folder.path / "raw.csv")
    config = {"data": {"path": "clean.csv"}, "models": {"a": "y ~ x"}}
    (folder.path / "Snakefile").write_text(f"""
rule all:
    input: "bayes/results/report.html"

rule clean:
    input: "raw.csv"
    output: "clean.csv"
    shell: "cp {{input}} {{output}}"

module eightstep:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {config}
    prefix: "bayes"

use rule * from eightstep as eightstep_*
""")
    report = folder.path / "bayes/results/report.html"
    # Without threads each job starts Snakemake again, so only the first step is run in that way.
    threaded = *SNAKEMAKE, "--force-use-threads"
    folder.run("eightstep_question", command=SNAKEMAKE, PYTHONPATH="")
    folder.run(command=threaded, PYTHONPATH="")
    assert "All 60 rows were used" in report.read_text()
    sound(rng, 70).to_csv(folder.path / "raw.csv")
    folder.run(command=threaded, PYTHONPATH="")
    assert "All 70 rows were used" in report.read_text()
    (picture := folder.path / "bayes/results/figures/1_question/outcome.png").unlink()
    folder.run("eightstep_report", command=SNAKEMAKE, PYTHONPATH="")
    assert picture.exists()
    report.write_text("Edited by hand")
    assert "bayes/results/report.html" in folder.run(command=SNAKEMAKE, PYTHONPATH="", fails=True)
    assert report.read_text() == "Edited by hand"


def test_snakemakes_report_has_labelled_categories(example, tmp_path):
    folder = example.copy(tmp_path / "copy")
    folder.run("--report", "report.zip")
    with zipfile.ZipFile(folder.path / "report.zip") as archive:
        page = archive.read("report/report.html").decode()
    for text in ("1 question", "5 diagnostics", "8 compare", "height_sex", "summary.csv", "chains"):
        assert json.dumps(text) in page
