"""Running on Slurm: jobs that a killed run left, and what Snakemake's plugin gets wrong."""

import os
import re
import subprocess
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from snakemake.resources import Resource
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from eightstep.runtime.progress import say

_JOB_NAME = re.compile(r"eightstep_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
"""Snakemake joins profiles/slurm's `slurm-jobname-prefix` to a run's own identifier."""
_OWN_JOB = os.environ.get("SLURM_JOB_ID")
"""Read on import, before the plugin deletes it."""
_NAMES = ("slurm_account", "slurm_partition", "slurm_cluster", "cluster", "clusters", "qos", "constraint")
_IN_LOG = re.compile(r"^eightstep: (.*(?:\n  .*)*)", re.MULTILINE)
_SLURM_IN_LOG = re.compile(r"^(?:\[\S+\] |slurmstepd\S*: |srun: )error: .*", re.MULTILINE)


def _leftovers() -> list[str]:
    queue = subprocess.run(
        ["squeue", "--me", "--noheader", "--format=%A|%j|%Z"], capture_output=True, text=True, check=True
    )
    jobs = (line.split("|", 2) for line in queue.stdout.splitlines())
    return [
        job
        for job, name, folder in jobs
        if _JOB_NAME.fullmatch(name) and Path(folder).resolve() == Path.cwd() and job != _OWN_JOB
    ]


def cancel_leftovers() -> None:
    """They would write over this run's results. Call it only under the lock, when no other run is live."""
    if jobs := _leftovers():
        say(f"Cancelling Slurm jobs that an earlier run left in this folder: {', '.join(jobs)}")
        subprocess.run(["scancel", *jobs], check=False)
        while _leftovers():
            time.sleep(1)


def keep_names_as_text(rule: Any) -> None:
    """Snakemake sums each numeric resource over a group, even an account."""
    for name in (name for name in _NAMES if name in list(rule.resources)):
        if (given := str(rule.resources[name].raw)).isdigit():
            rule.resources[name] = Resource(name, given)


def members(job: Any) -> list[Any]:
    return list(job.jobs) if job.is_group() else [job]


def _cause(info: Any, message: str) -> str:
    """Why a job was refused or failed, from the plugin's message and the job's log."""
    if not info.external_jobid:
        reason = re.sub(r"(?s)^.*?(The error message was|with exception:) |\.?\n +sbatch call:.*", "", message)
        return f"Slurm refused a job: {reason.strip("'")}"
    path = Path(info.aux["slurm_logfile"])
    log = path.read_text(errors="replace") if path.is_file() else ""
    first = min(members(info.job), key=lambda job: -job.priority)
    job = f"Slurm job {info.external_jobid} ({' '.join([first.name, *first.wildcards])})"
    asked, more = info.job.resources, f"Ask for more with --set-resources {first.name}:"
    if re.search(r"OUT_OF_MEMORY|oom[-_]kill|[Ee]xceeded (job |step )?memory limit", message + log):
        return f"{job} ran out of memory, with {asked.get('mem_mb')} MB. {more}mem_mb=MB. Its log is {path}"
    if re.search(r"TIMEOUT|DUE TO TIME LIMIT", message + log):
        return f"{job} ran out of time, with {asked.get('runtime')} min. {more}runtime=MINUTES. Its log is {path}"
    if own := _IN_LOG.search(log):
        return own[1].replace("\n  ", "\n")
    state = re.search(r"status is: '([^']*)'", message)
    lines = _SLURM_IN_LOG.findall(log)[:3] or log.splitlines()[-5:]
    return "\n".join([f"{job} {f'ended as {state[1]}' if state else message}. Its log is {path}", *lines])


def _output(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    except OSError, subprocess.SubprocessError:
        return None


class Supervisor:
    """Stands between Snakemake and its Slurm executor, so that every job ends, and a failed one says why."""

    def __init__(self, executor: Any, tell: Callable[[str], None], is_done: Callable[[Any], bool]) -> None:
        self._executor, self._tell, self._is_done = executor, tell, is_done
        self._ended: set[str] = set()
        self._absent: set[str] = set()
        self._submit, executor.run_job = executor.run_job, self.run_job
        self._check, executor.check_active_jobs = executor.check_active_jobs, self.check_active_jobs
        self._succeed, executor.report_job_success = executor.report_job_success, self.report_job_success
        self._fail, executor.report_job_error = executor.report_job_error, self.report_job_error

    def run_job(self, job: Any) -> None:
        try:
            self._submit(job)
        except AttributeError as error:  # The plugin's handler of errors reads job.rule, which a group lacks.
            self.report_job_error(SubmittedJobInfo(job), str(error.__context__ or error))

    def report_job_success(self, info: Any) -> None:
        self._ended.add(info.external_jobid)
        self._succeed(info)

    def report_job_error(self, info: Any, msg: str | None = None, **details: Any) -> None:
        self._ended.add(info.external_jobid)
        try:
            self._tell(_cause(info, msg or ""))
        finally:
            self._fail(info, msg, **details)

    async def check_active_jobs(self, jobs: list[Any]) -> AsyncIterator[Any]:
        """The plugin waits for ever for a job that Slurm has forgotten, and itself forgets all if a query fails."""
        executor, pause = self._executor, self._executor.next_seconds_between_status_checks
        async for _ in self._check(jobs):
            pass
        waiting = [info for info in jobs if info.external_jobid not in self._ended]
        absent = self._not_queued({info.external_jobid for info in waiting})
        gone, self._absent = absent & self._absent, absent  # Twice, so that a shared disk has time to catch up.
        # The plugin adds 10 s to each pause, which is longer than most of these jobs take.
        pause = min(executor.next_seconds_between_status_checks, max(1, 1.3 * pause))
        executor.next_seconds_between_status_checks = None if absent else pause
        for info in waiting:
            if info.external_jobid not in gone:
                yield info
            elif self._is_done(info.job):
                self.report_job_success(info)
            else:
                state = _output("sacct", "-X", "--noheader", "--parsable2", "--format=State", "-j", info.external_jobid)
                left = f"status is: '{state.strip()}'" if state else "left the queue without its results"
                self.report_job_error(info, left)

    def _not_queued(self, jobs: set[str]) -> set[str]:
        clusters = [f"--clusters={','.join(names)}"] if (names := self._executor._submitted_job_clusters) else []
        options = "--all", "--array", "--states=all", "--noheader", "--format=%i", "--name", self._executor.run_uuid
        queue = _output("squeue", *options, *clusters) if jobs else None
        return set() if queue is None else jobs - set(queue.split())
