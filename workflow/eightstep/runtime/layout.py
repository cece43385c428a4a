"""Where each result lives. With wildcards for names, these are the rules' file patterns too."""

from dataclasses import dataclass
from pathlib import Path

from eightstep.runtime.ledger import OUTDATED, OUTDATED_REPORT, REPORT, STATE, Ledger


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def plan(self) -> Path:
        return self.work / "plan.json"

    @property
    def due(self) -> Path:
        return self.state / "due"

    @property
    def state(self) -> Path:
        return self.root / STATE

    @property
    def owner(self) -> Path:
        return self.state / "owner"

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.root)

    @property
    def outdated(self) -> Path:
        return self.root / OUTDATED

    @property
    def report(self) -> Path:
        return self.root / REPORT

    @property
    def outdated_report(self) -> Path:
        return self.root / OUTDATED_REPORT

    def record(self, task: str, name: str = "") -> Path:
        return self.work / task / f"{name}.pickle" if name else self.work / f"{task}.pickle"

    def log(self, task: str, name: str = "") -> Path:
        return self.root / "logs" / task / f"{name}.log" if name else self.root / "logs" / f"{task}.log"

    def set_report_aside(self) -> None:
        """With every table and figure. `prune` brings back those that are still current."""
        self.ledger.set_aside(self.ledger.entries())
