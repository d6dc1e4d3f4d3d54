"""source → stream → sinks, in real time."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Protocol

import numpy as np

from rtinv.audio.source import Block, Source
from rtinv.clock import now
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.stream import Stream
from rtinv.units import FRAME_RATE, HOP_MS

_STALE_S = 1.0  # older sound is dropped, so that a stalled process returns to the present
_BRIDGED_S = 0.25  # a shorter gap is filled with silence; a longer one restarts the stream


class Sink(Protocol):
    def send(self, frames: Frames) -> None:
        """Take one or more frames. This runs on the engine's thread, and must not block."""

    def close(self) -> None: ...


@dataclass
class Meters:
    """How a run is going. The engine writes these, and any thread may read them."""

    frames: int = 0
    lost_samples: int = 0
    busy_s: float = 0.0
    sound_s: float = 0.0
    # For each of the last sends: the newest frame's level in dB, and seconds from the oldest's sound to its sending.
    recent: deque[tuple[float, float]] = field(default_factory=partial(deque, maxlen=FRAME_RATE // 2))


class LiveRun:
    """Making one compiles and warms up the engine, so do that before telling anyone to listen."""

    def __init__(
        self, model: Model, source: Source, *, lookahead_ms: float | None = None, chunk_ms: float = HOP_MS
    ) -> None:
        self.source, self.meters = source, Meters()
        self._open_stream: Callable[..., Stream] = partial(
            model.stream, rate=source.rate, lookahead_ms=lookahead_ms, chunk_ms=chunk_ms
        )
        self._open_stream().push(np.zeros((source.rate // 10, 2), np.float32))
        self.stream = self._open_stream()
        self._position = 0  # of the next sample that the stream expects
        self._origin = 0.0  # the Unix time of sample 0, as the newest block has it

    def run(self, sinks: Sequence[Sink], stop: Event) -> None:
        """Run until the sound ends or `stop` is set, and then send the frames still held back."""
        stop.wait(self.source.lead_in_s)
        try:
            with closing(self.source.blocks(stop)) as blocks:
                for block in blocks:
                    started = now()
                    if started - block.captured - len(block.samples) / self.source.rate < _STALE_S:
                        self._take(block, sinks)
                    self.meters.busy_s += now() - started
        finally:
            if self._position:
                self._send(self.stream.flush(), sinks)

    def _take(self, block: Block, sinks: Sequence[Sink]) -> None:
        rate = self.source.rate
        self._origin = block.captured - block.position / rate
        if gap := block.position - self._position:
            self.meters.lost_samples += gap
            if gap > _BRIDGED_S * rate:
                first_seq = block.position * FRAME_RATE // rate
                self.stream = self._open_stream(first_seq=first_seq)
                gap = block.position - first_seq * rate // FRAME_RATE
            self._send(self.stream.push(np.zeros(gap, np.float32)), sinks)
        self._position = block.position + len(block.samples)
        self.meters.sound_s += len(block.samples) / rate
        self._send(self.stream.push(block.samples), sinks)

    def _send(self, frames: Frames, sinks: Sequence[Sink]) -> None:
        if not len(frames):
            return
        frames.captured = captured = self._origin + frames.time
        for sink in sinks:
            sink.send(frames)
        self.meters.frames += len(frames)
        self.meters.recent.append((frames.level[-1], now() - captured[0]))
