"""Records sound and frames as they come.

The file belongs to a process of its own: h5py holds the GIL, so a slow disk would stall the engine, and that process
outlives a kill of this one for long enough to leave the file whole.
"""

import logging
import pickle
import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import require_new
from rtinv.frames import Frames
from rtinv.outputs.hdf5 import attributes_of, columns_of
from rtinv.units import FRAME_RATE

if TYPE_CHECKING:
    from rtinv.model import Model

log = logging.getLogger(__name__)

_BATCH_S = 0.25
_SLOW_S, _HOPELESS_S = 2, 120  # of frames waiting for the disk


class Recorder:
    """A fault is logged and ends the recording, never the stream. `failure` then says what it was."""

    def __init__(self, path: Path, model: "Model", rate: int) -> None:
        require_new(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
        except OSError as error:
            raise RtinvError(f"cannot record to {path}: {error.strerror}") from error
        self.path = path
        self.failure: str | None = None
        self._attributes = attributes_of(model) | {"rate": rate}
        self._sound: deque[tuple[int, np.ndarray]] = deque()
        self._frames: deque[Frames] = deque()
        self._sent = self._taken = 0  # frames
        self._warned, self._ending = False, Event()
        self.scribe = subprocess.Popen(
            [sys.executable, "-P", "-m", "rtinv.outputs.scribe", path.absolute()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # beyond the reach of Ctrl-C
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        self._feeder = Thread(target=self._feed, daemon=True)
        self._feeder.start()

    def hear(self, samples: np.ndarray, position: int) -> None:
        if not self.failure:
            self._sound.append((position, samples))

    def send(self, frames: Frames) -> None:
        if self.failure:
            return
        self._frames.append(frames)
        waiting_s = (self._sent - self._taken) / FRAME_RATE
        self._sent += len(frames)
        if waiting_s > _HOPELESS_S:
            self._fail(f"the disk is {_HOPELESS_S} s behind")
        elif waiting_s > _SLOW_S and not self._warned:
            self._warned = True
            _warn(f"the disk is slow, and {self.path} is more than {_SLOW_S} s behind")

    def close(self) -> None:
        self._ending.set()
        self._feeder.join()

    def _feed(self) -> None:
        pipe = cast(IO[bytes], self.scribe.stdin)
        with suppress(OSError):  # the scribe has gone, and says why below
            pickle.dump(self._attributes, pipe)
            pipe.flush()
            ending = False
            while not ending:
                ending = self._ending.wait(_BATCH_S)
                pickle.dump(self._batch(), pipe)
                pipe.flush()
        with suppress(OSError):
            pipe.close()
        with cast(IO[bytes], self.scribe.stdout) as report:
            cause = report.read().decode(errors="replace").strip()
        if self.scribe.wait():
            self._fail(cause or "its writer was stopped")

    def _batch(self) -> tuple[list[tuple[int, np.ndarray]], dict[str, np.ndarray]]:
        """Unbroken stretches of sound, each with its position, and the frames' columns."""
        runs = [self._frames.popleft() for _ in range(len(self._frames))]
        stretches: list[tuple[int, list[np.ndarray]]] = []
        expected = None
        for position, samples in (self._sound.popleft() for _ in range(len(self._sound))):
            if position != expected:
                stretches.append((position, []))
            stretches[-1][1].append(samples)
            expected = position + len(samples)
        self._taken += sum(map(len, runs))
        sound = [(position, np.concatenate(blocks)) for position, blocks in stretches]
        return sound, columns_of(Frames.join(runs)) if runs else {}

    def _fail(self, cause: str) -> None:
        if not self.failure:
            self.failure = f"the recording {self.path} ends early: {cause}"
            _warn(f"{self.failure}; the stream goes on")


def _warn(message: str) -> None:
    Thread(target=log.warning, args=(message,)).start()  # a paused terminal must not stall the engine either
