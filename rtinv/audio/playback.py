"""A file as a source: its sound arrives as if it were being spoken."""

import time
from collections.abc import Generator, Iterator
from pathlib import Path
from threading import Event

import numpy as np

from rtinv.audio.source import BLOCK_MS, Block, DevicePart, Sound, block_samples
from rtinv.clock import now

_BLOCKS_A_READ = 16


class Playback:
    """Plays an audio or video file, or an rtinv recording; with `repeat`, again and again."""

    lead_in_s = 0.5
    device_part = DevicePart.NONE

    def __init__(
        self, path: Path, *, block_ms: float = BLOCK_MS, channel: int | None = None, repeat: bool = False
    ) -> None:
        self._path, self._channel, self._repeat = path, channel, repeat
        self._file = self._open()
        self.name, self.rate = path.name, self._file.rate
        self._block = block_samples(block_ms, self.rate)

    def _open(self) -> Sound:
        # Each library is slow to import, and a file needs one of them.
        if self._path.suffix.lower() in (".h5", ".hdf5"):
            from rtinv.audio.recorded import RecordedAudio

            return RecordedAudio(self._path, self._channel)
        from rtinv.audio.decode import AudioFile

        return AudioFile(self._path, self._channel)

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        start, position = now(), 0
        for read in self._reads():
            for offset in range(0, len(read), self._block):
                samples = read[offset : offset + self._block]
                time.sleep(max(0.0, start + (position + len(samples)) / self.rate - now()))
                if stop.is_set():
                    return
                yield Block(samples, position, start + position / self.rate)
                position += len(samples)

    def _reads(self) -> Iterator[np.ndarray]:
        yield from self._file.blocks(_BLOCKS_A_READ * self._block)
        while self._repeat:
            self._file.close()
            self._file = self._open()
            yield from self._file.blocks(_BLOCKS_A_READ * self._block)

    def close(self) -> None:
        self._file.close()
