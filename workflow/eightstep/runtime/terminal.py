"""Showing the cause of a failure once, with none of Snakemake's tracebacks and lists of files round it."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from eightstep.errors import UserError
from eightstep.runtime.progress import say

TOLD = "eightstep has shown the cause"
"""The text of the exception by which a job then fails."""
_AFTERMATH = (
    "Exiting because a job execution failed",
    "At least one job did not complete",
    "Shutting down, this might",
    "Removing output files of failed job",
    "Trying to restart job",
)


@contextmanager
def plain_errors(afterwards: Callable[[], None] = lambda: None) -> Iterator[None]:
    """End the run with the message alone."""
    try:
        yield
    except (UserError, OSError) as error:
        say(f"eightstep: {error}")
        with plain_errors():
            afterwards()
        sys.stdout.flush()
        os._exit(1)  # Snakemake would catch SystemExit, and bury the message under a traceback.


class Failures(logging.Filter):
    """As a filter on Snakemake's logger, it drops what would only repeat or bury a cause that was told."""

    def __init__(self, logs: str, is_told_elsewhere: Callable[[], bool], indent: bool) -> None:
        super().__init__()
        self._logs, self._is_told_elsewhere = logs, is_told_elsewhere
        self._indent = indent
        """In a cluster job's log, this shows where the message ends."""
        self.told: set[str] = set()

    def tell(self, cause: str) -> None:
        if cause not in self.told:
            self.told.add(cause)
            say("eightstep: " + (cause.replace("\n", "\n  ") if self._indent else cause))

    def filter(self, record: logging.LogRecord) -> bool:
        text = str(record.msg)
        if text.startswith(("Error in rule", "Error in group")):
            jobs = getattr(record, "job_error_info", [vars(record)])
            is_ours = any(str(log).startswith(self._logs) for job in jobs for log in job.get("log", []))
            return not (is_ours and (self.told or self._is_told_elsewhere()))
        if text.startswith("Exception in run_job for rule"):  # The Slurm plugin's traceback.
            return False
        return TOLD not in text and not (self.told and any(phrase in text for phrase in _AFTERMATH))
