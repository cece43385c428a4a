"""Simulated tables whose truth is known."""

import numpy as np
import pandas as pd

from eightstep.model.families import FAMILIES
from simulators import TRIALS, outcome


def sound(rng, rows=200, family="gaussian", groups=0):
    """The linear predictor is 0.5 + 0.6 x + 0.4 [arm = b], plus group effects with an sd of 0.7."""
    table = pd.DataFrame({"x": rng.normal(size=rows), "arm": rng.choice(["a", "b"], rows), "n": TRIALS})
    eta = 0.5 + 0.6 * table["x"].to_numpy() + 0.4 * (table["arm"] == "b").to_numpy()
    if groups:
        member = np.arange(rows) % groups
        table["g"] = [f"P{9000 + group}Z" for group in member]
        eta += rng.normal(0, 0.7, groups)[member]
    return table.assign(y=outcome(family, rng, eta))


def model_of(family, formula="y ~ x + arm"):
    return {"formula": formula, "family": family} | ({"trials": "n"} if FAMILIES[family].needs_trials else {})


def trial(rng, patients=60, visits=5):
    """Each patient has a slope, so the spread grows over the visits. Treatment changes the slope by -0.5."""
    table = pd.MultiIndex.from_product([range(patients), range(visits)], names=["patient", "week"]).to_frame(False)
    treated, own = table["patient"] % 2, rng.normal(0, [2, 1], (patients, 2))[table["patient"]]
    mean = 20 + own[:, 0] + (own[:, 1] - 0.5 * treated) * table["week"]
    return table.assign(arm=np.where(treated, "drug", "control"), y=rng.normal(mean, 1.5))
