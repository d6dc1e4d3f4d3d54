"""Carries a live run's frames and sound from the engine's thread to the server's clients."""

import asyncio
from typing import Protocol

import numpy as np

from rtinv.audio.source import Source
from rtinv.frames import Frames

Sound = list[tuple[np.ndarray, int]]  # blocks of samples, each with its position


class Follower(Protocol):
    def follow(self, frames: Frames, sound: Sound) -> None:
        """Take frames, and the sound since the last ones. This runs on the server's loop."""


class Feed:
    """A sink. The engine only hands over; all work for a client is done on the server's thread."""

    def __init__(self, source: Source, stream_id: str) -> None:
        self.name, self.rate, self.stream_id = source.name, source.rate, stream_id
        self.device_part = source.device_part
        self.playing: set[object] = set()  # the pages that are making sound
        self._followers: set[Follower] = set()
        self._sound: Sound = []
        self._loop: asyncio.AbstractEventLoop | None = None

    def join(self, follower: Follower) -> None:
        self._loop = asyncio.get_running_loop()
        self._followers.add(follower)

    def leave(self, follower: Follower) -> None:
        self._followers.discard(follower)

    def hear(self, samples: np.ndarray, position: int) -> None:
        self._sound.append((samples, position))

    def send(self, frames: Frames) -> None:
        sound, self._sound = self._sound, []
        if self._loop and self._followers:
            self._loop.call_soon_threadsafe(self._share, frames, sound)

    def _share(self, frames: Frames, sound: Sound) -> None:
        for follower in self._followers:
            follower.follow(frames, sound)

    def close(self) -> None:
        self._loop = None
