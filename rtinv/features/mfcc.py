"""MFCCs with deltas and context, computed incrementally in ring buffers."""

import math
from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.dot import dot
from rtinv.compiled import entry_kernel, fmax, kernel
from rtinv.errors import RtinvError
from rtinv.features.loudness import LOUDNESS, reference_power, speech_by_level
from rtinv.features.spectrum import BINS, FFT_SIZE, WINDOW, power_spectrum
from rtinv.units import HOP, HOP_MS, RATE

BANDS = 40
CEPSTRA = 13  # as published; a model may keep up to BANDS
LONGEST_CONTEXT = 11
LEVEL, LOUD, FIRST_FEATURE = 0, 1, 2  # the columns of a row: dB of full scale, speech by level, then the features

LEAST_POWER = np.float32(1e-10)  # librosa's
RELATIVE_FLOOR = np.float32(10**-5.9)  # hides what codecs and 8-bit rounding do far below the voice
RUMBLE_BANDS = 1  # left out of the voice's power; with more, a deep voice would pass for a distant one
_HISTORY = 16  # frames: the longest context with its deltas
DB = np.float32(10 / math.log(10))
DCT = (np.sqrt(2 / BANDS) * np.cos(np.pi / BANDS * np.outer(range(BANDS), np.arange(BANDS) + 0.5))).astype("f4")
DCT[0] /= np.sqrt(2)

FEATURE_STATE = np.dtype(
    [
        ("heard", np.int64),
        ("analysed", np.int64),
        ("emitted", np.int64),
        ("loudness", LOUDNESS),
        ("levels", np.float32, (_HISTORY, 2)),
        ("cepstra", np.float32, (_HISTORY, BANDS)),
        ("samples", np.float32, 2 * FFT_SIZE),  # written twice, so that any window of it is contiguous
        ("fft", np.float32, (2, 2 * FFT_SIZE)),
        ("power", np.float32, BINS),
        ("mel", np.float32, BANDS),
    ],
    align=True,
)


class FrontEnd(NamedTuple):
    """A model's way of hearing. Make one with `front_end`."""

    bands: np.ndarray  # (BANDS, 2): the first bin of each mel filter, and its number of bins
    filters: np.ndarray  # the filters' weights, end to end
    standard: np.ndarray  # (2, 3 * cepstra): mean, and 1 / SD
    cepstra: int
    context: int
    relative_level: bool  # measure power against the speaker's own, so that gain does not matter

    @property
    def width(self) -> int:
        """The features of a frame: each cepstrum of its context, with both deltas."""
        return self.context * 3 * self.cepstra


def front_end(
    mel_filters: np.ndarray,
    mean: np.ndarray | float = 0.0,
    sd: np.ndarray | float = 1.0,
    *,
    cepstra: int = CEPSTRA,
    context: int = 1,
    relative_level: bool = False,
) -> FrontEnd:
    """`mel_filters` is (BANDS, BINS); `mean` and `sd` are scalars or (3 * cepstra,)."""
    if not 1 <= cepstra <= BANDS:
        raise RtinvError(f"there must be 1 to {BANDS} cepstra, not {cepstra}")
    if not 1 <= context <= LONGEST_CONTEXT:
        raise RtinvError(f"the context must be 1 to {LONGEST_CONTEXT} frames, not {context}")
    if mel_filters.shape != (BANDS, BINS) or (mel_filters < 0).any() or np.min(sd) <= 0:
        raise RtinvError(f"features need {BANDS} non-negative mel filters of {BINS} bins, and SDs above zero")
    used = [np.trim_zeros(band) for band in mel_filters]
    bands = np.column_stack([(mel_filters > 0).argmax(1), [len(band) for band in used]]).astype(np.uint16)
    standard = np.empty((2, 3 * cepstra), np.float32)
    standard[0], standard[1] = mean, 1 / sd
    filters = np.concatenate(used, dtype=np.float32)
    return FrontEnd(bands, filters, standard, int(cepstra), int(context), bool(relative_level))


def feature_delay_ms(context: int) -> float:
    """Half a window, one frame for the deltas, and the later half of the context."""
    return 1000 * WINDOW / 2 / RATE + HOP_MS + HOP_MS * ((context - 1) // 2)


def features_of(front: FrontEnd, samples: np.ndarray) -> np.ndarray:
    """A whole sound's features, (1 + n // HOP, front.width), from samples that `resampled` gave."""
    rows = np.empty((1 + len(samples) // HOP, FIRST_FEATURE + front.width), np.float32)
    _extract_whole(front, np.zeros(1, FEATURE_STATE), np.ascontiguousarray(samples, np.float32), rows)
    return rows[:, FIRST_FEATURE:]


@entry_kernel
def _extract_whole(front: FrontEnd, state: np.ndarray, samples: np.ndarray, rows: np.ndarray) -> int:
    return extract(front, state[0], samples, True, rows)


@kernel
def extract(front: FrontEnd, state: Any, samples: np.ndarray, last: bool, rows: np.ndarray) -> int:
    """Write the frames that these samples complete to `rows`, and return how many. `last` ends the sound."""
    future = (front.context - 1) // 2 + 1
    frames_in_all = 1 + (state.heard + len(samples)) // HOP
    ring, taken, made = state.samples, 0, 0
    while True:
        ended = last and state.analysed == frames_in_all
        while state.emitted + (0 if ended else future) < state.analysed:
            _stack(front, state, rows[made])
            made += 1
        wanted = state.analysed * HOP + WINDOW // 2 - state.heard
        arriving = wanted if last else min(wanted, len(samples) - taken)
        for i in range(arriving):
            at = (state.heard + i) & (FFT_SIZE - 1)
            ring[at] = ring[at + FFT_SIZE] = samples[taken + i] if taken + i < len(samples) else np.float32(0)
        taken += arriving
        state.heard += arriving
        if ended or arriving < wanted:
            return made
        _analyse(front, state)


@kernel
def _analyse(front: FrontEnd, state: Any) -> None:
    """Add the cepstrum and level of the window that has just filled."""
    mel, slot = state.mel, state.analysed % _HISTORY
    mean_square = power_spectrum(state.samples[(state.heard - WINDOW) & (FFT_SIZE - 1) :], state.fft, state.power)
    weights, voice_power = front.filters, np.float32(0)
    for band in range(BANDS):
        power, bins = state.power[front.bands[band, 0] :], np.int64(front.bands[band, 1])
        mel[band], weights = dot(weights, power, bins), weights[bins:]
        voice_power += mel[band] if band >= RUMBLE_BANDS else np.float32(0)

    if front.relative_level:
        reference = reference_power(state.loudness, state.analysed, voice_power)
        for band in range(BANDS):
            mel[band] = mel[band] / reference + RELATIVE_FLOOR
    for band in range(BANDS):
        mel[band] = DB * math.log(fmax(mel[band], LEAST_POWER))
    for order in range(front.cepstra):
        state.cepstra[slot, order] = dot(DCT[order], mel, BANDS)

    level_db = DB * math.log(fmax(mean_square, LEAST_POWER))
    state.levels[slot, LEVEL], state.levels[slot, LOUD] = level_db, speech_by_level(state.loudness, level_db)
    state.analysed += 1


@kernel
def _stack(front: FrontEnd, state: Any, row: np.ndarray) -> None:
    """Write the next frame: each frame of its context with both deltas, standardised. Edges repeat."""
    newest, cepstra = state.analysed - 1, front.cepstra
    row[LEVEL], row[LOUD] = state.levels[state.emitted % _HISTORY, LEVEL], state.levels[state.emitted % _HISTORY, LOUD]
    for place in range(front.context):
        frame = min(max(state.emitted - front.context // 2 + place, 0), newest)
        before, now = state.cepstra[max(frame - 1, 0) % _HISTORY], state.cepstra[frame % _HISTORY]
        after = state.cepstra[min(frame + 1, newest) % _HISTORY]
        out = row[FIRST_FEATURE + place * 3 * cepstra :]
        for order in range(cepstra):
            out[order] = now[order]
            out[cepstra + order] = (after[order] - before[order]) * np.float32(0.5)
            out[2 * cepstra + order] = (after[order] - now[order]) - (now[order] - before[order])
        for i in range(3 * cepstra):
            out[i] = (out[i] - front.standard[0, i]) * front.standard[1, i]
    state.emitted += 1
