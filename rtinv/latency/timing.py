"""Times each frame of a real live run, from its sound to a subscriber in another process."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from threading import Event, Timer
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtinv.audio.source import Block, Source
from rtinv.clock import now
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.outputs.zeromq import Publisher
from rtinv.subscriber import subscribe
from rtinv.units import HOP_MS

if TYPE_CHECKING:  # the subscriber's process has no use for Numba
    from rtinv.model import Model

SETTLING_S = 1.0  # of sound that is not timed, while the device's buffers and clock settle
LONGEST_S = 3600
_PATIENCE_S = 10

# Each stage ends at its moment, and starts at the one before.
START = "the sound at the frame's centre"
ENDS = {
    "window": "the last sound in its features",
    "lookahead": "the last sound that the network awaits",
    "resampling": "the last sound that the resampler awaits",
    "device": "that sound's block in the engine",
    "compute": "the frame, computed",
    "transport": "the frame, decoded by a subscriber",
}


class Timing(NamedTuple):
    seq: np.ndarray  # (n,)
    captured: np.ndarray  # (n,)
    stages_ms: dict[str, np.ndarray]  # each (n,), as in ENDS
    lookahead_ms: float
    chunk_ms: float


def time_frames(
    model: "Model",
    source: Source,
    stop: Event,
    *,
    seconds: float,
    lookahead_ms: float | None = None,
    chunk_ms: float = HOP_MS,
    tap: Callable[[Block], None] = lambda _: None,
) -> Timing:
    """Run until so many seconds are timed, the sound ends, or `stop` is set. `tap` gets each block."""
    from rtinv.live import LiveRun

    if not 0 < seconds <= LONGEST_S:
        raise RtinvError(f"the time to measure for must be above 0 and at most {LONGEST_S} s, not {seconds:g}")
    watch = _Stopwatch(source, SETTLING_S + seconds, tap)
    live = LiveRun(model, watch, lookahead_ms=lookahead_ms, chunk_ms=chunk_ms)
    with closing(Publisher("tcp://127.0.0.1:*")) as publisher, _receiving(publisher.address) as received_at:
        deadline = Timer(SETTLING_S + seconds + _PATIENCE_S, stop.set)
        deadline.start()
        try:
            live.run([watch, publisher], stop)
        finally:
            deadline.cancel()

    rows = [(*row, received_at[row[0]]) for row in watch.rows if row[0] in received_at]
    if not rows:
        raise RtinvError(f"nothing was timed: {source.name} must give more than {SETTLING_S:g} s of sound")
    seq, captured, place, arrived, computed, received = np.transpose(rows)
    stream, window_ms = live.stream, model.stream(lookahead_ms=0).delay_ms
    waits_ms = {
        "window": np.full(len(seq), window_ms),
        "lookahead": stream.lookahead_ms + stream.chunk_ms - HOP_MS - place * HOP_MS % stream.chunk_ms,
        "resampling": np.full(len(seq), model.stream(rate=source.rate, lookahead_ms=0).delay_ms - window_ms),
    }
    stages_ms = waits_ms | {
        "device": 1000 * (arrived - captured) - sum(waits_ms.values()),
        "compute": 1000 * (computed - arrived),
        "transport": 1000 * (received - computed),
    }
    return Timing(seq.astype(int), captured, stages_ms, stream.lookahead_ms, stream.chunk_ms)


class _Stopwatch:
    """Stands on both sides of the engine, as its source and as its first sink."""

    lead_in_s = 0.0

    def __init__(self, source: Source, seconds: float, tap: Callable[[Block], None]) -> None:
        self.name, self.rate, self.device_part = source.name, source.rate, source.device_part
        self._source, self._seconds, self._tap = source, seconds, tap
        self._arrived: float | None = None  # of the block that the engine is working on, if it is to be timed
        self.rows: list[tuple[int, float, int, float, float]] = []

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        for block in self._source.blocks(stop):
            if block.position > self._seconds * self.rate:
                return
            self._arrived = now() if block.position > SETTLING_S * self.rate else None
            yield block
            self._arrived = None  # a flush sends its frames early
            self._tap(block)

    def send(self, frames: Frames) -> None:
        computed = now()
        if self._arrived is not None and frames.captured is not None:
            for place, (seq, captured) in enumerate(zip(frames.seq.tolist(), frames.captured.tolist(), strict=True)):
                self.rows.append((seq, captured, place, self._arrived, computed))

    def close(self) -> None:
        """The source stays its owner's."""


@contextmanager
def _receiving(address: str) -> Iterator[dict[int, float]]:
    """Runs a subscriber. After the block, the result holds the time at which it had each frame, by number."""
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    subscriber = spawn.Process(target=_receive, args=(address, theirs), daemon=True)
    subscriber.start()
    theirs.close()
    received_at: dict[int, float] = {}
    try:
        ours.recv()
        yield received_at
        ours.send("end")
        counts, epoch = ours.recv(), now() - time.perf_counter()
        received_at |= {seq: epoch + count for seq, count in counts.items()}
    except (EOFError, ConnectionError) as error:
        raise RtinvError("the subscriber's process was stopped; measure again") from error
    finally:
        subscriber.kill()
        subscriber.join()


def _receive(address: str, pipe: Connection) -> None:
    """All processes share `perf_counter`, whereas each anchors its own Unix time."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    counts: dict[int, float] = {}
    with subscribe(address, timeout_s=0.2) as subscription:
        pipe.send("ready")
        while not pipe.poll():
            counts |= {message.seq: time.perf_counter() for message, _ in iter(subscription.receive, None)}
    pipe.send(counts)
