"""One client's PCM as a private stream."""

import math
from collections.abc import Callable
from typing import Annotated

import msgspec
import numpy as np

from rtinv.audio.channels import Mixer
from rtinv.audio.pipe import PCM_FORMATS
from rtinv.audio.resample import checked_rate
from rtinv.clock import SampleClock, now
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.live import Annotator
from rtinv.units import RATE
from rtinv.web.classroom import LONGEST_LOOKAHEAD_MS, PERIOD_S, Classroom
from rtinv.web.feed import Sound
from rtinv.web.studio import Studio
from rtinv.wire import new_stream_id

_TURN_S = 10 * PERIOD_S  # of sound in one pass; a faster sender waits, so that it cannot crowd out live speakers
# A resampler's filter grows with the numerator of rate / 16 kHz, up to megabytes that take everyone's time to design.
_LARGEST_NUMERATOR = 441

Rate = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class Greeting(msgspec.Struct):
    rate: Rate = RATE
    format: str = "s16le"
    lookahead_ms: float | None = None
    target: str | None = None


class Voice:
    """It has a place in the classroom until `close`. `show` gets each pass's frames and sound, and the stream's id."""

    def __init__(
        self, studio: Studio, classroom: Classroom, greeting: Greeting, show: Callable[[Frames, Sound, str], None]
    ) -> None:
        self.rate, self._sample = _usual_rate(greeting.rate), _sample_type(greeting.format)
        if (greeting.lookahead_ms or 0) > LONGEST_LOOKAHEAD_MS:
            raise RtinvError(f"a server's lookahead is at most {LONGEST_LOOKAHEAD_MS} ms")
        self._classroom, self._show, self._stream_id = classroom, show, new_stream_id()
        self._annotate = Annotator(studio.model, studio.basis)
        self._mixer, self._clock = Mixer(self.rate), SampleClock(self.rate)
        self._turn_bytes = round(_TURN_S * self.rate) * self._sample.itemsize
        self._received_bytes, self._waiting = 0, b""
        self._sound: Sound = []
        self._position = 0  # of the first sample that is waiting
        self.ending = False
        lookahead_ms = classroom.lookahead_ms if greeting.lookahead_ms is None else greeting.lookahead_ms
        self.member = classroom.pool.join(self.rate, lookahead_ms)

    def turns(self, data: bytes) -> list[bytes]:
        """A message that has just come, in pieces. Each is then to be heard."""
        self._received_bytes += len(data)
        self._clock.observe(self._received_bytes // self._sample.itemsize, now())
        return [data[start : start + self._turn_bytes] for start in range(0, len(data), self._turn_bytes)]

    async def hear(self, piece: bytes) -> None:
        if len(self._waiting) + len(piece) >= self._turn_bytes + self._sample.itemsize:
            await self.caught_up()
        self._waiting += piece
        self._classroom.call_on(self)

    async def caught_up(self) -> None:
        await self._classroom.served(self)

    async def end(self) -> None:
        """Show the frames that are still held back."""
        self.ending = True
        self._classroom.call_on(self)
        await self.caught_up()

    def close(self) -> None:
        self._classroom.dismiss(self)

    def take_sound(self) -> np.ndarray:
        pcm = np.frombuffer(self._waiting, self._sample, len(self._waiting) // self._sample.itemsize)
        samples, self._waiting = self._mixer.mono(pcm), self._waiting[pcm.nbytes :]
        self._sound = [(samples, self._position)]
        self._position += len(samples)
        return samples

    def take_frames(self, frames: Frames) -> None:
        if len(frames) and self._position:
            frames.captured = self._clock.time_of(0) + frames.time
            self._annotate(frames)
        self._show(frames, self._sound, self._stream_id)


def _usual_rate(rate: int) -> int:
    if checked_rate(rate) // math.gcd(rate, RATE) > _LARGEST_NUMERATOR:
        raise RtinvError(f"a server takes usual sample rates, such as 16000, 44100 and 48000 Hz, not {rate}")
    return rate


def _sample_type(pcm_format: str) -> np.dtype:
    if pcm_format not in PCM_FORMATS:
        raise RtinvError(f"the format must be one of {', '.join(PCM_FORMATS)}")
    return np.dtype(PCM_FORMATS[pcm_format])
