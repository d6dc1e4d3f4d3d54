"""How loud the speaker and the room have been, from the past alone."""

import math
from typing import Any

import numpy as np

from rtinv.compiled import Float, fmax, fmin, kernel
from rtinv.units import FRAME_RATE

MEMORY_S = 30  # outlasts a learner's pauses
SLOT_FRAMES = FRAME_RATE // 4
SLOTS = MEMORY_S * FRAME_RATE // SLOT_FRAMES
REPEATS = 4  # slots: a second of speech fills them, and a bang, a cough or a shout does not
FRESH_SLOTS = 3  # how long any loud sound counts
SUSTAIN_FRAMES = 8  # a vowel lasts this long, and a knock does not
HEADROOM = 10.0  # no frame is more than 10 dB above the reference
SILENCE = 1e-12
FADE, DEEPEST_FADE = 10**-0.01, 10**-1.5  # 10 dB a second, by no more than 15 dB
ROOM_RISE_DB = 0.02  # a frame
QUIETEST_ROOM_DB, ABOVE_ROOM_DB, SURELY_SPEECH_DB = -72.0, 12.0, -35.0

LOUDNESS = np.dtype(
    [
        ("recent", np.float32, SUSTAIN_FRAMES),
        ("peaks", np.float32, SLOTS),
        ("remembered", np.float32),
        ("fading", np.float32),
        ("room_db", np.float32),
    ],
    align=True,
)


@kernel
def voice_powers(state: Any, frame: int, power: Float) -> tuple[Float, Float]:
    """The greatest power sustained just now, or several times in the last MEMORY_S seconds; and one that fades.

    Unlike a running mean, the first keeps a held vowel whole. The second is the present voice's, whoever spoke before.
    """
    state.recent[frame % SUSTAIN_FRAMES] = power
    sustained = state.recent[0]
    for i in range(SUSTAIN_FRAMES):
        sustained = fmin(sustained, state.recent[i])
    slot = frame // SLOT_FRAMES
    if frame % SLOT_FRAMES == 0:
        state.remembered, state.peaks[slot % SLOTS] = _reached_repeatedly(state.peaks), 0
    state.peaks[slot % SLOTS] = fmax(state.peaks[slot % SLOTS], sustained)
    present = fmax(sustained, fmax(power / HEADROOM, SILENCE))
    reference = fmax(state.remembered, present)
    for age in range(FRESH_SLOTS):
        reference = fmax(reference, state.peaks[(slot - age) % SLOTS])
    state.fading = fmin(reference, fmax(present, fmax(FADE * state.fading, DEEPEST_FADE * reference)))
    return reference, state.fading


@kernel
def _reached_repeatedly(peaks: np.ndarray) -> Float:
    """The greatest value that REPEATS of the peaks reach."""
    best = np.float32(0)
    for peak in peaks:
        if peak > best:
            reaching = 0
            for i in range(SLOTS):
                reaching += peaks[i] >= peak
            best = peak if reaching >= REPEATS else best
    return best


@kernel
def speech_by_level(state: Any, level_db: Float) -> float:
    """How surely a frame stands above the room's own level: `speech`, for a model with no head for it."""
    state.room_db = fmin(state.room_db + ROOM_RISE_DB, fmax(level_db, QUIETEST_ROOM_DB))
    threshold_db = fmin(state.room_db + ABOVE_ROOM_DB, SURELY_SPEECH_DB)
    return 1 / (1 + math.exp((threshold_db - level_db) / 2))
