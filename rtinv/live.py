"""source → stream → sinks, in real time."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from rtinv.audio.channels import Mixer, as_float
from rtinv.audio.source import Block, Source
from rtinv.clock import now
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.practice.coach import Coach, Target
from rtinv.stream import Stream
from rtinv.units import FRAME_RATE, HOP_MS

if TYPE_CHECKING:
    from rtinv.basis import Basis

_STALE_S = 1.0  # a run that is this far behind skips to the present
_BRIDGED_S = 0.25  # a shorter gap is filled with silence; a longer one restarts the stream
_FULL_SCALE, _FEWEST_CLIPPED = 0.99, 3  # a normalised file touches full scale too, but only once


class Sink(Protocol):
    def send(self, frames: Frames) -> None:
        """Take one or more frames. This runs on the engine's thread, and must not block."""

    def close(self) -> None: ...


@runtime_checkable
class SoundSink(Protocol):
    def hear(self, samples: np.ndarray, position: int) -> None:
        """A sink with this method also gets the mono sound, ahead of its frames. It must not block either."""


class Annotator:
    """Adds `weights` and `practice` to the frames of one stream, where there is a basis or a target."""

    def __init__(self, model: Model, basis: "Basis | None" = None, target: Target | None = None) -> None:
        self._track = None if basis is None else basis.tracker(model)
        self._coach = None if target is None else Coach(model, target)

    def __call__(self, frames: Frames) -> None:
        if self._track:
            frames.weights = self._track(frames)
        if self._coach:
            frames.practice = self._coach.judge(frames)


@dataclass
class Meters:
    """How a run is going. The engine writes these, and any thread may read them."""

    lost_samples: int = 0
    busy_s: float = 0.0
    sound_s: float = 0.0
    heard_at: float = -math.inf  # the Unix times of the last block, and of the last that clipped
    clipped_at: float = -math.inf
    # For each of the last sends: the newest frame's level in dB, and seconds from the oldest's sound to its sending.
    recent: deque[tuple[float, float]] = field(default_factory=partial(deque, maxlen=FRAME_RATE // 2))


class LiveRun:
    """Making one compiles and warms up the engine, so do that before telling anyone to listen."""

    def __init__(
        self,
        model: Model,
        source: Source,
        *,
        lookahead_ms: float | None = None,
        chunk_ms: float = HOP_MS,
        basis: "Basis | None" = None,
        target: Target | None = None,
    ) -> None:
        self.source, self.meters = source, Meters()
        self._open_stream: Callable[..., Stream] = partial(
            model.stream, rate=source.rate, lookahead_ms=lookahead_ms, chunk_ms=chunk_ms
        )
        Annotator(model, basis, target)(model.invert(np.zeros((source.rate // 10, 2), np.float32), rate=source.rate))
        self.muted: Callable[[], bool] = lambda: False  # while true, silence takes the place of the sound
        self._annotate, self._mixer = Annotator(model, basis, target), Mixer(source.rate)
        self.stream = self._open_stream()
        self._position = 0  # of the next sample that the stream expects
        self._origin = 0.0  # the Unix time of sample 0, as the newest block has it

    def run(self, sinks: Sequence[Sink], stop: Event, bound_at: float | None = None) -> None:
        """Run until the sound ends or `stop` is set, and then send the frames still held back.

        The source's lead-in counts from the time `bound_at`, or from now.
        """
        stop.wait(self.source.lead_in_s - (0 if bound_at is None else now() - bound_at))
        listeners = [sink for sink in sinks if isinstance(sink, SoundSink)]
        skipped_until = -math.inf
        try:
            with closing(self.source.blocks(stop)) as blocks:
                for block in blocks:
                    started = now()
                    ended = block.captured + len(block.samples) / self.source.rate
                    if started - ended > _STALE_S:
                        skipped_until = started
                    if ended > skipped_until:
                        self._take(block, sinks, listeners)
                    self.meters.busy_s += now() - started
        finally:
            if self._position:
                self._send(self.stream.flush(), sinks)

    def _take(self, block: Block, sinks: Sequence[Sink], listeners: Sequence[SoundSink]) -> None:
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
        samples = np.zeros(len(block.samples), np.float32) if self.muted() else self._mixer.mono(block.samples)
        for listener in listeners:
            listener.hear(samples, block.position)
        self._send(self.stream.push(samples), sinks)
        self._meter(block)

    def _meter(self, block: Block) -> None:
        self.meters.sound_s += len(block.samples) / self.source.rate
        self.meters.heard_at = now()
        unmixed = as_float(block.samples)  # a silent second channel would hide the first's clipping
        if np.count_nonzero(np.abs(unmixed) > _FULL_SCALE) >= _FEWEST_CLIPPED:
            self.meters.clipped_at = now()

    def _send(self, frames: Frames, sinks: Sequence[Sink]) -> None:
        if not len(frames):
            return
        frames.captured = captured = self._origin + frames.time
        self._annotate(frames)
        for sink in sinks:
            sink.send(frames)
        self.meters.recent.append((frames.level[-1], now() - captured[0]))
