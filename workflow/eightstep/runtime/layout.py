"""Where each result lives. With wildcards for names, these are the rules' file patterns too."""

from dataclasses import dataclass
from pathlib import Path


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
        return self.work / "due"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def outdated_report(self) -> Path:
        return self.root / "report.outdated.html"

    def record(self, task: str, name: str = "") -> Path:
        return self.work / task / f"{name}.pickle" if name else self.work / f"{task}.pickle"

    def log(self, task: str, name: str = "") -> Path:
        return self.root / "logs" / task / f"{name}.log" if name else self.root / "logs" / f"{task}.log"

    def model_file(self, name: str, file: str) -> Path:
        return self.root / "models" / name / file

    def figures(self, step: str, name: str = "") -> Path:
        return self.root / "figures" / step / name

    def set_report_aside(self) -> None:
        """From here on the old conclusions cannot pass for current, however the run ends."""
        if self.report.exists():
            self.report.replace(self.outdated_report)
        (self.root / "findings.json").unlink(missing_ok=True)
