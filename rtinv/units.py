"""The clock that every part of rtinv shares."""

RATE = 16_000  # samples a second, after resampling
FRAME_RATE = 100
HOP = RATE // FRAME_RATE
HOP_MS = 1000 // FRAME_RATE
