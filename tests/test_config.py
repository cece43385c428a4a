import json

import jsonschema
import pytest
import yaml

from eightstep.config_file import read_yaml, validate
from eightstep.errors import UserError
from eightstep.schema import config_schema
from harness import ROOT

SMALLEST = "data: {path: t.csv}\nmodels: {a: y ~ x}\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "config.yaml").write_text(text)
        return validate(read_yaml(tmp_path / "config.yaml"))

    return loaded


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALLEST + "prior: {}", "unknown key 'prior'. Did you mean 'priors'"),
        (SMALLEST + "sampler: {chain: 4}", "sampler: unknown key 'chain'. Did you mean 'chains'"),
        (SMALLEST + "sampler: {draws: many}", "sampler.draws"),
        (SMALLEST + "primary: b", "primary: no model is called 'b'"),
        (SMALLEST + "priors: {sigma: normal(0, 4)}", "priors: .*needs quotes"),
        (SMALLEST + "models: {b: y ~ 1}", "line 3 repeats the key 'models'"),
        (SMALLEST + "title: a: b", "not valid YAML"),
        (SMALLEST + "__use_yte__: true", "cannot run code"),
        ("models: {a: y ~ x}", "data: this key is required"),
        ("data: {path: t.csv}\nmodels: {a: {family: poisson}}", "models.a: a model needs 'formula' or 'stan'"),
        ("", "must be a map"),
        (SMALLEST.replace("t.csv", "t.csv, missing: {x: {a: b}}"), "^data.missing: give a list of codes .* for all$"),
        *(
            (f"data:\n  path: t.csv\n  {entry}\nmodels: {{a: y ~ x}}", f"line 3: YAML takes .*{sign}.*in quotes")
            for entry, sign in [
                ("where: ! gone", "tag"),
                ("where: !gone", "tag"),
                ("where: !is_missing(x)", "tag"),
                ("derive: {stays: !!gone }", "tag"),
                ("sheet: &more data", "anchor"),
                ("sheet: Run #2", "comment"),
                ("missing: #VOID", "comment"),
            ]
        ),
        (SMALLEST + "title: Predicting # of falls", "line 3: .*comment"),
        (SMALLEST + "sampler: {<<: fast}", "'<<' takes a map"),
        (SMALLEST + "focus: &loop [*loop]", "aliases"),
        (
            SMALLEST + "k0: &k0 [a]\n" + "".join(f"k{j + 1}: &k{j + 1} [{f'*k{j}, ' * 10}]\n" for j in range(12)),
            "aliases stand for more than",
        ),
        (SMALLEST + "focus: " + "[" * 2000 + "]" * 2000, "nested more than"),
        *((SMALLEST.replace("a: y", f"'{name}': y"), "cannot name a model's folder") for name in ("../a", "/a", "..")),
    ],
)
def test_a_wrong_config_names_its_key(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_levels_stay_as_they_were_typed(load):
    config = load("data: {path: t.csv, levels: {x: {010: no, 1.10: on}}}\nmodels: {a: y ~ x}")
    assert config.data.levels == {"x": {"010": "no", "1.10": "on"}}


def test_quoted_signs_and_plain_comments_are_read(load):
    config = load("title: 'Run #2' #draft\ndata:\n  path: t.csv #new\n  where: '!gone' # a note\nmodels: {a: y ~ x}")
    assert (config.title, config.data.path, config.data.where) == ("Run #2", "t.csv", "!gone")


def test_of_several_merged_maps_the_first_wins(load):
    models = load(
        "data: {path: t.csv}\nmodels:\n"
        "  a: &a {formula: &f y ~ x}\n  b: &b {formula: y ~ 1, family: gamma, spread: z}\n"
        "  c: {<<: [*a, *b], family: student_t}\n  d: *f"
    ).models
    assert (models["c"].formula, models["c"].family, models["c"].spread) == ("y ~ x", "student_t", "z")
    assert models["d"].formula == "y ~ x"


def test_a_model_overrides_priors_and_sampler_key_by_key(load):
    candidate = load(
        "data: {path: t.csv}\npriors: {sigma: exponential(1), nu: exponential(2)}\nsampler: {seed: 7, draws: 50}\n"
        "models: {a: {formula: y ~ x, priors: {nu: exponential(3)}, sampler: {draws: 90}}}"
    ).candidate("a")
    assert (candidate.priors.sigma, candidate.priors.nu) == ("exponential(1)", "exponential(3)")
    assert (candidate.sampler.seed, candidate.sampler.draws) == (7, 90)


def test_the_schema_file_is_that_of_the_config_models():
    remedy = "run: python -m eightstep.schema > config/schema.json"
    assert (ROOT / "config/schema.json").read_text().strip() == config_schema(), remedy


@pytest.mark.parametrize(
    "path", [ROOT / "config/config.yaml", *sorted(ROOT.glob("config/examples/*.yaml"))], ids=lambda path: path.name
)
def test_the_schema_accepts_the_examples_and_refuses_a_typo(path):
    validator = jsonschema.Draft202012Validator(json.loads(config_schema()))
    config = json.loads(json.dumps(yaml.safe_load(path.read_text())))
    assert list(validator.iter_errors(config)) == []
    assert not validator.is_valid(config | {"famly": "gaussian"})
