"""The rooms, noise and microphones that stand between a speaker and a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from scipy.signal import oaconvolve

from rtinv.audio.decode import read_audio
from rtinv.audio.resample import resampled
from rtinv.batch import sounds_in
from rtinv.errors import RtinvError
from rtinv.units import HOP, RATE
from rtinv_trainer.noises import bang, random_filter, synthetic_noise

_DIRECT_SAMPLES = 40
_BANGS_A_SECOND = 0.015
Item = TypeVar("Item")


def pick(rng: Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def recordings_in(folder: Path | None) -> dict[str, np.ndarray]:
    """The noises or impulse responses in a folder, if one is given, by name."""
    if folder is None:
        return {}
    if not (paths := sounds_in(folder)):
        raise RtinvError(f"{folder} holds no audio files")
    return {str(path.relative_to(folder)): read_audio(path) for path in paths}


def speech_level(samples: np.ndarray) -> float:
    """The RMS of the frames within 20 dB of the loud ones, so that pauses do not count."""
    power = np.square(samples[: len(samples) // HOP * HOP], dtype=np.float32).reshape(-1, HOP).mean(1)
    return float(np.sqrt(power[power >= np.percentile(power, 98) / 100].mean())) + 1e-9


def excerpt(rng: Generator, sound: np.ndarray, count: int) -> np.ndarray:
    """`count` samples from anywhere in a sound, looped if need be, at unit power."""
    samples = np.resize(np.roll(sound, -rng.integers(len(sound))), count).astype(np.float32)
    return samples / (samples.std() + 1e-9)


def in_room(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """The sound in a room, with its direct path where the dry sound was."""
    direct = _direct_path(response)
    return oaconvolve(samples, (response / np.linalg.norm(response)).astype(np.float32))[direct:][: len(samples)]


def _direct_path(response: np.ndarray) -> int:
    """The first strong sample, which need not be the strongest."""
    return int(np.argmax(np.abs(response) > np.abs(response).max() / 2))


@dataclass(frozen=True)
class Conditions:
    """Draws at random from synthetic conditions and from these 16 kHz recordings, if there are any."""

    noises: Sequence[np.ndarray] = ()
    rooms: Sequence[np.ndarray] = ()  # impulse responses
    voices: Sequence[np.ndarray] = ()  # for babble

    def degrade(self, rng: Generator, speech: np.ndarray) -> np.ndarray:
        """The speech, no later than it was, in a random room and noise, through a random microphone."""
        if rng.random() < 0.42:
            speech = in_room(speech, self._room(rng))
        sound = speech / speech_level(speech)
        if self.voices and rng.random() < 0.5:  # the hardest noise, so it gets the most practice
            sound = self.in_crowd(rng, sound)
        else:
            snr_db = rng.uniform(5, 25) if rng.random() < 0.35 else rng.uniform(25, 70)
            sound = sound + 10 ** (-snr_db / 20) * self._noise(rng, len(sound))
        if rng.random() < _BANGS_A_SECOND * len(sound) / RATE:
            start, noise = rng.integers(len(sound)), 10 ** rng.uniform(0.25, 1.5) * bang(rng)
            sound[start : start + len(noise)] += noise[: len(sound) - start]
        lowest_hz = rng.uniform(100, 350) if rng.random() < 0.2 else rng.uniform(10, 80)
        highest_hz = rng.choice([rng.uniform(3400, 4100), rng.uniform(5000, 7600), RATE], p=[0.13, 0.07, 0.8])
        microphone = random_filter(rng, rng.uniform(0, 2.3), rng.normal(0, 1.1), (lowest_hz, highest_hz))
        sound = oaconvolve(sound.astype(np.float32), microphone, "same")
        if rng.random() < 0.04:
            sound = np.clip(sound, *np.percentile(sound, [0.5, 99.5]))
        return (sound * 10 ** rng.uniform(-2.5, -1) / sound.std()).astype(np.float32)

    def in_crowd(self, rng: Generator, speech: np.ndarray) -> np.ndarray:
        """With babble 7 dB or more below. The crowd is elsewhere, so it may have a colour and echoes of its own."""
        talkers = rng.choice(len(self.voices), rng.integers(4, 10), p=self._voice_shares)
        crowd = np.sum([excerpt(rng, self.voices[talker], len(speech)) for talker in talkers], axis=0)
        if rng.random() < 0.6:
            crowd = oaconvolve(crowd, random_filter(rng, rng.uniform(0, 2.5), rng.normal(0, 1.5)), "same")
        if rng.random() < 0.15:
            crowd = in_room(crowd, self._room(rng))
        snr_db = 7 + rng.gamma(2, 2.3)
        return speech + 10 ** (-snr_db / 20) * speech_level(speech) / (crowd.std() + 1e-9) * crowd

    def _room(self, rng: Generator) -> np.ndarray:
        if self.rooms and rng.random() < 0.4:
            response = pick(rng, self.rooms).copy()
            response[_direct_path(response) + _DIRECT_SAMPLES :] *= min(1, rng.uniform(0.4, 2))  # a nearer speaker
            return response
        seconds = rng.uniform(0.1, 0.7)
        decay = np.linspace(0, 1, int(RATE * seconds))
        tail = oaconvolve(rng.standard_normal(len(decay)), random_filter(rng, 2, -1.5), "same") * 10 ** (-3 * decay)
        strength = 10 ** rng.uniform(-0.7, 0.65 - 0.8 * seconds)  # in a small room, echoes can outweigh the direct path
        return np.r_[1, np.zeros(_DIRECT_SAMPLES), strength * tail / np.linalg.norm(tail)]

    @cached_property
    def _voice_shares(self) -> np.ndarray:
        lengths = np.array([len(voice) for voice in self.voices])
        return lengths / lengths.sum()

    def _noise(self, rng: Generator, count: int) -> np.ndarray:
        if self.noises and rng.random() < 0.35:
            speed = rng.choice([0.6, 0.8, 1, 1, 1.25, 1.6])
            noise = excerpt(rng, pick(rng, self.noises), int(count * speed) + 1)
            return resampled(noise, round(RATE * speed))[:count]
        return synthetic_noise(rng, count)
