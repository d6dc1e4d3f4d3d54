"""One client's PCM as a private stream."""

import asyncio
from collections.abc import AsyncIterator

import msgspec
import numpy as np

from rtinv.audio.channels import Mixer
from rtinv.audio.pipe import PCM_FORMATS
from rtinv.clock import SampleClock, now
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.live import Annotator
from rtinv.units import RATE
from rtinv.web.studio import Studio
from rtinv.wire import new_stream_id

FASTEST = 10  # times real time; a faster sender is made to wait, so that it cannot crowd out live speakers
_TURN_S = 0.05  # of sound, before other clients get theirs
_LONGEST_LOOKAHEAD_MS = 200  # the work for each frame grows with it


class Greeting(msgspec.Struct):
    rate: int = RATE
    format: str = "s16le"
    lookahead_ms: float | None = None
    target: str | None = None


class Voice:
    def __init__(self, studio: Studio, greeting: Greeting) -> None:
        if greeting.format not in PCM_FORMATS:
            raise RtinvError(f"the format must be one of {', '.join(PCM_FORMATS)}")
        if (greeting.lookahead_ms or 0) > _LONGEST_LOOKAHEAD_MS:
            raise RtinvError(f"a server's lookahead is at most {_LONGEST_LOOKAHEAD_MS} ms")
        lookahead_ms = studio.lookahead_ms if greeting.lookahead_ms is None else greeting.lookahead_ms
        self._stream = studio.model.stream(rate=greeting.rate, lookahead_ms=lookahead_ms, chunk_ms=studio.chunk_ms)
        self.rate, self.stream_id = self._stream.rate, new_stream_id()
        self.position = 0  # of the next sample
        self._annotate = Annotator(studio.model, studio.basis)
        self._sample, self._pending = np.dtype(PCM_FORMATS[greeting.format]), b""
        self._mixer, self._clock = Mixer(self.rate), SampleClock(self.rate)
        self._busy_until = 0.0

    async def blocks(self, data: bytes) -> AsyncIterator[np.ndarray]:
        """A message's samples as float32, a turn at a time. Each is then to be pushed."""
        data = self._pending + data
        samples = np.frombuffer(data, self._sample, len(data) // self._sample.itemsize)
        self._pending = data[samples.nbytes :]
        self._clock.observe(self.position + len(samples), now())
        turn = round(_TURN_S * self.rate)
        for start in range(0, len(samples), turn):
            block = samples[start : start + turn]
            if (early_s := self._busy_until - now()) > _TURN_S / FASTEST / 2:
                await asyncio.sleep(early_s)
            self._busy_until = max(self._busy_until, now()) + len(block) / self.rate / FASTEST
            yield self._mixer.mono(block)
            if start + turn < len(samples):
                await asyncio.sleep(0)

    def push(self, samples: np.ndarray) -> Frames:
        self.position += len(samples)
        return self._finished(self._stream.push(samples))

    def flush(self) -> Frames:
        return self._finished(self._stream.flush())

    def _finished(self, frames: Frames) -> Frames:
        if len(frames) and self.position:
            frames.captured = self._clock.time_of(0) + frames.time
            self._annotate(frames)
        return frames
