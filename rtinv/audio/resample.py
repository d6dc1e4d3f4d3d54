"""A streaming polyphase resampler to 16 kHz, which also removes DC and samples that are not finite."""

import math
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from rtinv.audio.dot import dot
from rtinv.compiled import entry_kernel, kernel
from rtinv.errors import RtinvError
from rtinv.units import RATE

LOWEST_RATE, HIGHEST_RATE = 8_000, 192_000
_REACH_MS = 2  # the filter's half length, and so its delay
_KAISER_BETA = 7.0  # about 70 dB of stop band
_MOST_PHASES = 1024  # every usual rate needs fewer; an odd one takes the nearest
DC_CORNER_HZ = 5.0
LOUDEST, _QUIETEST = 1e9, 1e-12  # beyond these, powers overflow or turn into slow denormals
_RING = 1024

RESAMPLER = np.dtype(
    [
        ("rate", np.int64),
        ("heard", np.int64),
        ("due", np.int64),  # the next output lies at input sample due + fraction / RATE
        ("fraction", np.int64),
        ("dc", np.float64),
        ("ring", np.float32, 2 * _RING),  # written twice, so that any stretch of it is contiguous
    ],
    align=True,
)


def checked_rate(rate: Any) -> int:
    if not isinstance(rate, Real) or not LOWEST_RATE <= float(rate) <= HIGHEST_RATE or rate % 1:
        raise RtinvError(f"the sample rate must be a whole number from {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {rate}")
    return int(float(rate))


def new_resampler(rate: int) -> np.ndarray:
    state = np.zeros(1, RESAMPLER)
    state["rate"] = rate
    return state


def reach(rate: int) -> int:
    """How many input samples the filter looks ahead."""
    return 0 if rate == RATE else rate * _REACH_MS // 1000


@lru_cache(maxsize=16)
def filter_taps(rate: int) -> np.ndarray:
    """A Kaiser-windowed sinc for each position between two input samples: (phases, taps)."""
    if rate == RATE:
        return np.ones((1, 1), np.float32)
    phases, half = min(RATE // math.gcd(RATE, rate), _MOST_PHASES), reach(rate)
    distance = np.arange(1 - half, half + 1) - np.arange(phases)[:, None] / phases
    taps = np.sinc(distance * min(1, RATE / rate)) * np.i0(_KAISER_BETA * np.sqrt(1 - (distance / half) ** 2))
    return (taps / taps.sum(1, keepdims=True)).astype(np.float32)


@kernel
def resample(taps: np.ndarray, state: Any, samples: np.ndarray, last: bool, out: np.ndarray) -> int:
    """Write the 16 kHz samples that these complete to `out`, and return how many. `last` drains the filter."""
    phases, width = taps.shape
    ring, heard, due, fraction, dc = state.ring, state.heard, state.due, state.fraction, state.dc
    leak = 2 * math.pi * DC_CORNER_HZ / state.rate
    made = 0
    for i in range(len(samples) + (width // 2 if last else 0)):
        clean = 0.0
        if i < len(samples) and abs(samples[i]) < LOUDEST:
            if heard == 0:
                dc = samples[i]  # so that an offset is no click
            clean = samples[i] - dc
            dc = (1 - leak) * dc + leak * (samples[i] + _QUIETEST / 2)
        clean = clean if abs(clean) > _QUIETEST else 0.0
        if width == 1:
            out[made] = clean
            heard, made = heard + 1, made + 1
            continue
        ring[heard & (_RING - 1)] = ring[(heard & (_RING - 1)) + _RING] = clean
        heard += 1
        while due + width // 2 < heard:
            recent, phase = ring[(heard - width) & (_RING - 1) :], taps[fraction * phases // RATE]
            out[made] = dot(phase, recent, width)
            made += 1
            steps, fraction = divmod(fraction + state.rate, RATE)
            due += steps
    state.heard, state.due, state.fraction, state.dc = heard, due, fraction, dc
    return made


@entry_kernel
def _resample_whole(taps: np.ndarray, state: np.ndarray, samples: np.ndarray, out: np.ndarray) -> int:
    return resample(taps, state[0], samples, True, out)


def resampled(samples: np.ndarray, rate: int) -> np.ndarray:
    """A whole mono sound at 16 kHz, exactly as a stream's front end hears it."""
    rate = checked_rate(rate)
    out = np.empty(-(-len(samples) * RATE // rate), np.float32)
    _resample_whole(filter_taps(rate), new_resampler(rate), np.ascontiguousarray(samples, np.float32), out)
    return out
