"""A first guess at postures from a phone transcript. The tables are model-labelled, from phonetic descriptions."""

import csv
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rtinv_trainer.postures.articulation import PARAMETERS
from rtinv_trainer.textgrids import Interval

_SMOOTHING_FRAMES = 3.0


def _table(name: str) -> dict[str, np.ndarray]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    apex = 0.0  # only a closure moves it
    return {label: np.array([*(float(cell or "nan") for cell in cells), apex]) for label, *cells in rows}


# Vowels by IPA symbol: a man's first three formants in Hz, and the posture.
VOWEL_FORMANTS = {vowel: row[:3] for vowel, row in _table("vowels.csv").items()}
VOWEL_POSTURES = {vowel: row[3:] for vowel, row in _table("vowels.csv").items()}

_STEADY = _table("phone-targets.csv")  # NaN for an articulator that the phone leaves free
_GLIDES = {"AY": "ɑɪ", "AW": "ao", "OY": "ɔɪ", "EY": "ɛi", "OW": "ʌo"}
_ENDS = {phone: (target, target) for phone, target in _STEADY.items()}
_ENDS |= {phone: (VOWEL_POSTURES[glide[0]], VOWEL_POSTURES[glide[1]]) for phone, glide in _GLIDES.items()}

SILENCE = "sil"
PHONES = (SILENCE, *sorted(_ENDS))


def trajectory(phones: list[Interval], frames: int) -> np.ndarray:
    """(frames, parameters): each phone's target, with free articulators filled in from their neighbours, smoothed."""
    targets = np.full((frames, len(PARAMETERS)), np.nan)
    for start, stop, phone in phones:
        first, last = _ENDS[phone]
        progress = np.interp(np.linspace(0, 1, stop - start), [0.1, 0.85], [0, 1])
        targets[start:stop] = first + progress[:, None] * (last - first)
    for column in targets.T:
        known = np.flatnonzero(~np.isnan(column))
        column[:] = np.interp(np.arange(frames), known, column[known]) if len(known) else 0
    return gaussian_filter1d(targets, _SMOOTHING_FRAMES, axis=0)
