"""Step 1: the data, and how each column was read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eightstep.checks.data import check_shared_rows
from eightstep.checks.findings import Finding
from eightstep.checks.gaps import check_dropped_rows
from eightstep.data.categories import is_category
from eightstep.imputation.fitting import imputed_batch
from eightstep.imputation.gaps import Completion
from eightstep.model.levels import Levels
from eightstep.model.rows import Rows
from eightstep.runtime.files import write_csv
from eightstep.steps.arms import as_strata
from eightstep.steps.facts import Overview
from eightstep.steps.job import Job
from eightstep.validation.observed import until_censored
from eightstep.wording import counted, joined, significant


@dataclass(frozen=True)
class Description:
    columns: pd.DataFrame
    findings: list[Finding]
    counts: pd.DataFrame
    """For a censored outcome, what is known of it, in all and by arm."""


def describe_data(job: Job) -> Description:
    overview, reading, table = job.read("overview"), job.read("reading"), []
    frame, data, response = overview.mask.frame(job.read("primary_rows")), reading.settings, overview.response
    for name in dict.fromkeys(overview.named + overview.focus):
        values = frame[name].dropna()
        if name in overview.groups and not (name == response.outcome and response.levels):
            factors = list(overview.nested.get(name, [name]))
            sizes, outer = frame.groupby(factors, observed=True).size(), [own for own in factors if own != name]
            fewest = f"{sizes.min():,} to " * bool(sizes.min() < sizes.max())
            kind = "groups" + f" within {joined(outer)}" * bool(outer)
            summary = f"{counted(len(sizes), 'group')} of {fewest}{counted(sizes.max(), 'row')}"
        elif name == response.outcome and isinstance(response, Levels):
            kind, summary = _levels(response, frame)
        elif is_category(values):
            counts = values.value_counts(sort=False)
            kind = (
                f"yes/no; the event is {response.event}"
                if name == response.outcome and response.event
                else "number"
                if name == response.outcome
                else "status"
                if name in response.columns
                else f"category; the reference is {counts.index[0]}"
            )
            summary = (
                joined(f"{level} ({count:,})" for level, count in counts.items())
                if len(counts) <= 12
                else counted(len(counts), "level")
            )
        elif name == response.outcome and response.may_be_blank:
            kind, summary = "number within bounds", "counted below"
        else:
            digits = 3 + len(str(int(abs(values.mean()) / (10 * values.std() or 1))))
            mean, low, high = (significant(value, digits) for value in (values.mean(), values.min(), values.max()))
            kind, summary = "number", f"mean {mean}, sd {significant(values.std())}, from {low} to {high}"
        table.append(
            (name, kind, data.units.get(name, ""), data.derive.get(name, ""), reading.missing.get(name, 0), summary)
        )
    columns = pd.DataFrame(table, columns=["column", "read as", "unit", "derived from", "missing", "in the rows used"])
    write_csv(job.file("data.csv"), columns)
    losses = [check_dropped_rows(reading.selection, job.read("primary"))]
    losses += check_shared_rows(reading.own_rows, reading.shared_rows)
    counts = _counts(overview, job.read("primary_rows")) if response.is_censored else pd.DataFrame()
    return Description(columns, [*reading.findings, *losses], counts)


def impute_tables(job: Job) -> list[Completion]:
    return imputed_batch(job.model, job.read("gaps"), job.batch, job.sampler.seed)


def _levels(response: Levels, frame: pd.DataFrame) -> tuple[str, str]:
    levels, y = response.levels, response.rows(frame).y
    counts = [f"{level} ({np.sum(y == value):,})" for level, value in zip(levels, response.values, strict=True)]
    kind = (
        "ordered levels, from the lowest" if response.is_ordered else f"unordered levels; the reference is {levels[0]}"
    )
    return kind, joined(counts) if len(levels) <= 12 else f"{len(levels):,} levels: {counts[0]}, …, {counts[-1]}"


def _counts(overview: Overview, frame: pd.DataFrame) -> pd.DataFrame:
    rows, parts = overview.response.rows(frame), {"all": np.ones(len(frame), bool)}
    if overview.arm and (arms := as_strata(frame[overview.arm], overview.mask)) is not None:
        parts |= {f"{overview.arm}: {level}": (arms == level).to_numpy() for level in arms.cat.categories}
    has_competing = bool(np.any(rows.known.get("competing")))
    found = [
        _follow_up(rows[own], has_competing) if "entry" in rows.known else _bounds(rows[own]) for own in parts.values()
    ]
    return pd.DataFrame(found, list(parts)).reset_index(names="")


def _follow_up(rows: Rows, has_competing: bool) -> dict[str, str]:
    people, events, competing = len(rows.firsts()), rows.has_event.sum(), rows.known["competing"].sum()
    censoring = until_censored(rows)[1]
    median = censoring.places[censoring.heights >= 0.5 - 1e-9]
    counts = {"people": people, "events": events} | ({"competing events": competing} if has_competing else {})
    counts["censored"] = people - events - competing
    return {name: f"{count:,}" for name, count in counts.items()} | {
        "time at risk": significant(np.sum(rows.y - rows.known["entry"])),
        "median follow-up": significant(median[0] if len(median) else np.nan),
    }


def _bounds(rows: Rows) -> dict[str, str]:
    has_lower, has_upper = (np.isfinite(rows.known[side]) for side in ("lower", "upper"))
    kinds = {
        "rows": np.ones(len(rows), bool),
        "exact": rows.is_exact,
        "between two bounds": has_lower & has_upper & ~rows.is_exact,
        "only an upper bound": has_upper & ~has_lower,
        "only a lower bound": has_lower & ~has_upper,
    }
    return {kind: f"{chosen.sum():,}" for kind, chosen in kinds.items()}
