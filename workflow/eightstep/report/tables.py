"""Tables as text, rounded to the digits that their Monte Carlo error supports."""

import math

import pandas as pd

from eightstep.answers.synthesis import AVERAGE, HETEROGENEITY, NEW_STUDY
from eightstep.data.rows import Selection
from eightstep.report.estimates import estimate
from eightstep.report.results import ModelResults, Results
from eightstep.report.risks import percent
from eightstep.report.synthesis import written
from eightstep.validation.comparison import CRITERIA, KINDS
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
        (
            name,
            s.chains,
            f"{s.warmup:,}",
            f"{s.imputations:,} imputations × " * (s.imputations > 1) + f"{s.draws // s.imputations:,}",
            f"{s.adapt_delta:g}",
            s.seed,
        )
        for name, s in settings.items()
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
    # Ratios of each level's probability are only in effects.csv, and what is about no one level comes first.
    shown = sorted(
        (e for e in own.effects if not (e.level and e.scale == "ratio")),
        key=lambda e: bool(e.level and own.model.levels),
    )
    found = [estimate(effect, own, results.units) for effect in shown]
    rows = [
        (
            row.label + f": {row.level}" * bool(row.level and own.model.levels),
            row.scale,
            row.value,
            row.interval,
            row.p_increase,
            row.prior,
        )
        for row in found
    ]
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
    return _distinct(pd.DataFrame(rows, columns=["predictor", "value", "where", "by", "risk", "95% interval"]))


def levels(own: ModelResults) -> pd.DataFrame:
    rows = [
        (e.question.predictor, value, e.question.condition, e.level, *percent(mean))
        for e in own.effects
        if e.level
        for value, mean in zip(e.question.values, e.means, strict=False)
    ]
    table = pd.DataFrame(rows, columns=["predictor", "value", "where", "level", "probability", "95% interval"])
    return _distinct(
        table.sort_values(["predictor", "where", "value"], key=lambda own: pd.Series(pd.factorize(own)[0]))
    )


def _distinct(table: pd.DataFrame) -> pd.DataFrame:
    table = table.drop_duplicates(list(table.columns[:4]))
    return table.loc[:, (table != "").any()]


def syntheses(results: Results) -> pd.DataFrame:
    """Each candidate's, if there are several. Measures and scales are named where they differ."""
    rows = []
    found = {name: own.synthesis for name, own in results.models.items() if own.synthesis}
    for name, own in found.items() if len(found) > 1 else ():
        model, through = results.models[name].model, own.shown_through
        measure, link = results.units.of_synthesis(model, own), model.family.link.name or "identity"
        for at, table in own.leading.items():
            sd = written(table, HETEROGENEITY)[0] if own.varies else "–"
            new = written(table, NEW_STUDY, through)[1] if own.varies else "–"
            rows.append((f"{name}, {at}" if at else name, measure, *written(table, AVERAGE, through), sd, link, new))
    columns = ["model", "measure", "average study", "95% interval", "sd", "sd's scale", "new study"]
    shown = pd.DataFrame(rows, columns=columns)
    return shown.drop(columns=[name for name in ("measure", "sd's scale") if shown[name].nunique() < 2])


def criteria(results: Results) -> dict[str, pd.DataFrame]:
    """By the criterion's name, with the one that ranks first."""
    comparison, tables = results.comparison, {}
    for criterion in dict.fromkeys([comparison.criterion, *comparison.table["criterion"]]):
        if criterion == "waic" and comparison.failed_waic:
            continue
        table = comparison.table[comparison.table["criterion"] == criterion]
        shown = table[["model"]].copy()
        if table["kind"].nunique() > 1:
            shown["ranked among"] = table["kind"].map(KINDS)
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
