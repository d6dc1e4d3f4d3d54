"""One file of a batch, as any worker does it."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rtinv.errors import RtinvError


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path


class Outcome(NamedTuple):
    failure: str | None = None
    warnings: tuple[str, ...] = ()


Work = Callable[[Job], None]


@dataclass(frozen=True)
class Task:
    """What is to be done with each file. It is sent to workers, so it holds settings and absolute paths alone."""

    # A cluster's worker outlives a batch, and must not keep a model whose file has changed since.
    batch: uuid.UUID = field(default_factory=uuid.uuid4, kw_only=True)

    def prepare(self) -> Work:
        """Load what every job needs, once in each worker. An error here ends the batch.

        The work must write atomically and may overwrite, since a job is done again if its worker dies.
        """
        raise NotImplementedError


def attempt(task: Task, job: Job) -> Outcome:
    work = _prepared(task)
    with _collecting_warnings() as warnings:
        try:
            work(job)
            failure = None
        except RtinvError as error:
            failure = str(error) if job.source.name in str(error) else f"{job.source}: {error}"
        except OSError as error:
            failure = f"cannot make {job.output} of {job.source}: {error.strerror or error}"
        except Exception as error:  # no one file may cost the rest
            failure = f"{job.source}: {error!r}"
    return Outcome(failure, tuple(warnings))


def deadly(job: Job) -> Outcome:
    return Outcome(f"{job.source} killed each worker that took it; it may need more memory, as with fewer --jobs")


@lru_cache(maxsize=1)
def _prepared(task: Task) -> Work:
    return task.prepare()


@contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    """This thread's, since a worker's own log is not where the user looks."""
    warnings: list[str] = []
    thread, logger = threading.get_ident(), logging.getLogger("rtinv")

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                warnings.append(record.getMessage())

    logger.addHandler(collector := Collector(logging.WARNING))
    try:
        yield warnings
    finally:
        logger.removeHandler(collector)
