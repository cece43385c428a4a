"""What holds for every family and term. Each test draws its cases from the table of families and a pool of terms."""

import re
import zlib

import numpy as np
import pandas as pd
import pytest

from eightstep.answers.predictions import predict
from eightstep.config import Config
from eightstep.config_file import merged
from eightstep.errors import UserError
from eightstep.model.families import CONSTANTS, FAMILIES
from eightstep.model.family import SIGMA
from fixed import answers, assert_same_answers, draws_near, prior_of_eta
from tables import model_of, sound

# Each term as a formula writes it, and as a column that data.derive makes in steps.
TERMS = {
    "x": "x",
    "log(w)": "log_w",
    "I((x - 1)^2)": "squared",
    "I(w > 3)": "high",
    "I(x * (w > 3))": "x_if_high",
    "I(w / sqrt(x + 9))": "index",
    "cr(log(w), 3)": "cr(log_w, 3)",
    "s(log(w), k = 6)": "s(log_w, k = 6)",
    "x * site": "x * site",
    "log(w) * arm": "log_w * arm",
    'I(site == "q")': "is_q",
    "offset(log(w))": "offset(log_w)",
}
DERIVE = {
    "log_w": "log(w)",
    "shifted": "x - 1",
    "squared": "shifted^2",
    "high": "w > 3",
    "x_if_high": "x * high",
    "root": "sqrt(shifted + 10)",
    "index": "w / root",
    "is_q": 'site == "q"',
}
CONTRASTS = {
    "of_x": {"of": "x", "from": -1, "to": 1},
    "of_w": {"of": "w", "from": 2, "to": 5, "at": {"x": 0.5}},
    "of_arm": {"of": "arm", "from": "a", "to": "b"},
}
ONE_QUESTION = {"focus": ["arm"]}
"""Where a law is not about questions: framing them is half the work of preparing an analysis."""
every_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def table_for(rng, family, rows=90):
    return sound(rng, rows, family).assign(w=rng.uniform(1, 8, rows).round(2), site=rng.choice(list("pqrs"), rows))


def some_terms(rng, pool=tuple(TERMS)):
    return list(dict.fromkeys(["x", "arm", *map(str, rng.choice(pool, 3, replace=False)), "w"]))


def model_with(family, terms):
    taken = [term for term in terms if family != "categorical" or "offset" not in term]
    return model_of(family, "y ~ " + " + ".join(taken))


def wavy(table):
    """Linear predictors in which every column plays a part."""
    level = table["x"] * (1 + (table["site"] == "q")) + np.log(table["w"]) * (1 + (table["arm"] == "b"))
    return np.sin(np.outer(level, [0.3, 0.7, 1.1]))


@every_family
def test_1_a_derived_column_answers_as_its_expression_does(analyse, rng, family):
    table, terms = table_for(rng, family), some_terms(rng)
    asked = {"contrasts": CONTRASTS, "focus": ["x", "w", "arm"]}
    written = analyse(table, model_with(family, terms), **asked).job
    in_steps = model_with(family, [TERMS.get(term, term) for term in terms])
    derived = analyse(table, in_steps, data={"derive": DERIVE}, **asked).job
    # A derived category has levels to split an answer by, where the expression has none.
    found = [answers(job, draws_near(job, wavy(table))) for job in (written, derived)]
    assert_same_answers(
        *({key: own[key] for key in own if "(" not in key[0] or key in other} for own, other in (found, found[::-1]))
    )
    assert np.abs(prior_of_eta(derived)[1] - prior_of_eta(written)[1]).max() <= 1e-6


@pytest.mark.parametrize("family", [name for name, family in FAMILIES.items() if family.needs_trials])
@pytest.mark.parametrize("repeat", range(6))
def test_2_rows_of_trials_answer_as_one_row_for_each_person_does(analyse, rng, family, repeat):
    table = table_for(rng, family, 60).assign(n=rng.choice([1, 2, 30], 60), g=np.arange(60) % 6)
    table["y"] = rng.binomial(table["n"], 0.4)
    people = table.loc[table.index.repeat(table["n"])]
    people = people.assign(y=(people.groupby(level=0).cumcount() < people["y"]).astype(int), n=1)
    model = model_with(family, some_terms(rng) + ["(1 + x | g)"] * (repeat % 2))
    grouped, single = (analyse(rows, model, contrasts=CONTRASTS).job for rows in (table, people))
    assert_same_answers(
        answers(grouped, draws_near(grouped, wavy(table))), answers(single, draws_near(single, wavy(people)))
    )
    first = np.flatnonzero(~people.index.duplicated())
    (mean, covariance), (each_mean, each_covariance) = prior_of_eta(grouped), prior_of_eta(single)
    assert each_mean[first] == pytest.approx(mean)
    assert each_covariance[np.ix_(first, first)] == pytest.approx(covariance, abs=1e-6)


@every_family
def test_2_rows_with_a_frequency_are_the_rows_written_out(analyse, rng, family):
    table = table_for(rng, family).assign(cases=rng.choice([0, 1, 2, 9], 90), g=np.arange(90) % 6)
    terms = [TERMS.get(term, term) for term in some_terms(rng)]
    model, data = model_with(family, [*terms, "z", "(1 | g)"]), {"derive": DERIVE | {"z": "scale(abs(x))"}}
    short = analyse(table, model | {"frequency": "cases"}, data=data)
    long = analyse(table.loc[table.index.repeat(table["cases"])], model, data=data)
    assert len(short.job.rows) == table["cases"].sum()
    # A fingerprint covers all that a job is told, so these jobs give the same numbers.
    for task in ("fit_model", "score_rows", "check_predictions"):
        assert short.plan["keys"][task] == long.plan["keys"][task]
    assert short.job.asked.questions == long.job.asked.questions


INVARIANT = ("x * site", "I(x^2)", "x * w", "cr(w, 3)", "poly(x, 3)", "site * arm", "log(w)", "x * w * arm")


@every_family
def test_3_default_priors_know_no_units_origins_or_orders(analyse, rng, family):
    """The same likelihood and the same prior on every row's linear predictor give the same effects."""
    table, terms = table_for(rng, family, 150), some_terms(rng, INVARIANT)
    mean, covariance = prior_of_eta(analyse(table, model_with(family, terms), **ONE_QUESTION).job)
    order = rng.permutation(len(table))
    other = table.assign(x=table["x"] * 50 + 300, w=table["w"] / 1000).iloc[order]
    levels = {"site": list("rspq"), "arm": ["b", "a"]}
    found = prior_of_eta(analyse(other, model_with(family, terms[::-1]), data={"levels": levels}, **ONE_QUESTION).job)
    assert found[0] == pytest.approx(mean[order], abs=1e-6)
    assert np.abs(found[1] - covariance[np.ix_(order, order)]).max() <= 1e-4 * covariance.max()


@every_family
def test_3_writing_one_default_prior_out_changes_nothing(analyse, rng, family):
    table = table_for(rng, family).assign(g=np.arange(90) % 9, x=lambda frame: frame["x"] + 2015)
    model = model_with(family, ["x", "site", "cr(w, 3)", "(1 + x | g)"])
    job = analyse(table, model, focus="x").job
    draws = job.model.draw_prior(20, rng)
    for prior in (prior for prior in job.model.priors if not re.match(r"sd\(\w*Intercept", prior.parameter)):
        text = f"{prior.distribution.kind}({', '.join(map(repr, map(float, prior.distribution.arguments)))})"
        priors = {"correlation": text} if prior.distribution.kind == "lkj" else {"terms": {prior.parameter: text}}
        other = analyse(table, model, priors=priors, focus="x").job
        gaps = other.model.prior_log_densities(draws).sum(axis=0) - job.model.prior_log_densities(draws).sum(axis=0)
        assert np.ptp(gaps) < 1e-6, prior.parameter
        assert other.model.groups[0].means == pytest.approx(job.model.groups[0].means), prior.parameter


def predicted(analysis, draws):
    job = analysis.job
    return predict(job.model, job.read("new_rows")[1], job.frame, draws, 1, 1, job.asked.horizon).iloc[:, 0].to_numpy()


@every_family
def test_4_a_prediction_depends_on_no_other_row_and_no_format(analyse, rng, family, tmp_path):
    table = table_for(rng, family).assign(g=[f"0{number % 9}" for number in range(90)])
    terms = [TERMS.get(term, term) for term in some_terms(rng)]
    model, data = model_with(family, [*terms, "z", "(1 | g)"]), {"derive": DERIVE | {"z": "scale(abs(x))"}}
    new = table.head(8).drop(columns="y").assign(g=["01", "1x", "02", "77", "03", "04", "05", "06"])
    whole = analyse(table, model, data=data, predict=new, **ONE_QUESTION)
    draws = draws_near(whole.job, wavy(table))
    expected = predicted(whole, draws)
    writers = {
        "xlsx": lambda rows, path: rows.to_excel(path, index=False),
        "parquet": pd.DataFrame.to_parquet,
        "csv": lambda rows, path: rows.to_csv(path, index=False, sep=";"),
    }
    for ending, write in writers.items():
        chosen = rng.permutation(8)[: rng.integers(1, 4)]
        write(new.iloc[chosen], path := tmp_path / f"new.{ending}")
        part = analyse(table, model, data=data, predict=str(path), **ONE_QUESTION)
        assert predicted(part, draws) == pytest.approx(expected[chosen])


@every_family
def test_5_a_difference_is_that_of_two_tables_edited_by_hand(analyse, rng, family):
    table = table_for(rng, family).assign(n=rng.integers(12, 40, 90))
    model = model_with(family, [TERMS.get(term, term) for term in some_terms(rng)])
    settings = {"data": {"derive": DERIVE}, "contrasts": CONTRASTS, "focus": ["x", "w", "arm"]}
    job = analyse(table, model, **settings).job
    draws, edited = draws_near(job, wavy(table)), []
    for question in job.asked.questions:
        rows = table
        for name, level in question.within.items():
            rows = rows[job.variables.loc[rows.index, name].to_numpy() == level]
        own = rows[question.predictor]
        ends = (own, 2 * own) if question.doubles else (own, own + question.step) if question.step else None
        edited += [
            rows.assign(**question.at, **{question.predictor: end}) for end in ends or (question.start, question.end)
        ]
    by_hand = analyse(table, model, **settings, predict=pd.concat(edited))
    totals = [part.sum() for part in np.split(predicted(by_hand, draws), np.cumsum([len(rows) for rows in edited]))]
    found = answers(job, draws)
    for place, question in enumerate(job.asked.questions):
        people = edited[2 * place]["n"].sum() if FAMILIES[family].needs_trials else len(edited[2 * place])
        expected = (totals[2 * place + 1] - totals[2 * place]) / people
        assert found[question.label, "difference" + " of 1" * (family == "categorical")].mean() == pytest.approx(
            expected, abs=1e-9
        ), question.label


@every_family
def test_6_the_primary_model_does_not_depend_on_the_other_candidates(analyse, rng, family):
    table = table_for(rng, family).assign(z=np.where(rng.random(90) < 0.3, np.nan, rng.normal(size=90)))
    model, other = model_with(family, some_terms(rng)), model_with(family, ["log(w)", "z", "I(x > 0)"])
    quick = {"sampler": {"chains": 2, "draws": 300}, "contrasts": CONTRASTS}
    alone, beside = (analyse(table, models=first | {"b": model}, primary="b", **quick) for first in ({}, {"a": other}))
    assert len(beside.job.frame) == 90 > len(beside.job.compared.frame) == len(beside.of("a").frame)
    # Equal fingerprints give equal numbers, which one family is enough to confirm.
    assert beside.plan["keys"]["summarise_posterior"]["b"] == alone.plan["keys"]["summarise_posterior"]["b"]
    if family == "gaussian":
        assert not alone.effects().empty
        assert beside.effects().equals(alone.effects())


IDLE = {
    "data.sheet": {"data": {"sheet": "second"}},
    "data.missing": {"data": {"missing": {"wieght": [9]}}},
    "data.derive": {"data": {"derive": {"spare": "2 * x"}}},
    "data.levels": {"data": {"levels": {"site": list("pqrs")}}},
    "data.units": {"data": {"units": {"w": "kg"}}},
    "focus": {"focus": ["w"]},
    "study.arm": {"study": {"arm": "w"}},
    "study.public": {"study": {"public": ["wieght"]}},
    "priors.correlation": {"priors": {"correlation": "lkj(2)"}},
    "priors.group_sd": {"models": {"a": {"priors": {"group_sd": "normal(0, 1)"}}}},
    "priors.terms": {"priors": {"terms": {"w": "normal(0, 1)"}}},
    "prior_alternatives.other.group_sd": {"prior_alternatives": {"other": {"group_sd": "normal(0, 1)"}}},
    "contrasts.c": {"contrasts": {"c": {"of": "x", "from": 0, "to": 1, "at": {"w": 2}}}},
    "contrasts.d": {"contrasts": {"d": {"of": "w", "from": 2, "to": 3}}},
}


@every_family
def test_7_a_setting_that_can_change_nothing_is_named(analyse, rng, family):
    own, table = FAMILIES[family], table_for(rng, family)
    lacking = set(CONSTANTS) - set(own.links)
    idle = IDLE | {f"priors.{name}": {"priors": {name: "exponential(1)"}} for name in lacking}
    idle |= {"trials": {"models": {"a": {"trials": "n"}}}} if not own.needs_trials else {}
    idle |= {"times": {"times": [1]}} if not own.times_only else {}
    idle |= {"competing": {"models": {"a": {"competing": "x > 0"}}}} if not own.times_only else {}
    takes = {"spread": SIGMA in own.parameters, "zeros": own.zero_part, "unequal_odds": family == "ordinal"}
    idle |= {key: {"models": {"a": {key: "x"}}} for key, taken in takes.items() if not taken}
    idle |= {"se": {"models": {"a": {"se": "w"}}}} if family != "gaussian" else {}
    idle |= {"link": {"models": {"a": {"link": "probit"}}}} if not own.link.is_probability else {}
    for key, change in idle.items():
        try:
            findings = (
                analyse(table, **merged({"models": {"a": model_of(family)}}, change)).job.read("reading").findings
            )
        except UserError as error:
            assert key in str(error)
        else:
            assert any(key in finding.message for finding in findings), key


@pytest.mark.parametrize("section", ["", *Config.model_json_schema()["$defs"]])
def test_7_an_unknown_key_is_refused_in_every_section(analyse, rng, section):
    places = {
        "": {"typo": 1},
        "Data": {"data": {"typo": 1}},
        "Stack": {"data": {"stack": {"typo": 1}}},
        "Repeated": {"models": {"a": {"formula": "y ~ x", "repeated": {"typo": 1}}}},
        "Impute": {"impute": {"typo": 1}},
        "Study": {"study": {"typo": 1}},
        "Priors": {"priors": {"typo": 1}},
        "Sampler": {"sampler": {"typo": 1}},
        "Candidate": {"models": {"a": {"formula": "y ~ x", "typo": 1}}},
        "Contrast": {"contrasts": {"c": {"of": "x", "from": 0, "to": 1, "typo": 1}}},
        "Compare": {"compare": {"typo": 1}},
        "Calibration": {"calibration": {"typo": 1}},
    }
    with pytest.raises(UserError, match="unknown key 'typo'"):
        analyse(sound(rng), "y ~ x", **places[section])


@every_family
def test_7_every_row_is_used_or_counted(analyse, rng, family):
    table = table_for(rng, family, 200)
    for name in ("x", "w", "site"):
        table.loc[rng.random(200) < 0.1, name] = np.nan
    table.loc[rng.random(200) < 0.1, ["n", "y"]] = (0, 0) if FAMILIES[family].needs_trials else (12, np.nan)
    job = analyse(table, model_of(family), data={"where": 'w > 2 & site %in% c("p", "q", "r")'}).job
    refused = (table["w"] <= 2) | (table["site"] == "s")
    incomplete = ~refused & table[["x", "y", "w", "site"]].isna().any(axis=1)
    empty = ~refused & ~incomplete & (table["n"] == 0)
    found = job.read("reading").selection
    assert (found.filtered_out, found.incomplete, found.no_trials) == (refused.sum(), incomplete.sum(), empty.sum())
    assert list(job.read("row_numbers").index - 2) == list(table.index[~(refused | incomplete | empty)])
