"""Synthetic everyday noise, so that a few recordings are not all that a model knows of what is not speech."""

from collections.abc import Callable

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.signal import oaconvolve

from rtinv.units import RATE

_FILTER_HZ = np.linspace(0, RATE / 2, 513)


def wander(rng: Generator, count: int, rate_hz: float) -> np.ndarray:
    """A random curve of about unit size, which turns about `rate_hz` times a second."""
    turns = rng.standard_normal(int(count * rate_hz / RATE) + 3)
    return np.interp(np.arange(count) * (rate_hz / RATE) + rng.random(), np.arange(len(turns)), turns).astype("f4")


def random_filter(
    rng: Generator, ripple_db: float, slope_db: float, band_hz: tuple[float, float] = (0, RATE)
) -> np.ndarray:
    """The taps, centred, of a smooth random response that slopes by `slope_db` an octave and keeps `band_hz`."""
    octaves = np.log2((_FILTER_HZ + 150) / 1000)
    ripples = np.arange(1, 7)[:, None]
    waves = np.cos(ripples * octaves * 0.6 + rng.uniform(0, 2 * np.pi, ripples.shape)) / ripples**0.7
    gain = 10 ** ((ripple_db * rng.standard_normal(len(ripples)) @ waves + slope_db * octaves) / 20)
    gain /= np.sqrt(1 + (band_hz[0] / (_FILTER_HZ + 1)) ** 4) * np.sqrt(
        1 + (_FILTER_HZ / band_hz[1]) ** rng.choice([30, 200])
    )
    taps = scipy.fft.fftshift(scipy.fft.irfft(gain))[1:]
    return (taps * np.hanning(len(taps))).astype(np.float32)


def synthetic_noise(rng: Generator, count: int) -> np.ndarray:
    """One random kind of noise, or two at once, of unit power."""
    noise = _coloured_noise(rng, count)
    if rng.random() < 0.3:
        noise += 10 ** rng.uniform(-1.5, 0) * _coloured_noise(rng, count)
    return noise / noise.std()


def _coloured_noise(rng: Generator, count: int) -> np.ndarray:
    kinds: list[Callable[[Generator, int], np.ndarray]] = [
        _hiss,
        _hiss,
        _gusts,
        _knocks,
        _knocks,
        _patter,
        _hum,
        _notes,
    ]
    noise = kinds[rng.integers(len(kinds))](rng, count)
    noise = oaconvolve(noise.astype(np.float32), random_filter(rng, rng.uniform(1, 8), rng.uniform(-10, 1)), "same")
    return noise / (noise.std() + 1e-12)


def bang(rng: Generator) -> np.ndarray:
    """A door, a dropped book, a bumped microphone: up to half a second, of unit power."""
    count = int(RATE * 10 ** rng.uniform(-1.7, -0.3))
    burst = _hiss(rng, count) * np.exp(-np.linspace(0, rng.choice([0, 3, 6]), count))
    burst = oaconvolve(burst, random_filter(rng, rng.uniform(0, 4), rng.uniform(-7, 1)), "same")
    return burst / burst.std()


def _hiss(rng: Generator, count: int) -> np.ndarray:
    return rng.standard_normal(count, np.float32)


def _gusts(rng: Generator, count: int) -> np.ndarray:
    """Waves, traffic, water, rustling."""
    return _hiss(rng, count) * np.exp(rng.uniform(0.3, 1.2) * wander(rng, count, 10 ** rng.uniform(-0.5, 1.5)))


def _knocks(rng: Generator, count: int) -> np.ndarray:
    """Keys, steps, dishes, doors: impulses that ring."""
    noise = 10 ** rng.uniform(-3, -1) * _hiss(rng, count)
    for _ in range(3):
        time = np.arange(int(RATE * 10 ** rng.uniform(-2, -0.3))) / RATE
        ringing = np.sin(2 * np.pi * 10 ** rng.uniform(2, 3.8, (4, 1)) * time).sum(0)
        knock = (rng.random() * ringing + rng.random() * _hiss(rng, len(time))) * np.exp(-6 * time / time[-1])
        for start in rng.integers(count, size=1 + int(count / RATE * 10 ** rng.uniform(-1, 0.6))):
            noise[start : start + len(knock)] += rng.lognormal(0, 0.6) * knock[: count - start]
    return noise


def _patter(rng: Generator, count: int) -> np.ndarray:
    """Drops, paper, static: many short clicks of very unequal size."""
    clicks = (rng.random(count) < 10 ** rng.uniform(0.5, 2.5) / RATE) * np.exp(
        rng.uniform(0.5, 1.8) * _hiss(rng, count)
    )
    decay = np.linspace(0, 5, int(RATE * 10 ** rng.uniform(-3, -1.3)))
    noise = oaconvolve(clicks, _hiss(rng, len(decay)) * np.exp(-decay))[:count]
    return noise / (noise.std() + 1e-12) + 10 ** rng.uniform(-2, 0) * _hiss(rng, count)


def _hum(rng: Generator, count: int) -> np.ndarray:
    """Mains, fans, motors: harmonics with no formants, in hiss."""
    pitch = rng.choice([50, 60, 100, 120, 10 ** rng.uniform(1.4, 2.8)])
    cycles = np.cumsum(pitch / RATE * (1 + rng.choice([0, 0.02]) * wander(rng, count, 0.5)), dtype=float)
    harmonics = int(rng.integers(1, 30 if pitch < 70 else 7))  # with more, at a voice's pitch, it would be a vowel
    return _tone(rng, cycles, harmonics) + 10 ** rng.uniform(-1.5, 0.3) * _hiss(rng, count)


def _notes(rng: Generator, count: int) -> np.ndarray:
    """Beeps, birds, music."""
    noise = 10 ** rng.uniform(-3, -1) * _hiss(rng, count)
    key_hz, seconds, bend = 10 ** rng.uniform(2.2, 3.5), 10 ** rng.uniform(-1.2, 0), rng.choice([0, 0, 0.3])
    for start in rng.integers(count, size=1 + int(count / RATE / seconds * rng.uniform(0.2, 1.5))):
        progress = np.linspace(0, 1, int(RATE * seconds * rng.uniform(0.5, 1.5)))[: count - start]
        pitch = key_hz * 2 ** (rng.integers(-7, 8) / 12)
        cycles = np.cumsum(pitch / RATE * (1 + bend * rng.normal() * progress))
        note = _tone(rng, cycles, max(1, min(int(6000 / pitch), 5))) * np.exp(-rng.uniform(0, 5) * progress)
        noise[start : start + len(note)] += note
    return noise


def _tone(rng: Generator, cycles: np.ndarray, harmonics: int) -> np.ndarray:
    strengths = rng.lognormal(0, 1, harmonics) / np.arange(1, harmonics + 1)
    period = scipy.fft.irfft(np.r_[0, strengths * np.exp(2j * np.pi * rng.random(harmonics))], 4096)
    return (period / period.std())[(cycles * len(period)).astype(int) % len(period)]
