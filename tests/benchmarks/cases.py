"""The benchmark's tables and configs. `scale` multiplies what makes each case large."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from eightstep.model.families import FAMILIES
from simulators import TRIALS, outcome
from tables import censored

CONFIG = Path(__file__).resolve().parents[2] / "config"


@dataclass
class Case:
    table: pd.DataFrame
    config: dict
    target: str = "report"
    peer: str | None = None
    suffix: str = "csv"
    files: dict = field(default_factory=dict)

    def write(self, folder):
        path = folder / f"table.{self.suffix}"
        if self.suffix == "xlsx":
            self.table.to_excel(path, index=False)
        for name, table in (self.files | ({path.name: self.table} if self.suffix == "csv" else {})).items():
            table.to_csv(folder / name, index=False, float_format="%.6g")
        (folder / "config.yaml").write_text(
            yaml.safe_dump(self.config | {"data": {"path": path.name}}, sort_keys=False)
        )


def _predictors(rng, rows, count=10):
    """Correlated columns with unlike units and origins, their sum as a formula, and a linear predictor."""
    standard = rng.standard_normal((int(rows), int(count))) + 0.8 * rng.standard_normal((int(rows), 1))
    table = pd.DataFrame(standard * np.geomspace(0.1, 100, int(count)) + 10 * np.arange(int(count)))
    table.columns = [f"x{place + 1}" for place in table.columns]
    return table, "y ~ " + " + ".join(table), standard @ rng.normal(0, 1, int(count)) / np.sqrt(count)


def _outcome(rng, family, eta):
    """Most binary outcomes are 0, and logs vary by less than other values do."""
    own = FAMILIES[family]
    on_log_scale = own.link.name == "log" or own.logs_outcome
    return outcome(family, rng, own.discrete + eta / 2 if on_log_scale else eta - own.counts_events)


def regression(rng, rows, family="gaussian", count=10, groups=0, **options):
    table, formula, eta = _predictors(rng, rows, count)
    if groups:
        member = rng.integers(int(groups), size=len(table))
        table["g"], formula = [f"g{group}" for group in member], f"{formula} + (1 | g)"
        eta += rng.standard_normal(int(groups))[member]
    table["y"], model = _outcome(rng, family, eta), {"formula": formula, "family": family}
    if FAMILIES[family].times_only:
        table, model["formula"] = censored(rng, table), formula.replace("y ~", "Surv(y, event) ~")
    if FAMILIES[family].needs_trials:
        table["n"], model["trials"] = TRIALS, "n"
    return Case(table, {"models": {"main": model}}, **options)


def example(**options):
    body, config = pd.read_csv(CONFIG / "data/bdims.csv"), yaml.safe_load((CONFIG / "config.yaml").read_text())
    table = pd.DataFrame(
        {"weight": body.wgt * 2.20462, "height": body.hgt * 0.393701, "sex": np.where(body.sex, "Male", "Female")}
    )
    return Case(table, config, **options)


def factor(rng, scale):
    case = regression(rng, 10_000 * scale, count=2)
    level = rng.integers(100, size=len(case.table))
    case.table = case.table.assign(
        f=[f"level {number}" for number in level], y=case.table.y + rng.normal(size=100)[level]
    )
    case.config["models"]["main"]["formula"] += " + f"
    return case


def varied(rng, rows, formulas, count=10, **config):
    case = regression(rng, rows, count=count)
    case.config = {"models": {f"m{place}": formula for place, formula in enumerate(formulas)}} | config
    return case


def refits(rng, scale):
    """Eight levels have one row each, and so a high Pareto k."""
    case = varied(rng, 5000 * scale, ["y ~ x1 + x2 + f"], 2)
    case.table["f"] = [f"rare {row}" if row < 8 else "common" for row in range(len(case.table))]
    return case


def held_out_groups(rng, scale):
    case = regression(rng, 5000 * scale, "bernoulli", 4, 500 * scale)
    case.config["compare"] = {"group": "g"}
    return case


def predictions(rng, scale):
    case = regression(rng, 2000)
    case.config["predict"], case.files["new.csv"] = "new.csv", _predictors(rng, 100_000 * scale)[0]
    return case


def many_levels(rng, scale):
    case = regression(rng, 5000 * scale, count=4)
    case.table["y"] = pd.qcut(case.table["y"], 200, labels=False)
    case.config["models"]["main"]["family"] = "ordinal"
    return case


def studies(rng, scale):
    se = rng.uniform(0.1, 0.6, int(100 * scale))
    table = pd.DataFrame({"study": range(len(se)), "y": rng.normal(0.3, np.hypot(se, 0.25)), "se": se})
    return Case(table, {"models": {"main": {"formula": "y ~ (1 | study)", "se": "se"}}})


def visits(rng, patients, count):
    """One in twenty leaves after each visit, and one visit in fifty is missed."""
    patients, steps = int(patients), np.arange(count)
    arm, baseline = rng.integers(2, size=patients), rng.normal(50, 10, patients)
    errors = rng.multivariate_normal(0 * steps, 10 + 25 * 0.7 ** np.abs(steps - steps[:, None]), patients)
    who, when = np.nonzero((steps < rng.geometric(0.05, (patients, 1))) & (rng.random(errors.shape) > 0.02))
    y = 0.6 * baseline[who] - 0.5 * arm[who] * when + errors[who, when]
    table = pd.DataFrame({"id": who, "arm": np.where(arm[who], "drug", "control"), "baseline": baseline[who], "y": y})
    model = {"formula": "y ~ baseline + arm * C(week)", "repeated": {"subject": "id", "visit": "week"}}
    return Case(table.assign(week=when + 1), {"models": {"main": model}})


def imputed(rng, rows, family, groups=0):
    """Three predictors each lack a fifth of their values."""
    case = regression(rng, rows, family, groups=groups)
    for name in ("x1", "x2", "x3"):
        case.table[name] = case.table[name].mask(rng.random(len(case.table)) < 0.2)
    case.config["impute"] = True
    return case


def _family(name):
    return lambda rng, scale: regression(rng, 20_000 * scale, name)


TARGETS = {
    "example": lambda rng, scale: example(peer="bambi"),
    "first_use": lambda rng, scale: example(peer="bambi"),
    "gaussian_50k": lambda rng, scale: regression(rng, 50_000 * scale, peer="bambi"),
    "logistic_20k": lambda rng, scale: regression(rng, 20_000 * scale, "bernoulli", peer="rstanarm"),
    "multilevel_10k": lambda rng, scale: regression(rng, 10_000 * scale, count=4, groups=200, peer="bambi"),
    "gaussian_1m": lambda rng, scale: regression(rng, 1_000_000 * scale),
    "rerun": lambda rng, scale: example(),
}
WIDE = {name: _family(name) for name in FAMILIES} | {
    "200_predictors": lambda rng, scale: regression(rng, 10_000 * scale, count=200),
    "100_levels": factor,
    "5000_groups": lambda rng, scale: regression(rng, 25_000 * scale, count=4, groups=5000 * scale),
    "splines": lambda rng, scale: varied(rng, 20_000 * scale, ["y ~ bs(x1, 10) + cr(x2, 8) + poly(x3, 3)"], 3),
    "smooths": lambda rng, scale: varied(rng, 20_000 * scale, ["y ~ s(x1) + s(x2) + x3"], 3),
    "200_ordinal_levels": many_levels,
    "meta_analysis": studies,
    "6_visits": lambda rng, scale: visits(rng, 600 * scale, 6),
    "12_visits": lambda rng, scale: visits(rng, 600 * scale, 12),
    "imputed": lambda rng, scale: imputed(rng, 2000 * scale, "bernoulli"),
    "imputed_groups": lambda rng, scale: imputed(rng, 2000 * scale, "gaussian", 100 * scale),
    "30_candidates": lambda rng, scale: varied(
        rng, 2000 * scale, [f"y ~ x{a} + x{b}" for a in (1, 2, 3, 4, 5) for b in range(6, 12)], 11
    ),
    "exact_refits": refits,
    "k_fold": held_out_groups,
    "calibration": lambda rng, scale: regression(rng, 2000 * scale, "poisson", 4, target="calibration"),
    "excel": lambda rng, scale: regression(rng, 100_000 * scale, suffix="xlsx"),
    "predictions": predictions,
}
