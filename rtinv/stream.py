"""One speaker's sound in, their frames out."""

from collections.abc import Callable
from numbers import Real
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtinv.audio.channels import Mixer
from rtinv.audio.resample import checked_rate, reach
from rtinv.compiled import specialised
from rtinv.errors import RtinvError
from rtinv.features.mfcc import LONGEST_CONTEXT, feature_delay_ms
from rtinv.frames import Frames, Layout
from rtinv.pipeline import Engine, advance, new_memory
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

    _advance: Callable[..., int] | None = None  # every stream's arguments have the same types

    def __init__(
        self, engine: Engine, layout: Layout, *, rate: int, lookahead_ms: float, chunk_ms: float, first_seq: int = 0
    ) -> None:
        self.rate = checked_rate(rate)
        lookahead = _whole_frames("lookahead", lookahead_ms, 0, LONGEST_LOOKAHEAD_MS)
        chunk = _whole_frames("chunk", chunk_ms, HOP_MS, LONGEST_CHUNK_MS)
        self.lookahead_ms, self.chunk_ms = lookahead * HOP_MS, chunk * HOP_MS

        self._engine, self._layout, self._seq = engine, layout, int(first_seq)
        self._memory = new_memory(engine, self.rate, chunk, lookahead)
        self._mixer = Mixer(self.rate)
        self._most_due = chunk + 1  # beyond the frames that the samples themselves span
        self._most_held = chunk + lookahead + LONGEST_CONTEXT
        self._rows, self._used = np.empty((0, *layout.row_shape), _FLOAT32), 0
        self._ended = False
        self._lock = Lock()  # the kernel runs without the GIL, and two at once would write out of bounds
        if Stream._advance is None:
            Stream._advance = specialised(advance, engine, self._memory, _NO_SAMPLES, False, self._rows, 0)
        self._kernel = Stream._advance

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
            return self._run(mono, False, len(mono) * FRAME_RATE // self.rate + self._most_due)

    def flush(self, samples: ArrayLike = _NO_SAMPLES) -> Frames:
        """End the stream, after these last samples if there are any, and return the frames still held back."""
        with self._lock:
            mono = self._mixer.mono(samples)
            if self._ended and len(mono):
                raise RtinvError(_ENDED)
            ended, self._ended = self._ended, True
            return self._run(mono, not ended, len(mono) * FRAME_RATE // self.rate + self._most_held)

    def _run(self, samples: np.ndarray, last: bool, most_frames: int) -> Frames:
        start, rows = self._used, self._rows
        if start + most_frames > len(rows):
            start, rows = 0, np.empty((most_frames + _SPARE_ROWS, *self._layout.row_shape), _FLOAT32)
        self._rows, self._used = rows, self._kernel(self._engine, self._memory, samples, last, rows, start)
        frames = Frames(rows[start : self._used], self._layout, self._seq)
        self._seq += self._used - start
        return frames


def _whole_frames(name: str, ms: Any, least_ms: int, most_ms: int) -> int:
    if not isinstance(ms, Real) or not least_ms <= float(ms) <= most_ms or ms % HOP_MS:
        raise RtinvError(f"the {name} must be a multiple of {HOP_MS} ms from {least_ms} to {most_ms}, not {ms}")
    return int(float(ms)) // HOP_MS
