"""Step 1: the data, and how each column was read."""

from dataclasses import dataclass

import pandas as pd

from eightstep.checks.data import check_dropped_rows, check_shared_rows
from eightstep.checks.findings import Finding
from eightstep.data.categories import is_category
from eightstep.data.rows import missing_counts
from eightstep.runtime.files import write_csv
from eightstep.steps.job import Job
from eightstep.wording import counted, joined, significant


@dataclass(frozen=True)
class Description:
    columns: pd.DataFrame
    own_rows: dict[str, int]
    shared_rows: int
    findings: list[Finding]


def describe_data(job: Job) -> Description:
    data, analysis, table = job.analysis.shown_config.data, job.analysis, []
    primary = job.of(job.config.primary_model)
    model, frame = primary.model, analysis.mask.frame(primary.all_columns)
    missing = missing_counts(job.shared("rows"))
    for name in dict.fromkeys(analysis.columns + primary.prepared.asked.focus):
        values = frame[name].dropna()
        if name in analysis.mask.columns:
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
        table.append((name, kind, data.units.get(name, ""), data.derive.get(name, ""), missing.get(name, 0), summary))
    columns = pd.DataFrame(table, columns=["column", "read as", "unit", "derived from", "missing", "in the rows used"])
    write_csv(job.layout.root / "data.csv", columns)
    own_rows = {name: int(job.of(name).prepared.kept.sum()) for name in job.config.models}
    shared_rows = int(primary.compared.prepared.kept.sum())
    findings = [*analysis.findings, check_dropped_rows(analysis.selection), *check_shared_rows(own_rows, shared_rows)]
    return Description(columns, own_rows, shared_rows, findings)
