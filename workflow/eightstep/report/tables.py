"""Tables as text, rounded to the digits that their Monte Carlo error supports."""

import math

import pandas as pd

from eightstep.data.rows import Selection
from eightstep.report.results import ModelResults, Results
from eightstep.report.risks import percent
from eightstep.report.sentences import estimate
from eightstep.validation.comparison import CRITERIA
from eightstep.wording import error_within, probability, significant, to_precision


def _fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−") if math.isfinite(value) else "–"


def kept_and_dropped(selection: Selection) -> pd.DataFrame:
    rows = [
        (name, *(f"{mean:.0%}" if is_share else significant(mean, 4) for mean in means))
        for name, *means, is_share in selection.kept_and_dropped
    ]
    return pd.DataFrame(rows, columns=["mean or share", "kept rows", "dropped rows"])


def sampling(results: Results) -> pd.DataFrame:
    settings = {name: own.settings for name, own in results.models.items()}
    rows = [
        (name, s.chains, f"{s.warmup:,}", f"{s.draws:,}", f"{s.adapt_delta:g}", s.seed) for name, s in settings.items()
    ]
    return pd.DataFrame(rows, columns=["model", "chains", "warm-up", "draws per chain", "adapt_delta", "seed"])


def convergence(results: Results) -> pd.DataFrame:
    states = {name: own.convergence for name, own in results.models.items()}
    rows = [
        (
            name,
            _fixed(c.r_hat.value, 3),
            _fixed(c.ess_bulk.value, 0),
            _fixed(c.ess_tail.value, 0),
            c.divergent,
            c.at_max_depth,
            _fixed(c.lowest_bfmi, 2),
            c.status,
        )
        for name, c in states.items()
    ]
    return pd.DataFrame(
        rows, columns=["model", "R-hat", "bulk ESS", "tail ESS", "divergences", "at largest depth", "E-BFMI", "verdict"]
    )


def parameters(own: ModelResults, results: Results) -> pd.DataFrame:
    units, rows = results.units.parameters(own.model), []
    for row in own.summary.to_dict("records"):
        name, error = row["parameter"], row["mcse_mean"]
        quantiles = row["q2.5"], row["q50"], row["q97.5"]
        values = [
            to_precision(value, error_within(value, 2 * error, *quantiles))
            for value in (row["mean"], row["sd"], *quantiles)
        ]
        sensitivity = _fixed(own.sensitivity["prior"].get(name, math.nan), 2) if len(own.sensitivity) else "–"
        diagnostics = (
            significant(error, 1),
            _fixed(row["ess_bulk"], 0),
            _fixed(row["ess_tail"], 0),
            _fixed(row["r_hat"], 3),
        )
        rows.append((name, units.get(name, ""), *values, *diagnostics, sensitivity))
    header = [
        "parameter",
        "unit",
        "mean",
        "sd",
        "2.5%",
        "median",
        "97.5%",
        "MCSE",
        "bulk ESS",
        "tail ESS",
        "R-hat",
        "prior sensitivity",
    ]
    return pd.DataFrame(rows, columns=header)


def effects(own: ModelResults, results: Results) -> pd.DataFrame:
    found = [estimate(effect, own, results.units) for effect in own.effects]
    rows = [(row.label, row.scale, row.value, row.interval, row.p_increase, row.prior) for row in found]
    return pd.DataFrame(
        rows, columns=["comparison", "scale", "estimate", "95% interval", "P(increase)", "95% prior interval"]
    )


def risks(own: ModelResults, results: Results) -> pd.DataFrame:
    rows = [
        (e.question.predictor, value, e.question.condition, results.units.time(own.model, e.time), *percent(mean))
        for e in own.effects
        if e.time
        for value, mean in zip(e.question.values, e.means, strict=False)
    ]
    table = pd.DataFrame(rows, columns=["predictor", "value", "where", "by", "risk", "95% interval"])
    table = table.drop_duplicates(list(table.columns[:4]))
    return table.loc[:, (table != "").any()]


def criteria(results: Results) -> dict[str, pd.DataFrame]:
    """By the criterion's name, with the one that ranks first."""
    comparison, tables = results.comparison, {}
    for criterion in dict.fromkeys([comparison.criterion, *comparison.table["criterion"]]):
        if criterion == "waic" and comparison.failed_waic:
            continue
        table = comparison.table[comparison.table["criterion"] == criterion]
        shown = table[["model"]].copy()
        for column in ("elpd_diff", "se_diff", "elpd", "se_elpd", "p", "se_p", "ic", "se_ic"):
            shown[column] = table[column].map(lambda value: _fixed(value, 1))
        shown["P(worse)"] = table["p_worse"].map(lambda value: "–" if math.isnan(value) else probability(value))
        shown["weight"] = table["weight"].map("{:.2f}".format)
        tables[CRITERIA[criterion]] = shown
    return tables


def accuracy(results: Results) -> pd.DataFrame:
    rows = [
        (name, significant(found.rmse), _fixed(found.r_squared, 2) if found.r_squared > -1 else "under −1")
        for name, found in results.comparison.accuracy.items()
    ]
    unit = results.units.of(results.primary.model.outcome)
    return pd.DataFrame(rows, columns=["model", f"RMSE ({unit})" if unit else "RMSE", "R²"])
