"""Gathers the voices that have sent sound, and runs them in one pass over the weights."""

import asyncio
from typing import Protocol

import numpy as np

from rtinv.frames import Frames
from rtinv.pool import Member, StreamPool
from rtinv.web.studio import Studio

LONGEST_LOOKAHEAD_MS = 200  # that a client may ask for; the work for each frame grows with it
PERIOD_S = 0.004  # passes that give frames start at least this far apart, so that a crowd shares them


class Speaker(Protocol):
    member: Member
    ending: bool

    def take_sound(self) -> np.ndarray: ...

    def take_frames(self, frames: Frames) -> None: ...


class Classroom:
    """It lives on the server's loop. A lone live speaker never waits, since its frames are a hop apart."""

    def __init__(self, studio: Studio, places: int) -> None:
        self.lookahead_ms = (
            studio.model.description.lookahead_ms if studio.lookahead_ms is None else studio.lookahead_ms
        )
        longest_ms = max(self.lookahead_ms, LONGEST_LOOKAHEAD_MS)
        self.pool = StreamPool(studio.model, places, longest_lookahead_ms=longest_ms, chunk_ms=studio.chunk_ms)
        self._due: set[Speaker] = set()
        self._planned: asyncio.Event | None = None  # it is set by the next pass
        self._rest_until = 0.0

    def call_on(self, speaker: Speaker) -> None:
        """Have the next pass take its sound."""
        self._due.add(speaker)
        if self._planned is None:
            self._planned = asyncio.Event()
            asyncio.get_running_loop().call_at(self._rest_until, self._run_pass, self._planned)

    async def served(self, speaker: Speaker) -> None:
        """Wait until it has the frames of all its sound so far."""
        if self._planned and speaker in self._due:
            await self._planned.wait()

    def dismiss(self, speaker: Speaker) -> None:
        self._due.discard(speaker)
        self.pool.leave(speaker.member)

    def _run_pass(self, planned: asyncio.Event) -> None:
        started = asyncio.get_running_loop().time()
        speakers, self._due, self._planned = self._due, set(), None
        planned.set()  # those who wait for it wake after this returns
        sounds = {speaker.member: speaker.take_sound() for speaker in speakers}
        runs = self.pool.push(sounds, {speaker.member for speaker in speakers if speaker.ending})
        for speaker, frames in zip(speakers, runs, strict=True):
            speaker.take_frames(frames)
        if any(runs):
            self._rest_until = started + PERIOD_S
