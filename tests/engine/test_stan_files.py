import pytest

from eightstep.config_file import validate
from eightstep.engine.programs import read_user_program
from eightstep.errors import UserError
from eightstep.model.families import FAMILIES
from eightstep.runtime.inputs import inputs_key
from tables import model_of, sound


@pytest.fixture
def program(tmp_path):
    (folder := tmp_path / "Smith, Jones" / "parts").mkdir(parents=True)
    (folder / "outer.inc").write_text('// Größe in UTF-8\n#include "parts/inner.inc"\n', encoding="utf-8")
    (folder / "inner.inc").write_text("int N; // Größe, included\n", encoding="latin-1")
    path = folder.parent / "model.stan"
    path.write_text("// Größe in Latin-1\ndata {\n#include parts/outer.inc\n}\n", encoding="latin-1")
    return path


def test_latin_1_comments_and_a_comma_in_the_folder(program):
    source, signature = read_user_program(program)
    assert "Größe in Latin-1" in source
    assert list(signature["inputs"]) == ["N"]


def test_a_syntax_error_beside_a_latin_1_comment_is_shown(program):
    program.write_text("data { int N } // Größe\n", encoding="latin-1")
    with pytest.raises(UserError, match="(?s)model.stan.*Größe"):
        read_user_program(program)


def test_an_edit_to_a_nested_include_is_noticed(program):
    config = validate({"data": {"path": "table.csv"}, "models": {"a": {"stan": "model.stan", "formula": "y ~ 1"}}})
    before = inputs_key(config, program.parent)
    (program.parent / "parts/inner.inc").write_text("int K;\n")
    assert inputs_key(config, program.parent) != before


@pytest.mark.parametrize("family", FAMILIES)
def test_one_program_serves_every_formula_and_prior_of_a_family(analyse, rng, family):
    written = {"priors": {"coefficients": "cauchy(0, 1)", "group_sd": "gamma(2, 1)"}}
    formulas = (
        "y ~ 1",
        "y ~ cr(x, 3) * arm" + " + offset(x)" * (family != "categorical"),
        "y ~ x + (1 | g)",
        "y ~ x + (1 + x | g) + (1 | arm)",
    )
    models = [model_of(family, formula) | own for formula, own in zip(formulas, [{}, written] * 2, strict=True)]
    programs = analyse(sound(rng, 60, family, groups=6), *models).plan["outline"]["programs"].values()
    own = FAMILIES[family]
    expected = ["censored_" * own.times_only + own.program, *["least_squares"] * own.is_normal]
    assert sorted(name.partition("-")[0] for name in set(programs)) == expected
