"""What `invert` and `synth render` share: the options and the reports of a batch."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from rtinv.batch.job import Job, Task
from rtinv.batch.run import run_jobs, usable_cores
from rtinv.cli import common
from rtinv.clock import now

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_LOG_S = 10


def add_batch_options(parser: ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--jobs", type=common.positive, metavar="N", help="files at once (default: one a core)")
    place.add_argument("--scheduler", metavar="ADDR", help="run on this Dask cluster, which must see the same paths")
    parser.add_argument("--overwrite", action="store_true", help="redo results that exist (default: keep them)")


def run_batch(task: Task, planned: Sequence[Job], arguments: Namespace, *, progress: bool = True) -> int:
    """The exit status is 1 if any file failed."""
    jobs, failures = [job for job in planned if arguments.overwrite or not job.output.exists()], []
    if kept := len(planned) - len(jobs):
        common.say(f"Kept {kept} earlier results as they were; --overwrite redoes them")
    workers, watch = arguments.jobs or usable_cores(), common.announcing_compilation
    with (
        common.terminating_as_interrupt(),
        closing(run_jobs(task, jobs, workers=workers, scheduler=arguments.scheduler, watch=watch)) as outcomes,
    ):
        for failure, warnings in with_progress(outcomes, "Files", len(jobs)) if progress else outcomes:
            for warning in warnings:
                log.warning(warning)
            failures += [failure] if failure else []
    if written := len(jobs) - len(failures):
        common.say(f"Wrote {written} of {len(jobs)} to {arguments.output}")
    for failure in sorted(failures):
        common.say(f"rtinv: {failure}")
    return 1 if failures else 0


def with_progress(items: Iterable[Item], label: str, count: int | None) -> Iterator[Item]:
    """A bar on a terminal; in a log, a line now and then."""
    if not sys.stderr.isatty():
        due = now() + _LOG_S
        for done, item in enumerate(items, 1):
            yield item
            if now() > due:
                common.say(f"{label}: {done}" + (f" of {count}" if count else ""))
                due = now() + _LOG_S
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield from bar.track(items, count, description=label)
