"""A file as a source: its sound arrives as if it were being spoken."""

import time
from collections.abc import Generator
from pathlib import Path
from threading import Event

from rtinv.audio.decode import AudioFile
from rtinv.audio.source import BLOCK_MS, Block, block_samples
from rtinv.clock import now

_BLOCKS_A_READ = 16


class Playback:
    lead_in_s = 0.5

    def __init__(self, path: Path, *, block_ms: float = BLOCK_MS, channel: int | None = None) -> None:
        self._file = AudioFile(path, channel)
        self.name, self.rate = path.name, self._file.rate
        self._block = block_samples(block_ms, self.rate)

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        start, position = now(), 0
        for read in self._file.blocks(_BLOCKS_A_READ * self._block):
            for offset in range(0, len(read), self._block):
                samples = read[offset : offset + self._block]
                time.sleep(max(0.0, start + (position + len(samples)) / self.rate - now()))
                if stop.is_set():
                    return
                yield Block(samples, position, start + position / self.rate)
                position += len(samples)

    def close(self) -> None:
        self._file.close()
