"""An utterance again, with full context, and how it lines up with a teacher's."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtinv.features.spectrum import FFT_SIZE, WINDOW
from rtinv.frames import SPEAKING, Frames
from rtinv.model import Model
from rtinv.practice.cues import Ruler
from rtinv.units import HOP, RATE

_RANGE_DB = 60.0
_BANDS = 16  # coarse enough to hide the pitch, which differs between a child and a teacher
_STRETCH_FRAMES = 15


class Take(NamedTuple):
    frames: Frames
    spectrogram: np.ndarray  # (n, 256) from 0 to 8 kHz; 1 is the loudest, and 0 is 60 dB below

    @classmethod
    def of(cls, model: Model, sound: np.ndarray) -> Self:
        """From a sound at 16 kHz."""
        emphasised = np.pad(sound - 0.97 * np.r_[0, sound[:-1]], WINDOW // 2)
        windows = sliding_window_view(emphasised, WINDOW)[::HOP] * np.hanning(WINDOW) ** 3
        power_db = 20 * np.log10(np.abs(np.fft.rfft(windows, FFT_SIZE)[:, :-1]) + 1e-6)
        loudest_db = max(power_db.max(), -_RANGE_DB)
        return cls(model.invert(sound, rate=RATE), np.maximum(1 + (power_db - loudest_db) / _RANGE_DB, 0))


class Comparison(NamedTuple):
    teacher_frame: np.ndarray  # (n,) for each of the pupil's frames
    distance_mm: np.ndarray  # (n,) 0 where neither speaks
    worst: slice  # the pupil's stretch that differs most
    hint: str  # for that stretch


def compare(model: Model, pupil: Take, teacher: Take) -> Comparison:
    """Align by sound and posture together: posture alone would bend time to hide the very errors that are sought."""
    ruler = Ruler(model)
    postures = _distances(*(ruler.coordinates(take.frames.points) for take in (pupil, teacher)))
    matched = align(postures + _distances(_timbre(pupil), _timbre(teacher)))

    difference = pupil.frames.points - teacher.frames.points[matched]
    speaking = np.maximum(pupil.frames.speech, teacher.frames.speech[matched]) > SPEAKING
    distance_mm = ruler.distance_mm(difference) * speaking
    length = min(_STRETCH_FRAMES, len(matched))
    start = int(sliding_window_view(distance_mm, length).sum(1).argmax())
    worst = slice(start, start + length)
    hint = ruler.hint(ruler.measures(difference[worst].mean(0, keepdims=True))[0])
    return Comparison(matched, distance_mm, worst, hint)


def align(cost: np.ndarray) -> np.ndarray:
    """Dynamic time warping: for each row, its cheapest column on the cheapest path from corner to corner."""
    total = np.full((cost.shape[0] + 1, cost.shape[1] + 1), np.inf)
    total[0, 0] = 0
    for row, costs in enumerate(cost, 1):
        entering = costs + np.minimum(total[row - 1, 1:], total[row - 1, :-1])
        along = np.cumsum(costs, dtype=float)  # steps within a row add up, so the best entry is a running minimum
        total[row, 1:] = along + np.minimum.accumulate(entering - along)

    on_path = np.zeros(cost.shape, bool)
    row, column = cost.shape
    while row:
        on_path[row - 1, column - 1] = True
        row, column = min((row - 1, column - 1), (row - 1, column), (row, column - 1), key=total.__getitem__)
    return np.where(on_path, cost, np.inf).argmin(1)


def _timbre(take: Take) -> np.ndarray:
    bands = take.spectrogram.reshape(len(take.spectrogram), _BANDS, -1).mean(-1)
    return bands - bands.mean(0)


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between each row of a and each of b, scaled to a mean of 1."""
    a, b = a - b.mean(0), b - b.mean(0)
    distances = np.sqrt(np.maximum(np.square(a).sum(1)[:, None] + np.square(b).sum(1) - 2 * a @ b.T, 0))
    return distances / (distances.mean() + 1e-9)
