"""Runs jobs in processes of this machine.

The standard pools lose every job when one process dies, and cannot say which job it had.
"""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from typing import cast

from rtinv.batch.job import Job, Outcome, Task, attempt, deadly

Watch = Callable[[], AbstractContextManager[None]]


def in_processes(task: Task, jobs: Sequence[Job], count: int, watch: Watch) -> Iterator[Outcome]:
    """Only the workers load the engine, all at once. The first runs within `watch`, and so speaks for them all."""
    waiting = deque(jobs)
    workers = [_Worker(task, nullcontext if number else watch) for number in range(min(count, len(jobs)))]
    try:
        for worker in workers:
            worker.take(waiting.popleft())
        while busy := {worker.pipe: worker for worker in workers if worker.job}:
            for pipe in wait(list(busy)):
                worker = busy[cast(Connection, pipe)]
                if outcome := worker.outcome():
                    if waiting:
                        worker.take(waiting.popleft())
                    yield outcome
    finally:
        for worker in workers:
            worker.end()


class _Worker:
    """A process that does one job at a time, and is replaced if it dies."""

    def __init__(self, task: Task, watch: Watch) -> None:
        self._task, self._watch = task, watch
        self.job: Job | None = None
        self._start()

    def _start(self) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=_serve, args=(self._task, theirs, self._watch), daemon=True)
        self._process.start()
        theirs.close()

    def take(self, job: Job, *, again: bool = False) -> None:
        self.job, self._again = job, again
        with suppress(OSError):  # the process has died, as `outcome` will find
            self.pipe.send(job)

    def outcome(self) -> Outcome | None:
        """None if the job is being tried a second time."""
        job, self.job = cast(Job, self.job), None
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.end()
            self._start()
            if self._again:
                return deadly(job)
            self.take(job, again=True)
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve(task: Task, pipe: Connection, watch: Watch) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with watch(), suppress(EOFError, ConnectionError):  # the parent was killed
        while True:
            job = pipe.recv()
            try:
                pipe.send(attempt(task, job))
            except Exception as error:
                pipe.send(error)
