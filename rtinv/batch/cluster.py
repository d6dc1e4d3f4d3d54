"""Runs jobs on a Dask cluster, which gives a dead worker's jobs to the others."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial

from distributed import Client, KilledWorker, as_completed
from distributed.comm import get_address_host_port

from rtinv.batch.job import Job, Outcome, Task, attempt, deadly
from rtinv.errors import RtinvError

log = logging.getLogger(__name__)

_PATIENCE_S = 10


def on_cluster(task: Task, jobs: Sequence[Job], scheduler: str) -> Iterator[Outcome]:
    with _connect(scheduler) as client:
        if not client.nthreads():
            log.warning("the scheduler at %s has no workers yet; waiting for one", scheduler)
        job_of = dict(zip(client.map(partial(attempt, task), jobs, key="rtinv", pure=False), jobs, strict=True))
        for future in as_completed(job_of, loop=client.loop):
            try:
                yield future.result()
            except KilledWorker:
                yield deadly(job_of[future])
            except CancelledError as error:
                raise RtinvError(f"the scheduler at {scheduler} dropped the batch; run it again to go on") from error
            except (ImportError, RuntimeError) as error:
                cause = str(error).splitlines()[0]
                raise RtinvError(
                    f"the cluster needs this rtinv, with its extras, on every machine ({cause})"
                ) from error


def _connect(scheduler: str) -> Client:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a traceback for what it raises
    try:
        get_address_host_port(scheduler)  # a client with a malformed address hangs as it closes
        return Client(scheduler, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RtinvError(
            f"no Dask scheduler answers at {scheduler}; an address is like tcp://127.0.0.1:8786"
        ) from error
