"""How loud the speaker and the room have been, from the past alone."""

import math
from typing import Any

import numpy as np

from rtinv.compiled import Float, fmax, fmin, kernel
from rtinv.units import FRAME_RATE

MEMORY_S = 30  # outlasts a learner's pauses, yet forgets a shout
SUSTAIN_FRAMES = 8  # a vowel lasts this long, and a knock does not
HEADROOM = 10.0  # no frame is more than 10 dB above the reference
SILENCE = 1e-12
ROOM_RISE_DB = 0.02  # a frame
QUIETEST_ROOM_DB, ABOVE_ROOM_DB, SURELY_SPEECH_DB = -72.0, 12.0, -35.0

LOUDNESS = np.dtype(
    [("recent", np.float32, SUSTAIN_FRAMES), ("peaks", np.float32, MEMORY_S), ("room_db", np.float32)], align=True
)


@kernel
def reference_power(state: Any, frame: int, power: Float) -> Float:
    """The greatest power sustained in the last MEMORY_S seconds. Unlike a running mean, it keeps a held vowel whole."""
    state.recent[frame % SUSTAIN_FRAMES] = power
    sustained = state.recent[0]
    for i in range(SUSTAIN_FRAMES):
        sustained = fmin(sustained, state.recent[i])
    second = frame // FRAME_RATE % MEMORY_S
    state.peaks[second] = fmax(state.peaks[second], sustained) if frame % FRAME_RATE else sustained
    reference = fmax(power / HEADROOM, SILENCE)
    for i in range(MEMORY_S):
        reference = fmax(reference, state.peaks[i])
    return reference


@kernel
def speech_by_level(state: Any, level_db: Float) -> float:
    """How surely a frame stands above the room's own level: `speech`, for a model with no head for it."""
    state.room_db = fmin(state.room_db + ROOM_RISE_DB, fmax(level_db, QUIETEST_ROOM_DB))
    threshold_db = fmin(state.room_db + ABOVE_ROOM_DB, SURELY_SPEECH_DB)
    return 1 / (1 + math.exp((threshold_db - level_db) / 2))
