"""Step 1: the data, and how each column was read."""

from dataclasses import dataclass

import pandas as pd

from eightstep.checks.data import check_dropped_rows, check_shared_rows
from eightstep.checks.findings import Finding
from eightstep.data.categories import is_category
from eightstep.runtime.files import write_csv
from eightstep.steps.job import Job
from eightstep.wording import counted, joined, significant


@dataclass(frozen=True)
class Description:
    columns: pd.DataFrame
    findings: list[Finding]


def describe_data(job: Job) -> Description:
    overview, reading, table = job.read("overview"), job.read("reading"), []
    frame, data, response = overview.mask.frame(job.read("primary_rows")), reading.settings, overview.response
    for name in dict.fromkeys(overview.named + overview.focus):
        values = frame[name].dropna()
        if name in overview.mask.columns:
            factors = list(overview.nested.get(name, [name]))
            sizes, outer = frame.groupby(factors, observed=True).size(), [own for own in factors if own != name]
            fewest = f"{sizes.min():,} to " * bool(sizes.min() < sizes.max())
            kind = "groups" + f" within {joined(outer)}" * bool(outer)
            summary = f"{counted(len(sizes), 'group')} of {fewest}{counted(sizes.max(), 'row')}"
        elif is_category(values):
            counts = values.value_counts(sort=False)
            kind = (
                f"yes/no; the event is {response.event}"
                if name == response.outcome
                else f"category; the reference is {counts.index[0]}"
            )
            summary = (
                joined(f"{level} ({count:,})" for level, count in counts.items())
                if len(counts) <= 12
                else counted(len(counts), "level")
            )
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
    return Description(columns, [*reading.findings, *losses])
