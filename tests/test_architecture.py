import ast
import re
import subprocess
import sys

from eightstep.model.families import FAMILIES
from harness import REFERENCE, ROOT
from simulators import SIMULATORS
from tables import PLAIN

PACKAGE = ROOT / "workflow/eightstep"
LAYERS = [
    "__main__ schema",
    "cli",
    "flow starter",
    "steps",
    "report",
    "figures",
    "units",
    "checks",
    "imputation",
    "validation answers",
    "engine",
    "model",
    "data",
    "runtime config_file",
    "tasks",
    "config",
    "errors limits arrays wording __init__",
]
SOURCES = {path.relative_to(PACKAGE): path.read_text() for path in PACKAGE.rglob("*.py")}


def test_imports_point_down_only():
    depth = {name: place for place, names in enumerate(LAYERS) for name in names.split()}
    for path, source in SOURCES.items():
        own = path.parts[0].removesuffix(".py")
        for other in re.findall(r"from eightstep\.(\w+)", source):
            assert other == own or depth[other] > depth[own], f"{path} imports {other}"


def test_only_the_table_of_families_and_the_choice_of_one_name_a_family():
    names = set(FAMILIES) - {"student_t", "gamma", "lognormal", "exponential"}  # Those name prior distributions too.
    naming = {
        str(path)
        for path, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and node.value in names
    }
    assert {path for path in naming if not path.startswith("model/families/")} == {"config.py", "starter/outcome.py"}


def test_the_command_and_the_snakefile_import_nothing_heavy():
    for module, heavy in {"cli": {"snakemake", "pydantic"}, "flow": {"numpy", "pandas", "matplotlib"}}.items():
        script = f"import sys, eightstep.{module}; print(*sys.modules)"
        loaded = subprocess.check_output([sys.executable, "-c", script], env={"PYTHONPATH": PACKAGE.parent}, text=True)
        assert not heavy & set(loaded.split())


def test_every_family_has_a_program_and_a_simulator():
    assert {path.stem for path in ROOT.glob("stan/families/*")} == {FAMILIES[name].program for name in PLAIN}
    censored = {path.stem for path in ROOT.glob("stan/censored/*.stan")}
    assert censored == {family.program for family in FAMILIES.values() if not family.has_atoms}
    assert set(SIMULATORS) == set(FAMILIES) == {family.name for family in FAMILIES.values()}


def test_every_file_of_reference_values_has_its_script():
    scripts = {path.stem.removeprefix("make_") for path in REFERENCE.glob("make_*")}
    assert {path.stem for path in REFERENCE.glob("*.json")} == scripts
