"""A check's verdict."""

from dataclasses import dataclass
from typing import Literal

type Status = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Finding:
    step: int
    check: str
    status: Status
    message: str
    advice: str = ""


def verdict(step: int, check: str, faulty: bool, sound: str, fault: str, advice: str) -> Finding:
    return Finding(step, check, "warn", fault, advice) if faulty else Finding(step, check, "pass", sound)
