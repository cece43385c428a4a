"""A check's verdict, with what shows it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import pandas as pd

from eightstep.checks.evidence import Evidence
from eightstep.data.grid import COPY_STRIDE
from eightstep.engine.convergence import Status
from eightstep.tasks import FLAGGED_ROWS
from eightstep.wording import joined


@dataclass(frozen=True)
class Finding:
    step: int
    check: str
    status: Status
    message: str
    advice: str = ""
    evidence: Evidence | None = field(default=None, compare=False)
    rows: pd.Series | None = field(default=None, compare=False)
    """A note on each row at fault. These are private. A job gives their places, and the report's their numbers."""
    about: str = "the data"
    """Its subject, if that is no one model."""

    def __post_init__(self) -> None:
        assert self.status == "pass" or self.evidence, f"a fault that {self.check} finds needs evidence"

    @property
    def shared_advice(self) -> str:
        return self.advice + f" The rows are listed in {FLAGGED_ROWS}, which is private." * (self.rows is not None)

    @property
    def private_message(self) -> str:
        """For the user's own terminal."""
        if self.rows is None:
            return self.message
        notes = [f"row {row} ({note})" for row, note in self.rows.head(5).items()]
        return f"{self.message} See {joined([*notes, *[f'{len(self.rows) - 5:,} more'] * (len(self.rows) > 5)])}."

    def numbered(self, row_numbers: pd.Index) -> Finding:
        return self if self.rows is None else replace(self, rows=self.rows.set_axis(row_numbers[self.rows.index]))


def verdict(
    step: int,
    check: str,
    faulty: object,
    sound: str,
    fault: str,
    advice: str,
    evidence: Evidence | Callable[[], Evidence],
    rows: pd.Series | None = None,
    about: str = "the data",
) -> Finding:
    """Evidence that takes work, or that only a fault has, can be given as a function."""
    if not faulty:
        return Finding(step, check, "pass", sound, about=about)
    return Finding(step, check, "warn", fault, advice, evidence() if callable(evidence) else evidence, rows, about)


def as_records(findings: Iterable[tuple[str | None, Finding]]) -> list[dict[str, object]]:
    """Each finding with its model, as findings.json holds them."""
    keys = "step", "model", "check", "status", "message", "advice"
    values = ((own.step, model, own.check, own.status, own.message, own.shared_advice) for model, own in findings)
    return [dict(zip(keys, record, strict=True)) for record in values]


def flagged_rows(findings: Iterable[tuple[str | None, Finding]]) -> pd.DataFrame:
    tables = [
        pd.DataFrame(
            {"model": model or "", "check": own.check, "row": own.rows.index % COPY_STRIDE, "note": own.rows.to_numpy()}
        )
        for model, own in findings
        if own.rows is not None
    ]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["model", "check", "row", "note"])
