"""Jobs that a killed run left on a Slurm cluster."""

import os
import subprocess
import time
from pathlib import Path

from eightstep.runtime.progress import say

JOB_PREFIX = "eightstep_"
"""Snakemake joins profiles/slurm's `slurm-jobname-prefix` to a run's own identifier."""


def _leftovers() -> list[str]:
    queue = subprocess.run(
        ["squeue", "--me", "--noheader", "--format=%i|%j|%Z"], capture_output=True, text=True, check=True
    )
    jobs = (line.split("|", 2) for line in queue.stdout.splitlines())
    return [
        job
        for job, name, folder in jobs
        if name.startswith(JOB_PREFIX)
        and Path(folder).resolve() == Path.cwd()
        and job != os.environ.get("SLURM_JOB_ID")
    ]


def cancel_leftovers() -> None:
    """They would write over this run's results. Call it only under the lock, when no other run is live."""
    if jobs := _leftovers():
        say(f"Cancelling Slurm jobs that an earlier run left in this folder: {', '.join(jobs)}")
        subprocess.run(["scancel", *jobs], check=False)
        while _leftovers():
            time.sleep(1)
