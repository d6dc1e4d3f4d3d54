"""Runs a batch, wherever it is to run, and leaves nothing half-written behind."""

import os
from collections.abc import Generator, Sequence
from contextlib import nullcontext, suppress

from rtinv.batch.job import Job, Outcome, Task, attempt
from rtinv.batch.processes import Watch, in_processes
from rtinv.extras import needing_extra


def usable_cores() -> int:
    """A container or a job queue may allow fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_jobs(
    task: Task, jobs: Sequence[Job], *, workers: int = 1, scheduler: str | None = None, watch: Watch = nullcontext
) -> Generator[Outcome, None, None]:
    """Each job's outcome, as it ends. On this machine, the work of one worker is done within `watch`."""
    try:
        if scheduler:
            with needing_extra("cluster", "--scheduler"):
                from rtinv.batch.cluster import on_cluster
            yield from on_cluster(task, jobs, scheduler)
        elif len(jobs) == 1:  # there is no rest to protect from a crash
            with watch():
                yield attempt(task, jobs[0])._replace(warnings=())  # they are in this process's log already
        else:
            yield from in_processes(task, jobs, workers, watch)
    finally:
        _remove_partial_files(jobs)


def _remove_partial_files(jobs: Sequence[Job]) -> None:
    """Those that `written_atomically` had begun in a worker that was killed, in this run or an earlier one."""
    for folder in {job.output.parent for job in jobs}:
        for partial in folder.glob(".partial-*-*"):
            ending = partial.name.split("-", 2)[-1]
            if any(job.output.parent == folder and job.output.name.endswith(ending) for job in jobs):
                with suppress(OSError):
                    partial.unlink()
