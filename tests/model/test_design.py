import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eightstep.config import Data
from eightstep.data.formats import read_grid
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.model.design import Design
from eightstep.model.formula import parse_formula, term_label
from harness import DATA, reference

R = reference("r")
EPIL = Table(read_grid(DATA / "epil.csv"), Data(path="")).frame(["y", "trt", "base", "age", "period"])


def design(formula, frame=EPIL):
    return Design.learn(parse_formula(formula).fixed, frame)


@pytest.mark.parametrize("formula", R["matrices"])
def test_columns_equal_those_of_r(formula):
    assert design(formula).matrix(EPIL)[::19] == pytest.approx(np.array(R["matrices"][formula]), abs=1e-9)


def test_the_natural_spline_spans_the_same_curves_as_that_of_r():
    matrix = design("y ~ cr(age, 4)").matrix(EPIL)
    assert (matrix @ np.linalg.lstsq(matrix, EPIL["y"])[0])[::19] == pytest.approx(R["natural_spline"])


@pytest.mark.parametrize("term", ["poly(age, 3)", "bs(age, 5)", "cr(age, 4)", "scale(age)", "C(period)", "trt:age"])
def test_new_rows_use_what_the_training_rows_taught(term):
    learned = design(f"y ~ {term}")
    assert learned.matrix(EPIL.tail(1)) == pytest.approx(learned.matrix(EPIL)[-1:])


def test_coefficients_are_named_by_level():
    assert design("y ~ age * trt").names == ["Intercept", "age", "trt[progabide]", "age:trt[progabide]"]


def test_nested_groups_expand_as_in_lme4():
    groups = parse_formula("y ~ x + (1 + x || site/patient)").groups
    assert [(group.label, group.correlated) for group in groups] == [("site", False), ("site:patient", False)]


names = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="`"), min_size=1, max_size=8)


@given(st.lists(names, min_size=3, max_size=3, unique=True))
def test_any_name_works_in_backticks_and_survives_printing(columns):
    formula = parse_formula("`{}` ~ `{}` * `{}`".format(*columns))
    assert [formula.outcome, *formula.fixed.columns] == columns
    assert parse_formula(str(formula)) == formula


@given(st.lists(st.sampled_from("abcde"), min_size=1, max_size=4, unique=True))
def test_a_product_has_every_subset_once(columns):
    labels = [term_label(term) for term in parse_formula("y ~ " + " * ".join(columns)).fixed.terms]
    assert len(set(labels)) == len(labels) == 2 ** len(columns) - 1


pieces = [*"+-*:/^()|,~", "age", "trt", "1", "0", "2", "log(", "I(", "poly(", "offset(", "C(", "||", "==", '"a"', "()"]


@given(st.lists(st.sampled_from(pieces), max_size=8).map(" ".join))
def test_any_formula_gives_finite_columns_or_a_clear_error(right):
    try:
        matrix = design(f"y ~ {right}").matrix(EPIL)
    except UserError as error:
        assert str(error)
    else:
        assert np.isfinite(matrix).all()


@pytest.mark.parametrize(
    "term",
    ["__import__('os').system('touch {}')", "I(open('{}', 'w'))", "I(x.__class__)", "eval('{}')", "I(lambda: 1)"],
)
def test_a_formula_cannot_run_python(term, tmp_path, analyse):
    with pytest.raises(UserError):
        analyse(pd.DataFrame({"y": [1, 2, 4], "x": [1, 2, 3]}), "y ~ " + term.format(tmp_path / "marker"))
    assert not (tmp_path / "marker").exists()
