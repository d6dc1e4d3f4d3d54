"""Cuts a stream into utterances, each with its sound. Nothing older than the running one is held."""

from typing import NamedTuple

import numpy as np

from rtinv.audio.resample import resampled
from rtinv.frames import SPEAKING, Frames
from rtinv.practice.coach import HOLD_FRAMES
from rtinv.units import FRAME_RATE

LONGEST_UTTERANCE_S = 10
_PAUSE_FRAMES = 45  # longer than the pause at a comma
_SHORTEST_FRAMES = 8
_MARGIN_FRAMES = 15
_RING_S = LONGEST_UTTERANCE_S + 4  # frames come up to a lookahead after their sound


class Utterance(NamedTuple):
    sound: np.ndarray  # at 16 kHz
    distance_mm: float | None  # the least that was held, if there was a target
    hit: bool


class Utterances:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._ring = np.zeros(_RING_S * rate, np.float32)
        self._heard = 0
        self._spoken: list[int] = []  # the running utterance's frames of speech,
        self._distances_mm: list[float] = []  # and how they were judged
        self._hit = False

    def hear(self, samples: np.ndarray, position: int) -> None:
        lost = np.zeros(min(position - self._heard, len(self._ring)) if self._heard else 0, np.float32)
        self._heard = position + len(samples)
        samples = np.concatenate([lost, samples])[-len(self._ring) :]
        self._ring[np.arange(self._heard - len(samples), self._heard) % len(self._ring)] = samples

    def take(self, frames: Frames) -> list[Utterance]:
        """The utterances that these frames end."""
        ended = []
        for i, (seq, speech) in enumerate(zip(frames.seq.tolist(), frames.speech.tolist(), strict=True)):
            if self._spoken and (
                seq - self._spoken[-1] > _PAUSE_FRAMES or seq - self._spoken[0] >= LONGEST_UTTERANCE_S * FRAME_RATE
            ):
                ended += self.finish()
            if speech > SPEAKING:
                self._spoken.append(seq)
                if frames.practice is not None:
                    self._distances_mm.append(float(frames.practice["distance"][i]))
                    self._hit |= bool(frames.practice["hit"][i])
        return ended

    def finish(self) -> list[Utterance]:
        """End the running utterance, and return it unless it was too short to be one."""
        spoken, distances_mm, hit = self._spoken, self._distances_mm, self._hit
        self.abandon()
        if len(spoken) < _SHORTEST_FRAMES:
            return []
        start, stop = np.array([spoken[0] - _MARGIN_FRAMES, spoken[-1] + _MARGIN_FRAMES]) * self._rate // FRAME_RATE
        first, count = max(start, 0) % len(self._ring), max(min(stop, self._heard) - max(start, 0), 0)
        samples = np.r_[self._ring[first : first + count], self._ring[: max(first + count - len(self._ring), 0)]]
        held_mm = np.convolve(distances_mm, np.ones(HOLD_FRAMES) / HOLD_FRAMES, "valid") if distances_mm else None
        return [Utterance(resampled(samples, self._rate), None if held_mm is None else float(held_mm.min()), hit)]

    def abandon(self) -> None:
        self._spoken, self._distances_mm, self._hit = [], [], False
