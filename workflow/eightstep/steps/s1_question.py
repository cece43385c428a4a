"""Step 1: the data, and how each column was read."""

from dataclasses import dataclass

import pandas as pd

from eightstep.checks.data import check_dropped_rows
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
    data, analysis, table = job.config.data, job.analysis, []
    model = job.of(job.config.primary_model).model
    for name, values in job.frame.items():
        if name in analysis.identifiers:
            sizes = values.value_counts()
            kind, summary = "groups", f"{counted(len(sizes), 'group')} of {sizes.min():,} to {sizes.max():,} rows"
        elif is_category(values):
            counts = values.value_counts(sort=False)
            kind = (
                f"yes/no; the event is {model.event}"
                if name == model.outcome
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
        missing = analysis.selection.missing.get(str(name), 0)
        table.append((name, kind, data.units.get(str(name), ""), data.derive.get(str(name), ""), missing, summary))
    columns = pd.DataFrame(table, columns=["column", "read as", "unit", "derived from", "missing", "in the rows used"])
    write_csv(job.layout.root / "data.csv", columns)
    return Description(columns, [check_dropped_rows(analysis.selection)])
