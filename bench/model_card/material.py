"""The speakers, voices and noises that the checks use. The model was trained on none of them."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from rtinv.audio.decode import read_audio
from rtinv.audio.resample import resampled
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.units import RATE
from rtinv_trainer.bundled.build import split_noises
from rtinv_trainer.bundled.speech import Take, find_speakers

ESPEAK_VOICES = ("m1", "m3", "m7", "f1", "f2", "f4")


class Spoken(NamedTuple):
    take: Take
    samples: np.ndarray
    frames: Frames


@dataclass
class Material:
    model: Model
    data: Path

    def live(self, samples: np.ndarray) -> Frames:
        return self.model.invert(samples, rate=RATE, lookahead_ms=20)

    @cached_property
    def _speakers(self) -> dict[bool, list[list[Spoken]]]:
        spoken = {False: [], True: []}
        for speaker in find_speakers(self.data / "speech"):
            if speaker.held_out:
                sounds = [(take, read_audio(take.path)) for take in speaker.takes]
                spoken[speaker.child].append([Spoken(take, sound, self.live(sound)) for take, sound in sounds])
        return spoken

    @property
    def adults(self) -> list[list[Spoken]]:
        return self._speakers[False]

    @property
    def children(self) -> list[list[Spoken]]:
        return self._speakers[True]

    @cached_property
    def noises(self) -> dict[str, np.ndarray]:
        return split_noises(self.data / "noise")[1]


def tokens(speakers: list[list[Spoken]], *phones: str) -> Iterator[Frames]:
    """The frames of each occurrence of these phones."""
    for spoken in (spoken for takes in speakers for spoken in takes):
        yield from (spoken.frames[start:stop] for start, stop, phone in spoken.take.phones if phone in phones)


def middle(frames: Frames) -> Frames:
    return frames[len(frames) // 3 : len(frames) - len(frames) // 3]


def espeak(text: str, language: str, voice: str) -> np.ndarray:
    """A word after a second of quiet room."""
    wav = subprocess.check_output(["espeak-ng", "-v", f"{language}+{voice}", "-s", "120", "--stdout", text])
    samples, rate = soundfile.read(BytesIO(wav))
    word = np.pad(resampled(samples, rate), (RATE, 0))
    return word + np.random.default_rng(0).normal(0, 3e-4, len(word))


def nucleus(frames: Frames) -> Frames:
    """The vowel of a word of one syllable: the middle of its loudest stretch."""
    return middle(frames[np.flatnonzero(frames.level > frames.level.max() - 6)])


def millimetres(difference: np.ndarray) -> np.ndarray:
    """The RMS over the coordinates of each (points, 2)."""
    return np.sqrt(np.square(difference).mean((-2, -1)))


def nearest(contour: np.ndarray, shapes: dict[str, np.ndarray]) -> str:
    return min(shapes, key=lambda name: millimetres(contour - shapes[name]))


def percent(outcomes: object) -> float:
    return 100 * float(np.mean(outcomes))
