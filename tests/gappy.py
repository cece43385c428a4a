"""Tables whose predictors go missing as the outcome rises, so that the complete cases are biased.

Each gives the whole table, the table with its gaps, a config, and the true coefficients.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import zscore


def _blank(rng, values, along):
    """About two in five."""
    return values.mask(rng.random(len(values)) < expit(1.2 * zscore(along) - 0.5))


def interaction(rng, rows):
    arm = rng.integers(2, size=rows)
    whole = pd.DataFrame({"arm": arm, "x": rng.normal(0.5 * arm)})
    whole["y"] = rng.normal(0.5 * whole["x"] + 0.5 * arm + whole["x"] * arm)
    gappy = whole.assign(x=_blank(rng, whole["x"], whole["y"]))
    return whole, gappy, {"models": {"a": "y ~ x * arm"}}, {"x": 0.5, "arm": 0.5, "x:arm": 1}


def groups(rng, rows):
    """x changes from row to row, and w belongs to the person."""
    person = np.arange(rows) // 5
    w, level, effect = rng.normal(size=(3, rows // 5))
    whole = pd.DataFrame({"id": person, "w": w[person], "x": rng.normal(0.7 * level[person] + 0.3 * w[person])})
    whole["y"] = rng.normal(0.8 * whole["x"] + whole["w"] + effect[person])
    seen = _blank(rng, pd.Series(w), whole.groupby("id")["y"].first())
    gappy = whole.assign(w=seen.to_numpy()[person], x=_blank(rng, whole["x"], whole["y"]))
    return whole, gappy, {"models": {"a": "y ~ x + w + (1 | id)"}}, {"x": 0.8, "w": 1}


def survival(rng, rows):
    arm = rng.integers(2, size=rows)
    x = rng.normal(0.5 * arm)
    time, end = rng.exponential(np.exp(0.5 * arm - 0.7 * x)) ** 0.7, rng.uniform(0.3, 2.5, rows)
    whole = pd.DataFrame({"arm": arm, "x": x, "time": np.minimum(time, end), "died": 1 * (time < end)})
    gappy = whole.assign(x=_blank(rng, whole["x"], (2 * arm - 1) * (whole["died"] - whole["time"])))
    return whole, gappy, {"models": {"a": "Surv(time, died) ~ x + arm"}}, {"x": 0.7, "arm": -0.5}


def curve(rng, rows):
    """The curve is in a skewed number, through a derived column."""
    whole = pd.DataFrame({"dose": rng.lognormal(size=rows).round(2), "z": rng.normal(size=rows)})
    whole["z"] += 0.5 * np.log(whole["dose"])
    whole["y"] = rng.normal(0.5 * np.log(whole["dose"]) + 0.5 * np.log(whole["dose"]) ** 2 + 0.5 * whole["z"])
    config = {"data": {"derive": {"level": "log(dose)"}}, "models": {"a": "y ~ level + I(level^2) + z"}}
    return whole, whole.assign(dose=_blank(rng, whole["dose"], whole["y"])), config, {"I(level^2)": 0.5, "z": 0.5}


def categories(rng, rows):
    z = rng.normal(size=rows)
    kind = np.argmax(np.outer(z, [0, 1, -0.7]) + rng.gumbel(size=(rows, 3)), axis=1)
    whole = pd.DataFrame({"z": z, "kind": np.array(list("abc"))[kind], "smoker": 1.0 * (rng.logistic(z) > 0)})
    whole["y"] = 1 * (rng.logistic(0.5 * z + np.array([0, 1, -1])[kind] + whole["smoker"] - 0.5) > 0)
    along = (2 * whole["y"] - 1) * z
    gappy = whole.assign(kind=_blank(rng, whole["kind"], along), smoker=_blank(rng, whole["smoker"], along))
    config = {"family": "bernoulli", "models": {"a": "y ~ z + kind + smoker"}}
    return whole, gappy, config, {"z": 0.5, "kind[b]": 1, "kind[c]": -1, "smoker": 1}


def auxiliary(rng, rows):
    """Values go missing by a later measurement that the model must not adjust for."""
    whole = pd.DataFrame({"x": rng.normal(size=rows)})
    whole["y"] = rng.normal(0.6 * whole["x"])
    whole["later"] = rng.normal(whole["x"] + 0.5 * whole["y"], 0.5)
    config = {"models": {"a": "y ~ x"}, "impute": {"using": ["later"]}}
    return whole, whole.assign(x=_blank(rng, whole["x"], whole["later"])), config, {"Intercept": 0, "x": 0.6}


def schools(rng, rows):
    """w belongs to the school. A later test goes with the outcome in one way within schools, and another between."""
    school = np.arange(rows) // 8
    w, effect, other = rng.normal(size=(3, rows // 8))
    noise = rng.normal(size=rows)
    whole = pd.DataFrame({"school": school, "w": w[school], "y": (0.3 * w + 0.7 * effect)[school] + noise})
    whole["later"] = rng.normal((w - 0.3 * effect + 0.5 * other)[school] + noise, 0.5)
    seen = _blank(rng, pd.Series(w), whole.groupby("school")["later"].mean())
    config = {"models": {"a": "y ~ w + (1 | school)"}, "impute": {"using": ["later"]}}
    return whole, whole.assign(w=seen.to_numpy()[school]), config, {"w": 0.3}


CASES = {case.__name__: case for case in (interaction, groups, survival, curve, categories, auxiliary, schools)}
