"""Telling the user what long work is doing. Quick work says nothing."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_REPORTS = 10
_stages: list[Callable[[], str]] = []


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def stage(describe: Callable[[], str]) -> Iterator[None]:
    _stages.append(describe)
    try:
        yield
    finally:
        _stages.remove(describe)


def each[T](items: list[T], noun: str) -> Iterator[T]:
    number = 0
    with stage(lambda: f"{noun} {number:,} of {len(items):,}"):
        for item in items:
            number += 1
            yield item


def start_reporting(label: str) -> None:
    def report() -> None:
        started = time.monotonic()
        while True:
            time.sleep(SECONDS_BETWEEN_REPORTS)
            say(
                ", ".join([f"{label}: {time.monotonic() - started:.0f} s", *(describe() for describe in list(_stages))])
            )

    threading.Thread(target=report, daemon=True).start()
