"""One speaker's sound in, their frames out."""

from collections.abc import Callable
from numbers import Real
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtinv.audio.channels import Mixer
from rtinv.audio.resample import checked_rate, reach
from rtinv.errors import RtinvError
from rtinv.features.mfcc import feature_delay_ms
from rtinv.frames import Frames, Layout
from rtinv.pipeline import LAST, STOP, TURN_FIELDS, Engine, Settings, begin, machine_code, new_memory
from rtinv.units import FRAME_RATE, HOP_MS

LONGEST_CHUNK_MS, LONGEST_LOOKAHEAD_MS = 30_000, 2_000  # together they are "full context"
_FLOAT32 = np.dtype(np.float32)
_NO_SAMPLES = np.zeros(0, np.float32)
_ENDED = "this stream was flushed; open a new one with model.stream()"
_SPARE_ROWS = 32  # many pushes share an allocation, which on a cold cache costs as much as the features


class Stream:
    """All the state of one running inversion; `Model.stream` opens it.

    However the sound is cut into pushes, the frames are the same to the bit.
    """

    _machine_code: Callable[..., int] | None = None  # every stream's arguments have the same types

    def __init__(
        self, engine: Engine, layout: Layout, *, rate: int, lookahead_ms: float, chunk_ms: float, first_seq: int = 0
    ) -> None:
        settings = checked_settings(rate, chunk_ms, lookahead_ms)
        self.rate = settings.rate
        self.lookahead_ms, self.chunk_ms = settings.lookahead * HOP_MS, settings.chunk * HOP_MS

        self._engine, self._layout, self._settings, self._seq = engine, layout, settings, int(first_seq)
        self._memory = new_memory(engine, 1, settings)
        begin(self._memory, 0, settings)
        self._turns = np.zeros((1, TURN_FIELDS), np.int64)
        self._turns[0, STOP] = np.iinfo(np.int64).max  # all that it is given, so that a push need not touch the turn
        self._most_held = settings.most_held(last=False)
        self._mixer = Mixer(self.rate)
        self._free_rows = np.empty((0, *layout.row_shape), _FLOAT32)
        self._ended = False
        self._lock = Lock()  # the kernel runs without the GIL, and two at once would write out of bounds
        self._advance = Stream._machine_code = Stream._machine_code or machine_code(engine, self._memory)

    @property
    def delay_ms(self) -> float:
        """The longest that a frame waits for later sound: resampling, features, lookahead and the rest of a chunk."""
        resampling_ms = 1000 * reach(self.rate) / self.rate
        return resampling_ms + feature_delay_ms(self._engine.front.context) + self.lookahead_ms + self.chunk_ms - HOP_MS

    def push(self, samples: ArrayLike) -> Frames:
        """Take any number of samples, float or int, (n,) or (n, channels), and return the frames that they complete."""
        with self._lock:
            if self._ended:
                raise RtinvError(_ENDED)
            mono: Any = samples
            if type(mono) is not np.ndarray or mono.dtype is not _FLOAT32 or mono.strides != (4,):
                mono = self._mixer.mono(samples)
            return self._run(mono)

    def flush(self, samples: ArrayLike = _NO_SAMPLES) -> Frames:
        """End the stream, after these last samples if there are any, and return the frames still held back."""
        with self._lock:
            mono = self._mixer.mono(samples)
            if self._ended and len(mono):
                raise RtinvError(_ENDED)
            self._ended = self._turns[0, LAST] = True
            self._most_held = self._settings.most_held(last=True)
            return self._run(mono)

    def _run(self, samples: np.ndarray) -> Frames:
        rows, most_frames = self._free_rows, len(samples) * FRAME_RATE // self.rate + self._most_held
        if most_frames > len(rows):
            rows = np.empty((most_frames + _SPARE_ROWS, *self._layout.row_shape), _FLOAT32)
        made = self._advance(self._engine, self._memory, self._turns, samples, rows)
        frames = Frames(rows[:made], self._layout, self._seq)
        self._free_rows, self._seq = rows[made:], self._seq + made
        return frames


def checked_settings(rate: Any, chunk_ms: Any, lookahead_ms: Any) -> Settings:
    chunk = _whole_frames("chunk", chunk_ms, HOP_MS, LONGEST_CHUNK_MS)
    return Settings(checked_rate(rate), chunk, _whole_frames("lookahead", lookahead_ms, 0, LONGEST_LOOKAHEAD_MS))


def _whole_frames(name: str, ms: Any, least_ms: int, most_ms: int) -> int:
    if not isinstance(ms, Real) or not least_ms <= float(ms) <= most_ms or ms % HOP_MS:
        raise RtinvError(f"the {name} must be a multiple of {HOP_MS} ms from {least_ms} to {most_ms}, not {ms}")
    return int(float(ms)) // HOP_MS
