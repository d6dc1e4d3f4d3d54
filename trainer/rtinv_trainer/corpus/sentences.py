"""Finds the speech in a take, and the sentences in the speech."""

import numpy as np
from scipy.ndimage import binary_closing, uniform_filter1d

from rtinv.features.spectrum import WINDOW
from rtinv.units import FRAME_RATE, HOP
from rtinv_trainer.corpus.file import Span

LONGEST_SENTENCE = 20 * FRAME_RATE
_MARGIN, _SHORTEST_SOUND, _LONGEST_CLOSURE = 5, 10, 16  # frames
_SPEECH_RANGE_DB, _ABOVE_ROOM_DB, _QUIETEST_DB = 30, 6, -90


def speech_by_level(audio: np.ndarray) -> np.ndarray:
    """For each frame, whether it is near the take's loud ones and clear of its quiet ones, or a closure among such."""
    level_db = 10 * np.log10(np.abs(uniform_filter1d(np.square(audio, dtype=float), WINDOW)[::HOP]) + 1e-12)
    room_db, loud_db = np.percentile(level_db, [2, 98])
    clear_db = min(room_db + _ABOVE_ROOM_DB, loud_db - _ABOVE_ROOM_DB)
    loud = np.pad(level_db > max(loud_db - _SPEECH_RANGE_DB, clear_db, _QUIETEST_DB), _LONGEST_CLOSURE)
    return binary_closing(loud, np.ones(_LONGEST_CLOSURE))[_LONGEST_CLOSURE:-_LONGEST_CLOSURE]


def sentences_in(speech: np.ndarray, pause_frames: float) -> list[Span]:
    """Cut at every pause this long, and at shorter ones where a sentence would be too long."""
    sounds = np.flatnonzero(np.diff(np.r_[False, speech, False])).reshape(-1, 2)
    pauses = sounds[1:, 0] - sounds[:-1, 1]
    groups = np.split(sounds, 1 + np.flatnonzero(pauses >= max(pause_frames, 2 * _MARGIN))) if len(sounds) else []
    spans = [span for group in groups for span in _short_enough(group) if span.frames >= _SHORTEST_SOUND]
    starts = [max(start - _MARGIN, 0) for start, _ in spans]
    limits = [*starts[1:], len(speech)]
    return [
        Span(start, min(span.stop + _MARGIN, limit)) for start, span, limit in zip(starts, spans, limits, strict=False)
    ]


def _short_enough(sounds: np.ndarray) -> list[Span]:
    whole = Span(int(sounds[0, 0]), int(sounds[-1, 1]))
    if whole.frames <= LONGEST_SENTENCE:
        return [whole]
    if len(sounds) == 1:
        middle = sum(whole) // 2
        sounds = np.array([[whole.start, middle], [middle, whole.stop]])
    pauses = sounds[1:, 0] - sounds[:-1, 1]
    centrality = np.minimum(sounds[1:, 0] - whole.start, whole.stop - sounds[1:, 0])  # so that ties halve it
    cut = 1 + np.lexsort((centrality, pauses))[-1]
    return _short_enough(sounds[:cut]) + _short_enough(sounds[cut:])
