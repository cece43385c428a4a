"""A check's verdict."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from eightstep.engine.convergence import Status


@dataclass(frozen=True)
class Finding:
    step: int
    check: str
    status: Status
    message: str
    advice: str = ""


def verdict(step: int, check: str, faulty: object, sound: str, fault: str, advice: str) -> Finding:
    return Finding(step, check, "warn", fault, advice) if faulty else Finding(step, check, "pass", sound)


def as_records(findings: Iterable[tuple[str | None, Finding]]) -> list[dict[str, object]]:
    """Each finding with its model, as findings.json holds them."""
    return [{"step": finding.step, "model": model} | asdict(finding) for model, finding in findings]
