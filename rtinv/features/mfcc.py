"""MFCCs with deltas, periodicity and context, computed incrementally in ring buffers."""

import math
from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.dot import LANES, dot
from rtinv.compiled import Float, entry_kernel, fmax, kernel
from rtinv.errors import RtinvError
from rtinv.features.loudness import LOUDNESS, speech_by_level, voice_powers
from rtinv.features.periodicity import PAST, PERIODICITIES, PERIODICITY, periodicities, pitch_period
from rtinv.features.spectrum import BANDS, BINS, FFT_SIZE, WINDOW, paired_spectra, power_spectrum
from rtinv.units import HOP, HOP_MS, RATE

CEPSTRA = 13  # as published; a model may keep up to BANDS
LONGEST_CONTEXT = 11
LEVEL, LOUD, FIRST_FEATURE = 0, 1, 2  # the columns of a row: dB of full scale, speech by level, then the features

LEAST_POWER = np.float32(1e-10)  # librosa's
RELATIVE_FLOOR = np.float32(10**-5.7)  # hides what codecs and 8-bit rounding do far below the voice
RUMBLE_BANDS = 1  # left out of the voice's power; with more, a deep voice would pass for a distant one
_HISTORY = 16  # frames: the longest context with its deltas
_RING = 1024  # samples: a window and its past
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
        ("samples", np.float32, 2 * _RING),  # written twice, so that any window of it is contiguous
        ("fft", np.float32, (2, 2 * FFT_SIZE)),
        ("power", np.float32, BINS),
        ("mel", np.float32, BANDS),
        ("periodicity", PERIODICITY),
        ("periodicities", np.float32, (_HISTORY, PERIODICITIES)),
    ],
    align=True,
)


class FrontEnd(NamedTuple):
    """A model's way of hearing. Make one with `front_end`."""

    bands: np.ndarray  # (BANDS, 2): the first bin of each mel filter, and its number of bins
    filters: np.ndarray  # the filters' weights, end to end
    standard: np.ndarray  # (2, features): mean, and 1 / SD
    cepstra: int
    context: int
    relative_level: bool  # measure power against the speaker's own, so that gain does not matter
    periodicity: bool

    @property
    def width(self) -> int:
        """The features of a frame with its context."""
        return self.context * self.standard.shape[1]


def feature_count(cepstra: int, periodicity: bool) -> int:
    """Of one frame, without its context: the cepstra, both their deltas, and then any periodicities."""
    return 3 * cepstra + PERIODICITIES * periodicity


def front_end(
    mel_filters: np.ndarray,
    mean: np.ndarray | float = 0.0,
    sd: np.ndarray | float = 1.0,
    *,
    cepstra: int = CEPSTRA,
    context: int = 1,
    relative_level: bool = False,
    periodicity: bool = False,
) -> FrontEnd:
    """`mel_filters` is (BANDS, BINS); `mean` and `sd` are scalars, or hold a value for each feature."""
    if not 1 <= cepstra <= BANDS:
        raise RtinvError(f"there must be 1 to {BANDS} cepstra, not {cepstra}")
    if not 1 <= context <= LONGEST_CONTEXT:
        raise RtinvError(f"the context must be 1 to {LONGEST_CONTEXT} frames, not {context}")
    if mel_filters.shape != (BANDS, BINS) or (mel_filters < 0).any() or np.min(sd) <= 0:
        raise RtinvError(f"features need {BANDS} non-negative mel filters of {BINS} bins, and SDs above zero")
    # With zeros up to whole vectors, since the odd bins would cost more than all the rest.
    sizes = np.minimum([math.ceil(len(np.trim_zeros(band)) / LANES) * LANES for band in mel_filters], BINS)
    bands = np.column_stack([np.minimum((mel_filters > 0).argmax(1), BINS - sizes), sizes]).astype(np.uint16)
    used = [band[first : first + size] for band, (first, size) in zip(mel_filters, bands, strict=True)]
    standard = np.empty((2, feature_count(cepstra, periodicity)), np.float32)
    standard[0], standard[1] = mean, 1 / sd
    filters = np.concatenate(used, dtype=np.float32)
    return FrontEnd(bands, filters, standard, int(cepstra), int(context), bool(relative_level), bool(periodicity))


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
            at = (state.heard + i) & (_RING - 1)
            ring[at] = ring[at + _RING] = samples[taken + i] if taken + i < len(samples) else np.float32(0)
        taken += arriving
        state.heard += arriving
        if ended or arriving < wanted:
            return made
        _analyse(front, state)


@kernel
def _analyse(front: FrontEnd, state: Any) -> None:
    """Add the cepstrum, periodicities and level of the window that has just filled."""
    mel, pair, slot = state.mel, state.periodicity, state.analysed % _HISTORY
    sound = state.samples[(state.heard - WINDOW - PAST) & (_RING - 1) :]
    if front.periodicity:
        period = pitch_period(pair, state.analysed, sound)
        mean_square = paired_spectra(sound[PAST:], sound[PAST - period :], state.fft, state.power, pair.spectra)
        for row in range(len(pair.spectra)):
            _in_bands(front, pair.spectra[row], pair.mels[row])
    else:
        period, mean_square = 0, power_spectrum(sound[PAST:], state.fft, state.power)
    _in_bands(front, state.power, mel)

    reference: Float = np.float32(1)
    floor: Float = LEAST_POWER
    if front.relative_level:
        voice_power = np.float32(0)
        for band in range(RUMBLE_BANDS, BANDS):
            voice_power += mel[band]
        reference, fading = voice_powers(state.loudness, state.analysed, voice_power)
        floor = RELATIVE_FLOOR * fading
    if front.periodicity:
        periodicities(pair, mel, period, floor, state.periodicities[slot])
    for band in range(BANDS if front.relative_level else 0):
        mel[band] = (mel[band] + floor) / reference
    for band in range(BANDS):
        mel[band] = DB * math.log(fmax(mel[band], LEAST_POWER))
    for order in range(front.cepstra):
        state.cepstra[slot, order] = dot(DCT[order], mel, BANDS)

    level_db = DB * math.log(fmax(mean_square, LEAST_POWER))
    state.levels[slot, LEVEL], state.levels[slot, LOUD] = level_db, speech_by_level(state.loudness, level_db)
    state.analysed += 1


@kernel
def _in_bands(front: FrontEnd, spectrum: np.ndarray, mel: np.ndarray) -> None:
    weights = front.filters
    for band in range(BANDS):
        bins = np.int64(front.bands[band, 1])
        mel[band], weights = dot(weights, spectrum[front.bands[band, 0] :], bins), weights[bins:]


@kernel
def _stack(front: FrontEnd, state: Any, row: np.ndarray) -> None:
    """Write the next frame: the features of each frame of its context, standardised. Edges repeat."""
    newest, cepstra, features = state.analysed - 1, front.cepstra, front.standard.shape[1]
    row[LEVEL], row[LOUD] = state.levels[state.emitted % _HISTORY, LEVEL], state.levels[state.emitted % _HISTORY, LOUD]
    for place in range(front.context):
        frame = min(max(state.emitted - front.context // 2 + place, 0), newest)
        before, now = state.cepstra[max(frame - 1, 0) % _HISTORY], state.cepstra[frame % _HISTORY]
        later = min(frame + 1, newest) % _HISTORY
        after, out = state.cepstra[later], row[FIRST_FEATURE + place * features :]
        for order in range(cepstra):
            out[order] = now[order]
            out[cepstra + order] = (after[order] - before[order]) * np.float32(0.5)
            out[2 * cepstra + order] = (after[order] - now[order]) - (now[order] - before[order])
        for i in range(features - 3 * cepstra):
            out[3 * cepstra + i] = state.periodicities[later, i]  # they look back a period, so the latest fit best
        for i in range(features):
            out[i] = (out[i] - front.standard[0, i]) * front.standard[1, i]
    state.emitted += 1
