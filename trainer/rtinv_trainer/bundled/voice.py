"""Synthetic vowels and glides, which vary rounding and tongue position as English does not."""

import numba
import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from rtinv.units import FRAME_RATE, HOP, RATE
from rtinv_trainer.bundled.clip import LABELS, UNKNOWN, Clip
from rtinv_trainer.noises import wander
from rtinv_trainer.postures.gestures import full_sized
from rtinv_trainer.postures.targets import PHONES, VOWEL_FORMANTS, VOWEL_POSTURES

_UNDERSHOOT = 0.8  # what the teacher makes of a target in a long vowel
_HIGHER_FORMANTS = np.array([3400.0, 4350, 5400, 6400, 7400])
_BANDWIDTHS = np.array([70.0, 90, 130, 190, 260, 340, 420, 500])
_NEAREST_ENGLISH = dict(zip("iɪeɛæaɑʌɔoʊuʉɝ", "IY IH EY EH AE AA AA AH AO OW UH UW UW ER".split(), strict=True))  # noqa: SIM905


def vowel_posture(vowel: str) -> np.ndarray:
    return full_sized(_UNDERSHOOT * VOWEL_POSTURES[vowel][None])[0]


def glottal_pulses(rng: Generator, pitch_hz: float, frames: int) -> np.ndarray:
    """Pulses with a flat spectrum, whose pitch and strength are anything from machine-steady to shaky."""
    count, unsteadiness = frames * HOP, rng.choice([0.0, 0.3, 1.0, 1.0, 2.0])
    vibrato = rng.uniform(0, 0.012) * np.sin(2 * np.pi * rng.uniform(4, 7) / RATE * np.arange(count))
    melody = rng.choice([0.01, 0.03, 0.1]) * wander(rng, count, 1.5)
    pitch = pitch_hz * np.exp(unsteadiness * (vibrato + melody + 0.005 * wander(rng, count, 80)))
    half_phase = np.pi * (np.cumsum(pitch / RATE) % 1) + 1e-6
    harmonics = int(RATE / 2 / pitch.max())
    pulses = (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(2 * harmonics)
    return pulses * np.exp(unsteadiness * (0.1 * wander(rng, count, 1) + 0.03 * wander(rng, count, 30)))


class Voice:
    """One synthetic speaker, from a large man to a small child."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng
        self._scale = rng.normal(*[(1.0, 0.04), (1.16, 0.04), (1.32, 0.06)][rng.choice(3, p=[0.43, 0.4, 0.17])])
        self._pitch_hz = np.interp(self._scale, [1.0, 1.16, 1.32], [112, 200, 265]) * rng.lognormal(0, 0.15)
        self._higher = _HIGHER_FORMANTS * rng.lognormal(0, 0.04, len(_HIGHER_FORMANTS))
        self._in_parallel = rng.random() < 0.4

    def say(self, vowels: str, frames: int) -> Clip:
        """Hold one vowel, or glide through several."""
        rng = self._rng
        # Each vowel is held for its share of the time, and the glides take the rest.
        shares = np.cumsum([0, *(rng.uniform(0.1, 1) * (2 if i % 2 else 1) for i in range(2 * len(vowels) - 1))])
        place = np.interp(np.linspace(0, shares[-1], frames), shares, np.arange(2 * len(vowels)) // 2)
        blend = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(len(vowels))))

        labels = np.zeros(frames, LABELS)
        labels["posture"], labels["speech"], labels["held"] = blend @ [vowel_posture(vowel) for vowel in vowels], 1, 1
        phones = np.array([PHONES.index(_NEAREST_ENGLISH[v]) if v in _NEAREST_ENGLISH else UNKNOWN for v in vowels])
        labels["phone"] = np.where(blend.max(1) > 0.8, phones[blend.argmax(1)], UNKNOWN)

        lower = blend @ [VOWEL_FORMANTS[vowel] * rng.lognormal(0, [0.06, 0.04, 0.035]) for vowel in vowels]
        higher = np.broadcast_to(self._higher, (frames, len(self._higher)))
        formants = self._scale * np.hstack([lower, higher])
        filtered = self._side_by_side if self._in_parallel else _resonate
        samples = filtered(self._source(frames), *self._tract(formants))
        return Clip(_levelled(samples), labels).faded(rng.uniform(40, 900), rng.uniform(100, 1600))

    def _source(self, frames: int) -> np.ndarray:
        rng = self._rng
        pulses = glottal_pulses(rng, self._pitch_hz * rng.lognormal(0, 0.1), frames)
        # The glottis falls 12 dB an octave and the lips rise 6; a soft voice falls faster, a pressed one slower.
        voiced = lfilter([1], np.poly([rng.uniform(0.8, 0.98), rng.uniform(-0.2, 0.7)]), pulses)
        return voiced / voiced.std() + 10 ** rng.uniform(-3.5, -1.3) * rng.standard_normal(len(voiced))

    def _side_by_side(self, source: np.ndarray, formants: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
        """Each formant at a strength of its own, so that only where they lie tells the vowel."""
        rng, source = self._rng, np.diff(source, prepend=0)
        steepness, fall_db, samples = rng.integers(1, 6), rng.uniform(2, 8), np.zeros_like(source)
        for formant in range(len(bandwidths)):
            repeated = [formant] * steepness
            peak = _resonate(source, np.ascontiguousarray(formants[:, repeated]), steepness**0.6 * bandwidths[repeated])
            samples += (-1) ** formant * 10 ** (rng.normal(-fall_db * formant, 3) / 20) * peak / peak.std()
        return samples

    def _tract(self, formants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Formants and bandwidths. Fewer than fill the band make a duller voice."""
        count = np.count_nonzero(formants[0] < self._rng.choice([4200, 5000, 6500, 7800, 7800]))
        widths = (
            _BANDWIDTHS * self._scale * self._rng.lognormal(0, 0.25) * self._rng.lognormal(0, 0.25, len(_BANDWIDTHS))
        )
        return np.ascontiguousarray(formants[:, :count]), widths[:count]


def _levelled(samples: np.ndarray) -> np.ndarray:
    """Even out the level over half seconds, which the formants of a glide would swing by 20 dB."""
    power = np.square(samples).reshape(-1, HOP).mean(1)
    window = np.hanning(FRAME_RATE // 2)
    smooth = np.convolve(np.pad(power, len(window) // 2, "edge"), window / window.sum(), "valid")
    return (samples / np.sqrt(np.interp(np.arange(len(samples)) / HOP, np.arange(len(smooth)), smooth))).astype("f4")


@numba.njit
def _resonate(source: np.ndarray, formants: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """A cascade of two-pole resonators, retuned each frame."""
    samples = source.copy()
    for formant in range(len(bandwidths)):
        radius, last, before = np.exp(-np.pi * bandwidths[formant] / RATE), 0.0, 0.0
        for frame in range(len(formants)):
            pull = 2 * radius * np.cos(2 * np.pi * formants[frame, formant] / RATE)
            for i in range(frame * HOP, (frame + 1) * HOP):
                samples[i] = (1 - pull + radius**2) * samples[i] + pull * last - radius**2 * before
                last, before = samples[i], last
    return samples
