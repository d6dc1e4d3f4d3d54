"""Gives a reader's voice the pitch and pace of a learner's, with the formants as they were.

The method is pitch-synchronous overlap-add (Moulines and Charpentier 1990).
"""

from typing import Any

import librosa
import numba
import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from rtinv.units import HOP, RATE
from rtinv_trainer.bundled.clip import Clip
from rtinv_trainer.postures.targets import PHONES, SILENCE

_VOICELESS = [PHONES.index(phone) for phone in (SILENCE, "P", "T", "K", "CH", "F", "TH", "S", "SH", "HH")]
_TRACKING: dict[str, Any] = {"fmin": 65, "fmax": 420, "sr": RATE // 2, "frame_length": 384, "hop_length": HOP // 2}
_VOICELESS_PERIOD = HOP // 2


def restyled(clip: Clip, pitch: np.ndarray, slowing: float) -> Clip:
    """Multiply the pitch of each voiced frame by `pitch`, and its length by `slowing`."""
    voiced = ~np.isin(clip.labels["phone"], _VOICELESS)
    pitch_hz = librosa.yin(clip.samples[::2], **_TRACKING)
    periods = np.where(voiced, RATE / median_filter(pitch_hz[: len(clip)], 5), _VOICELESS_PERIOD).astype(int)
    marks = _pulse_marks(uniform_filter1d(clip.samples, 9), periods, voiced)
    samples, sources = _overlap_add(clip.samples, marks, np.where(voiced, pitch, 1), np.where(voiced, slowing, 1))
    return clip.retimed(samples, sources)


@numba.njit(boundscheck=True)
def _pulse_marks(smooth: np.ndarray, periods: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """The peak of each pitch period, and even steps where there is no pitch."""
    marks = [0]
    while marks[-1] + 2 * periods[marks[-1] // HOP] < len(smooth):
        frame = marks[-1] // HOP
        leeway = periods[frame] // 6 if voiced[frame] else 0
        earliest = marks[-1] + periods[frame] - leeway
        marks.append(earliest + smooth[earliest : earliest + 2 * leeway + 1].argmax())
    return np.array(marks)


@numba.njit(boundscheck=True)
def _overlap_add(
    samples: np.ndarray, marks: np.ndarray, pitch: np.ndarray, slowing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pulses at their new spacing, and for each new frame the old one that it came from."""
    result = np.zeros(int(len(samples) * max(1, slowing.max())) + RATE // 10, np.float32)
    sources, old, new = np.zeros(len(result) // HOP), float(marks[1]), marks[1]
    middles = (marks[:-1] + marks[1:]) / 2
    while old < marks[-2]:
        pulse = np.searchsorted(middles, old)
        mark, frame = marks[pulse], marks[pulse] // HOP
        before, after = min(mark - marks[pulse - 1], new), marks[pulse + 1] - mark
        for i in range(-before, after):
            window = np.cos(np.pi / 2 * i / (after if i > 0 else before)) ** 2
            result[new + i] += samples[mark + i] * window / pitch[frame] ** 0.5
        step = int(after / pitch[frame])
        for reached in range(new // HOP + 1, (new + step) // HOP + 1):
            sources[reached] = (old + (reached * HOP - new) / slowing[frame]) / HOP
        old, new = old + step / slowing[frame], new + step
    return result, sources[: new // HOP + 1]
