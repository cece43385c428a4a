"""What cannot be a time to an event, or a pair of bounds."""

import numpy as np
import pandas as pd
import pytest

from eightstep.errors import UserError
from harness import DATA
from tables import cohort, sound, split, within_bounds

FORMULA = "Surv(y, event) ~ x"


def with_cells(table, row, **values):
    """`row` as a spreadsheet numbers it."""
    table = table.astype(dict.fromkeys(values, object))
    table.loc[row - 2, list(values)] = list(values.values())
    return table


@pytest.mark.parametrize(
    ("codes", "name", "message"),
    [
        ([1, 2], "event", r"Write Surv\(y, event == 2\) or Surv\(y, event == 1\)\.$"),
        ([0, 1, 2], "event", r"Surv\(y, event == 2\), Surv\(y, event == 1\) or .*`competing`"),
        (["alive", "dead"], "event", r'Surv\(y, event == "dead"\)'),
        ([0, 1], "CNSR", r"Surv\(y, CNSR == 0\)"),
    ],
)
def test_a_status_is_never_guessed(analyse, rng, codes, name, message):
    with pytest.raises(UserError, match=message):
        analyse(cohort(rng).assign(**{name: rng.choice(codes, 200)}), f"Surv(y, {name}) ~ x")


def test_every_plain_way_to_write_the_event_is_the_same(analyse, rng):
    table = cohort(rng)
    table = table.assign(said=np.where(table["event"], "Yes", "no"), code=table["event"] + 1)
    table["day"] = table["y"].where(table["event"] == 1)
    for event in ("event", "said", "code == 2", "!is_missing(day)"):
        assert list(analyse(table, f"Surv(y, {event}) ~ x").job.rows.has_event) == list(table["event"] == 1)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"y": -0.2}, "row 7: the time 'y' is -0.2, which is negative"),
        ({"entry": -0.2}, "row 7: the entry 'entry' is -0.2"),
        ({"entry": 3, "y": 2}, "row 7: the exit, 2, is before the entry, 3"),
        ({"entry": 2, "y": 2}, r"row 7: .* the same as the entry.*pmax\(y, entry \+ .*data.where: y > entry"),
    ],
)
def test_impossible_times_are_named_by_row(analyse, rng, cells, message):
    with pytest.raises(UserError, match=message):
        analyse(with_cells(cohort(rng, delayed=True), 7, **cells), "Surv(entry, y, event) ~ x")


def test_a_time_of_zero_is_refused_with_both_ways_on(analyse, rng):
    table = with_cells(cohort(rng).assign(y=lambda own: np.ceil(own["y"])), 7, y=0)
    with pytest.raises(UserError, match=r"row 7: the time 'y' is 0.*pmax\(y, 0.5\).*data.where: y > 0"):
        analyse(table, FORMULA)
    assert analyse(table, "Surv(pmax(y, 0.5), event) ~ x").job.rows.y[5] == 0.5


def test_the_rows_of_one_person_must_fit_together(analyse, rng):
    rows, formula, study = split(cohort(rng), [1]), "Surv(entry, y, event) ~ x", {"id": "id"}
    first = rows.index[rows["id"] == rows["id"][200]][0] + 2
    with pytest.raises(UserError, match=f"row 202: its follow-up overlaps that of row {first}"):
        analyse(with_cells(rows, 202, entry=0.9), formula, study=study)
    with pytest.raises(UserError, match=f"row 202: it comes after an event in row {first}"):
        analyse(with_cells(rows, first, event=1), formula, study=study)
    with pytest.raises(UserError, match="study.id: 'id' is blank in row 9"):
        analyse(with_cells(rows, 9, id=None), formula, study=study)
    with pytest.raises(UserError, match=r"continue each other.*study: \{id: id\}"):
        analyse(DATA / "heart.csv", "Surv(start, stop, event) ~ age")


@pytest.mark.parametrize(
    ("models", "config", "message"),
    [
        (["Surv(y, event == 5) ~ x"], {}, "there are no events"),
        ([{"formula": FORMULA, "competing": "event == 1"}], {}, r"row \d+ .*both the event and the competing one"),
        ([{"formula": FORMULA, "competing": "event == 5"}], {}, "competing: there are no such events"),
        ([{"formula": FORMULA, "competing": "event == 0"}, FORMULA], {}, "differ in `competing`"),
        ([FORMULA, "y ~ x"], {}, "different outcomes"),
        ([FORMULA, "Surv(y, event == 0) ~ x"], {}, "different outcomes"),
        ([FORMULA], {"family": "gaussian"}, r"cannot model Surv\(\). Use family: cox"),
        (["y ~ x"], {"family": "weibull"}, r"Write Surv\(y, event\)"),
        (["Interval(y, y) ~ x"], {"family": "cox"}, r"cannot model Interval\(\)"),
        (["Interval(y, y) ~ x"], {"family": "poisson"}, "needs a continuous family"),
        (["Surv(y, event) ~ tve(x)"], {"family": "weibull"}, r"tve\(\) needs"),
        (["Surv(y, event) ~ tve(x):arm"], {}, "must stand alone"),
        (["Surv(y, event) ~ strata(arm)"], {"family": "exponential"}, r"strata\(\) needs"),
        (["y ~ strata(arm)"], {}, r"strata\(\) needs"),
        (["Surv(y, event) ~ x + event"], {}, "'event' is also among the predictors"),
        (["Surv(y, event) ~ x + cluster(arm)"], {}, r"write \(1 \| arm\)"),
        (["Surv(y, event) ~ 0 + x"], {}, "needs its intercept"),
        (['Surv(y, y, type = "interval2") ~ x'], {}, r"Interval\(lower, upper\)"),
        ([FORMULA], {"times": [0]}, "times"),
        ([FORMULA], {"contrasts": {"c": {"of": "x", "from": 0, "to": 1, "above": 5}}}, "for 5 points write 0.05"),
    ],
)
def test_settings_that_do_not_go_together(analyse, rng, models, config, message):
    with pytest.raises(UserError, match=message):
        analyse(cohort(rng), *models, **config)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"lower": 3, "upper": 2}, "row 7: the lower bound, 3, is above the upper one, 2"),
        ({"lower": 0, "upper": 0}, "row 7: the upper bound is 0, but the lognormal family"),
        ({"lower": "<5"}, r"row 7: '<5' is not a number, but a bound.*Interval\(lower, upper\)"),
    ],
)
def test_impossible_bounds_are_named_by_row(analyse, rng, cells, message):
    with pytest.raises(UserError, match=message):
        analyse(
            with_cells(within_bounds(rng, "lognormal"), 7, **cells), "Interval(lower, upper) ~ x", family="lognormal"
        )


def test_an_open_bound_is_not_a_missing_value(analyse, rng):
    table = with_cells(within_bounds(rng, "lognormal"), 7, lower=None, upper=None)
    blank, zero = table, table.assign(lower=table["lower"].mask(table["lower"].isna() & table["upper"].notna(), 0))
    jobs = [analyse(own, "Interval(lower, upper) ~ x", family="lognormal").job for own in (blank, zero)]
    assert [job.read("reading").selection.used for job in jobs] == [199, 199]
    assert jobs[0].read("reading").missing == {"value in [lower, upper]": 1}
    assert list(jobs[0].rows.known["lower"]) == list(jobs[1].rows.known["lower"])


def test_na_is_a_missing_value_of_any_kind(analyse, rng):
    table = sound(rng).assign(NA=1.5, day=pd.date_range("2001-01-01", periods=200, freq="9D"))
    derive = {"n": "ifelse(x > 1, NA, x * `NA`)", "level": "ifelse(x < -1, NA, arm)", "d": "ifelse(y > 2, NA, day)"}
    job = analyse(table, "y ~ n + level + year(d)", data={"derive": derive}).job
    assert len(job.rows) == (table["x"].between(-1, 1) & (table["y"] <= 2)).sum()
    with pytest.raises(UserError, match=r"Write is_missing\(x\)"):
        analyse(table, "y ~ x", data={"where": "x != NA"})


def test_study_id_hides_and_holds_out_people_for_any_outcome(analyse, rng):
    table = sound(rng, 120, groups=30).rename(columns={"g": "who"})
    job = analyse(table, "y ~ x + arm", study={"id": "who", "arm": "arm"}).job
    assert (list(job.read("held_out")), job.asked.focus, job.read("reading").people) == (["who"], ["arm"], 30)
    assert "who" in job.read("mask").columns
    assert [own.check for own in job.read("reading").findings if own.status == "warn"] == ["repeated_measures"]


def test_a_blank_status_may_mean_censored(analyse, rng):
    table = cohort(rng).assign(event=lambda own: own["event"].replace(0, np.nan))
    with pytest.raises(UserError, match=r"the status is blank in row \d+.*!is_missing"):
        analyse(table, FORMULA)


def test_an_outcome_repeated_at_every_visit_is_refused(analyse, rng):
    table = cohort(rng, 60).assign(id=np.arange(60))
    with pytest.raises(UserError, match="same 'id' all repeat one time and status"):
        analyse(table.loc[table.index.repeat(3)].assign(x=rng.normal(size=180)), FORMULA)


def test_a_copy_of_an_unclear_status_is_no_clearer(analyse, rng):
    with pytest.raises(UserError, match=r"Surv\(y, censored == 0\)"):
        analyse(cohort(rng).rename(columns={"event": "censored"}), FORMULA, data={"derive": {"event": "censored"}})
