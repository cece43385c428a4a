"""Simulated tables whose truth is known."""

from itertools import pairwise

import numpy as np
import pandas as pd

from eightstep.model.families import FAMILIES
from simulators import TRIALS, outcome

PLAIN = [name for name, family in FAMILIES.items() if not family.times_only]
"""The families that need no censoring."""
OF_TIMES = [name for name, family in FAMILIES.items() if family.time_scale]
ONE_OF_A_KIND = [name for name in FAMILIES if name not in ("hurdle_poisson", "zero_inflated_negative_binomial")]
"""The other two share their program, and all their code, with these. Long runs of the sampler leave them out."""
BOUNDED = [name for name, family in FAMILIES.items() if not family.has_atoms and "baseline" not in family.links]


def sound(rng, rows=200, family="gaussian", groups=0):
    """The linear predictor is 0.5 + 0.6 x + 0.4 [arm = b], plus group effects with an sd of 0.7."""
    table = pd.DataFrame({"x": rng.normal(size=rows), "arm": rng.choice(["a", "b"], rows), "n": TRIALS})
    eta = 0.5 + 0.6 * table["x"].to_numpy() + 0.4 * (table["arm"] == "b").to_numpy()
    if groups:
        member = np.arange(rows) % groups
        table["g"] = [f"P{9000 + group}Z" for group in member]
        eta += rng.normal(0, 0.7, groups)[member]
    table["y"] = outcome(family, rng, eta)
    return censored(rng, table) if FAMILIES[family].times_only else table


def censored(rng, table, delayed=False):
    """About a third of the times. With delayed entry, those who had the event before theirs are never seen."""
    low, high = table["y"].quantile([0.3, 0.93])
    entry = rng.uniform(0, low, len(table)) * delayed
    end = entry + rng.uniform(low / 3, 1.3 * high, len(table))
    seen = table.assign(y=np.minimum(table["y"], end), event=(table["y"] <= end).astype(int))
    return seen.assign(entry=entry)[table["y"] > entry].reset_index(drop=True) if delayed else seen


def model_of(family, formula="y ~ x + arm"):
    formula = formula.replace("y ~", "Surv(y, event) ~") if FAMILIES[family].times_only else formula
    return {"formula": formula, "family": family} | ({"trials": "n"} if FAMILIES[family].needs_trials else {})


def trial(rng, patients=60, visits=5):
    """Each patient has a slope, so the spread grows over the visits. Treatment changes the slope by -0.5."""
    table = pd.MultiIndex.from_product([range(patients), range(visits)], names=["patient", "week"]).to_frame(False)
    treated, own = table["patient"] % 2, rng.normal(0, [2, 1], (patients, 2))[table["patient"]]
    mean = 20 + own[:, 0] + (own[:, 1] - 0.5 * treated) * table["week"]
    return table.assign(arm=np.where(treated, "drug", "control"), y=rng.normal(mean, 1.5))


def cohort(rng, rows=200, family="weibull", groups=0, delayed=False):
    table = sound(rng, rows, family, groups)
    if FAMILIES[family].times_only and not delayed:
        return table
    eta = 0.5 + 0.6 * table["x"] + 0.4 * (table["arm"] == "b")
    return censored(rng, table.assign(y=outcome(family, rng, eta)) if "event" in table else table, delayed)


def with_competing(rng, table):
    """Its hazard rises with x."""
    time = rng.exponential(2 * table["y"].mean() * np.exp(-0.5 * table["x"]))
    first = time < table["y"]
    return table.assign(y=np.minimum(time, table["y"]), event=table["event"] * ~first, other=first.astype(int))


def split(table, cuts):
    """Each person's follow-up as several rows."""
    edges = [0, *cuts, np.inf]
    parts = [
        table.assign(
            id=table.index + 1000, entry=start, event=table["event"] * (table["y"] <= end), y=table["y"].clip(upper=end)
        )[table["y"] > start]
        for start, end in pairwise(edges)
    ]
    return pd.concat(parts, ignore_index=True)


def within_bounds(rng, family, rows=200, groups=0):
    """A quarter each are exact, below a limit, above one, and between two."""
    table = sound(rng, rows, "gaussian", groups)
    y = outcome(family, rng, 0.5 + 0.6 * table["x"] + 0.4 * (table["arm"] == "b"))
    low, middle, high, top = np.quantile(y, [0.25, 0.4, 0.65, 0.8])
    cases = [y <= low, (y > middle) & (y <= high), y > top]
    bounds = {"lower": np.select(cases, [np.nan, middle, top], y), "upper": np.select(cases, [low, high, np.nan], y)}
    return table.drop(columns="y").assign(**bounds)


BTHEB = {
    "stack": {"columns": {f"bdi_{month}m": month for month in (2, 4, 6, 8)}, "values": "bdi", "names": "month"},
    "levels": {"treatment": ["TAU", "BtheB"]},
}
"""The section `data` for btheb.csv."""


def dropouts(rng, patients=100, holes=0.0, lag_matters=True):
    """The drug lowers y by 1 more at each of four visits. Those with high values leave, about half in all."""
    lags = np.abs(np.subtract(*np.indices((4, 4))))
    errors = rng.multivariate_normal(np.zeros(4), 16 * 0.75 ** (lags if lag_matters else lags > 0), patients)
    treated, baseline = np.arange(patients) % 2, rng.normal(40, 5, patients).round(1)
    y = 20 + 0.6 * baseline[:, None] - np.outer(treated, [1, 2, 3, 4]) + errors
    leaves = rng.random((patients, 3)) < 1 / (1 + np.exp((48.5 - y[:, :3]) / 3))
    y[:, 1:][np.logical_or.accumulate(leaves, axis=1) | (rng.random((patients, 3)) < holes)] = np.nan
    people = pd.DataFrame({"patient": [f"P{9000 + own}Z" for own in range(patients)], "baseline": baseline})
    people = people.assign(
        arm=np.where(treated, "drug", "control"), site=[f"s{own}" for own in rng.integers(0, 6, patients)]
    )
    return people.loc[people.index.repeat(4)].assign(week=[1, 2, 4, 12] * patients, y=y.ravel()).reset_index(drop=True)
