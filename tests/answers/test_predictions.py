import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eightstep.answers.predictions import predict
from eightstep.errors import UserError
from tables import model_of, sound


def test_intervals_equal_the_classical_ones_and_odd_rows_are_marked(analyse, rng):
    table, new = sound(rng, 300), pd.DataFrame({"label": ["=1+1", "b", "c", "d"], "x": [0.5, np.nan, 9, -1]})
    analysis = analyse(table, "y ~ poly(x, 2)", predict=new)
    found, design, wanted = analysis.predictions(), np.vander(table["x"], 3), np.vander([0.5, -1], 3)
    coefficients, (squares,), *_ = np.linalg.lstsq(design, table["y"])
    leverage = np.diag(wanted @ np.linalg.inv(design.T @ design) @ wanted.T)
    for column, variance in {"mean_q97.5": leverage, "pred_q97.5": 1 + leverage}.items():
        sd = np.sqrt(squares / 297 * variance)
        assert (
            np.abs(found.loc[[0, 3], column] - wanted @ coefficients - stats.t.ppf(0.975, 297) * sd) < 0.15 * sd
        ).all()
    assert list(found["label"]) == ["'=1+1", "b", "c", "d"]
    assert list(found["extrapolated"]) == [False, False, True, False]
    assert list(found["note"].fillna("")) == ["", "x is missing", "extrapolation in x", ""]
    assert np.isnan(found.at[1, "mean"])
    assert analysis.job.result("predict_rows").findings[0].status == "warn"


def test_given_cells_come_back_as_they_were_written(analyse, rng):
    new = pd.DataFrame({"id": ["007", "", "1234567890123456789"], "x": ["1.50", "2", "3"]})
    analysis = analyse(sound(rng), "y ~ x", predict=new)
    analysis.predictions()
    assert pd.read_csv(analysis.file("predictions.csv"), dtype=str).fillna("")[["id", "x"]].equals(new)


def test_new_rows_are_derived_and_recoded_as_the_training_rows_were(analyse, rng):
    table = sound(rng).assign(code=lambda frame: (frame["arm"] == "b").astype(int))
    data = {"derive": {"z": "scale(x)"}, "levels": {"code": {0: "old", 1: "new"}}}
    analysis = analyse(table, "y ~ z + code", "y ~ x + arm", data=data, predict=table.head(1))
    assert analysis.predictions("a")["mean"][0] == pytest.approx(analysis.predictions("b")["mean"][0], abs=0.01)
    assert analysis.job.result("predict_rows").findings[0].status == "pass"


@pytest.mark.parametrize(
    ("new", "message"),
    [({"x": [0], "arm": ["c"]}, "'arm' is 'c' in row 2, a level that the model has not seen"), ({"x": [0]}, "'arm'")],
)
def test_rows_that_cannot_be_predicted_are_refused_before_sampling(analyse, rng, new, message):
    with pytest.raises(UserError, match=f"predict: .*{message}"):
        analyse(sound(rng), "y ~ x + arm", predict=pd.DataFrame(new))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "formula"), [("binomial", "y ~ x"), ("poisson", "y ~ x + offset(log(n))")], ids=["trials", "offset"]
)
def test_new_rows_bring_their_own_trials_and_offsets(analyse, rng, family, formula):
    new = pd.DataFrame({"x": [0, 0], "n": [1, 100]})
    found = analyse(sound(rng, 200, family), model_of(family, formula), predict=new).predictions()
    assert found["mean"][1] == pytest.approx(100 * found["mean"][0])
    assert found["pred_q2.5"][1] < found["mean"][1] < found["pred_q97.5"][1]


def test_a_known_group_gets_its_effect_and_a_new_one_the_spread_of_all(analyse, rng):
    table = sound(rng, 1000, groups=25)
    analysis = analyse(table, "y ~ 1 + (1 | g)", predict=pd.DataFrame({"g": ["P9003Z", "stranger"], "site": "x"}))
    (_, known), (_, new) = analysis.predictions().iterrows()
    assert known["mean"] == pytest.approx(table.loc[table["g"] == "P9003Z", "y"].mean(), abs=0.1)
    assert (new["mean"], new["note"]) == (pytest.approx(table["y"].mean(), abs=0.02), "new g")
    assert new["pred_q97.5"] - new["pred_q2.5"] == pytest.approx(2 * 1.96 * table["y"].std(), rel=0.07)


def test_identifiers_that_differ_by_a_leading_zero_get_their_own_predictions(analyse, rng):
    table = pd.DataFrame({"id": ["031", "31", "5", "6", "7"] * 20, "y": rng.normal([8, -8, 0, 2, -2] * 20)})
    found = analyse(table, "y ~ 1 + (1 | id)", predict=pd.DataFrame({"id": ["031"]})).predictions()
    assert found["mean"][0] == pytest.approx(8, abs=0.6)


@pytest.mark.parametrize("formula", ['y ~ I(g == "P9001Z")', "y ~ first + (1 | g)"])
def test_an_unseen_level_is_refused_inside_an_expression(analyse, rng, formula):
    data, new = {"derive": {"first": 'g == "P9001Z"'}}, pd.DataFrame({"g": ["P9001Z", "other"]})
    with pytest.raises(UserError, match="'g' is 'other' in row 3, a level that the model has not seen"):
        analyse(sound(rng, groups=8), formula, data=data, predict=new)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_rows_interval_does_not_depend_on_its_place_or_its_neighbours(analyse, rng, family):
    analysis = analyse(sound(rng, 200, family, groups=10), model_of(family, "y ~ x + (1 | g)"))
    job, new = analysis.job, pd.DataFrame({"x": rng.normal(size=90), "g": ["P9001Z", "stranger"] * 45})
    together, alone = (predict(job.model, rows, job.frame, job.fit.draws, seed=1) for rows in (new, new[88:89]))
    pd.testing.assert_frame_equal(together[88:89], alone, rtol=1e-10)
