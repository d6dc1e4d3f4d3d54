"""Reads the sound that an rtinv recording holds."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from rtinv.audio.resample import checked_rate
from rtinv.errors import RtinvError
from rtinv.hdf5_files import array_in, naming_damage, open_hdf5


class RecordedAudio:
    """An open recording, read like an `AudioFile`. Any fault raises `RtinvError`."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        self.path = path
        with ExitStack() as on_failure:
            self._file = on_failure.enter_context(open_hdf5(path, "recording"))
            if "audio" not in self._file:
                raise RtinvError(f"{path} holds no sound; only a recording made with --record does")
            if channel not in (None, 1):
                raise RtinvError(f"{path} has one channel")
            with naming_damage(path, "recording"):
                self._audio = array_in(self._file, "audio", np.float32)
                self.rate = checked_rate(self._file.attrs["rate"])
                if self._audio.ndim != 1:
                    raise RtinvError("its sound is not one channel")
            on_failure.pop_all()

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        with naming_damage(self.path, "recording"):
            for start in range(0, len(self._audio), size):
                yield self._audio[start : start + size]

    def close(self) -> None:
        self._file.close()
