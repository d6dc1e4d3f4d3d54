"""Raw PCM from a pipe as a source. It goes at the writer's pace."""

import os
from collections.abc import Generator
from queue import Empty, Queue
from threading import Event, Thread

import numpy as np

from rtinv.audio.channels import MOST_CHANNELS, channel_columns
from rtinv.audio.resample import checked_rate
from rtinv.audio.source import Block, DevicePart
from rtinv.clock import SampleClock, now
from rtinv.errors import RtinvError

PCM_FORMATS = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}  # by FFmpeg's names
_LONGEST_READ_S = 0.1
_PAUSE_READS = 5


class Pipe:
    name = "standard input"
    lead_in_s = 0.5
    device_part = DevicePart.UNKNOWN

    def __init__(
        self, descriptor: int, *, rate: int, pcm_format: str = "s16le", channels: int = 1, channel: int | None = None
    ) -> None:
        if not 1 <= channels <= MOST_CHANNELS:
            raise RtinvError(f"PCM may have 1 to {MOST_CHANNELS} channels, not {channels}")
        self.rate, self._columns = checked_rate(rate), channel_columns(channel, channels)
        self._descriptor, self._sample = descriptor, np.dtype((PCM_FORMATS[pcm_format], (channels,)))
        self._reads: Queue[bytes | OSError] = Queue(maxsize=1)

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        # A read cannot be interrupted on every system, so it has a thread, and an idle pipe cannot block Ctrl-C.
        Thread(target=self._read, daemon=True).start()
        clock, position, pending = SampleClock(self.rate), 0, b""
        idle_reads = 0
        while not stop.is_set():
            try:
                read = self._reads.get(timeout=_LONGEST_READ_S)
            except Empty:
                idle_reads += 1
                continue
            if idle_reads >= _PAUSE_READS:  # what follows a writer's pause is new sound, not stale
                clock = SampleClock(self.rate)
            idle_reads = 0
            if isinstance(read, OSError):
                raise RtinvError(f"{self.name} cannot be read: {read.strerror}")
            if not read:
                return
            pending += read
            samples = np.frombuffer(pending, self._sample, len(pending) // self._sample.itemsize)
            pending = pending[samples.nbytes :]
            clock.observe(position + len(samples), now())
            yield Block(samples[:, self._columns], position, clock.time_of(position))
            position += len(samples)

    def _read(self) -> None:
        try:
            while read := os.read(self._descriptor, int(_LONGEST_READ_S * self.rate) * self._sample.itemsize):
                self._reads.put(read)
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)

    def close(self) -> None:
        """The descriptor stays its owner's."""
