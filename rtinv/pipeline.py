"""The one compiled call behind any push, of one stream or of many: resample, features, network, walls."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.resample import LOWEST_RATE, RESAMPLER, filter_taps, reach, resample
from rtinv.compiled import entry_kernel, inlined_kernel, kernel, specialised
from rtinv.features.mfcc import FEATURE_STATE, FIRST_FEATURE, LEVEL, LONGEST_CONTEXT, LOUD, FrontEnd, extract
from rtinv.frames import EXTRA_POINTS, LEVEL_AT, PHONE_AT, SPEECH_AT
from rtinv.network.layers import ZERO, Workspace
from rtinv.network.packing import new_workspace
from rtinv.network.products import GROUP
from rtinv.network.step import ABSENT, Network, step
from rtinv.network.walls import Walls, confine
from rtinv.network.window import END, FIRST, LATER, MARKS, RING, RING_SIZE, plan_chunk, record_of, slide
from rtinv.units import HOP, RATE

_BLOCK = 1024  # input samples at a time, so that the buffers between stages stay small
_MOST_RESAMPLED = (_BLOCK + reach(LOWEST_RATE)) * RATE // LOWEST_RATE + 1
_MOST_QUEUED = _MOST_RESAMPLED // HOP + LONGEST_CONTEXT

# One stream's turn in a call is a row of these integers. Like a slice's, STOP may lie beyond the samples.
TURN_FIELDS = 7
PLACE, START, STOP, LAST, FIRST_ROW = range(5)  # its stretch of the samples, whether they end it, and its part of `out`
HEARD, MADE = 5, 6  # how many samples and frames the call has got through

STREAM_STATE = np.dtype(
    [
        ("chunk", np.int64),
        ("taps_at", np.int64),  # where the resampler's filter lies in `Memory.taps`
        ("taps_shape", np.int64, 2),
        ("queued", np.int64),  # frames of features from the last block,
        ("taken", np.int64),  # and how many of them are in the window
        ("ended", np.bool_),
        ("window", np.int64, MARKS),
        ("resampler", RESAMPLER),
        ("features", FEATURE_STATE),
        ("resampled", np.float32, _MOST_RESAMPLED),
    ],
    align=True,
)


class Engine(NamedTuple):
    """A model as the kernels read it, shared by all its streams."""

    front: FrontEnd
    network: Network
    walls: Walls


class Settings(NamedTuple):
    """One stream's, as `checked_settings` gives them."""

    rate: int
    chunk: int  # frames
    lookahead: int

    def most_held(self, last: bool) -> int:
        """How many frames a turn can release, beyond those that its own samples span."""
        return self.chunk + (self.lookahead + LONGEST_CONTEXT if last else 1)


class Memory(NamedTuple):
    """All that changes, for some streams. Each has a place, which is its row in these arrays."""

    states: np.ndarray  # (places,) STREAM_STATE
    queues: np.ndarray  # (places, _MOST_QUEUED, columns): features on their way to the network, and zeros to pad them
    due: np.ndarray  # (places, MARKS), for the windows of one step
    taps: np.ndarray  # the resamplers' filters, flat and end to end
    work: Workspace  # after ZERO, its records are shared equally among the places

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.states, self.queues, self.due, self.taps, *self.work))


def new_memory(engine: Engine, places: int, widest: Settings) -> Memory:
    """For streams with windows no longer than these settings give. It has the filter for their rate."""
    return Memory(
        np.zeros(places, STREAM_STATE),
        np.zeros((places, _MOST_QUEUED, FIRST_FEATURE + engine.front.width + GROUP), np.float32),
        np.zeros((places, MARKS), np.int64),
        filter_taps(widest.rate).ravel(),
        new_workspace(engine.network, 1 + places * _ring_size(widest)),
    )


def begin(memory: Memory, place: int, settings: Settings, taps_at: int = 0) -> None:
    """Start a stream in this place."""
    memory.states[place] = np.zeros((), STREAM_STATE)
    state, share = memory.states[place], (len(memory.work.records) - 1) // len(memory.states)
    state["chunk"], state["resampler"]["rate"] = settings.chunk, settings.rate
    state["taps_at"], state["taps_shape"] = taps_at, filter_taps(settings.rate).shape
    ring, size = ZERO + 1 + place * share, _ring_size(settings)
    state["window"][RING], state["window"][RING_SIZE] = ring, size
    memory.work.records[ring + size - 1] = 0  # frame -1


def _ring_size(settings: Settings) -> int:
    return 1 + settings.chunk + settings.lookahead  # the frame before the window holds the forward state


def machine_code(engine: Engine, memory: Memory) -> Callable[..., int]:
    """`advance`, for contiguous int64 turns and float32 samples and rows. It checks nothing."""
    arrays = np.zeros((0, TURN_FIELDS), np.int64), np.zeros(0, np.float32), np.zeros((0, 0, 2), np.float32)
    return specialised(advance, engine, memory, *arrays)


@entry_kernel
def advance(engine: Engine, memory: Memory, turns: np.ndarray, samples: np.ndarray, out: np.ndarray) -> int:
    """Take each turn's samples, write the frames that they release, and return how many there are in all."""
    for turn in turns:
        turn[HEARD] = turn[MADE] = 0
    made = 0
    while True:
        due = 0
        for turn in turns:
            if _fill_window(engine.front, memory, turn, samples[turn[START] : turn[STOP]]):
                _copy(memory.states[turn[PLACE]].window, memory.due[due])
                due += 1
        if not due:
            return made
        step(engine.network, memory.work, memory.due[:due])
        for turn in turns:
            made += _release_chunk(engine, memory, turn, out[turn[FIRST_ROW] :])


@inlined_kernel
def _fill_window(front: FrontEnd, memory: Memory, turn: np.ndarray, samples: np.ndarray) -> bool:
    """Listen until the stream's window is full or the turn is over, and return whether a chunk is due."""
    state, queue = memory.states[turn[PLACE]], memory.queues[turn[PLACE]]
    window = state.window
    while window[END] - window[FIRST] < window[RING_SIZE] - 1:
        if state.taken < state.queued:
            _copy(queue[state.taken], memory.work.records[record_of(window, window[END])])
            state.taken += 1
            window[END] += 1
        elif state.ended:
            break
        elif turn[HEARD] < len(samples) or turn[LAST]:
            _listen(front, memory.taps, state, turn, samples, queue)
        else:
            return False
    return plan_chunk(window, state.chunk)


@inlined_kernel
def _listen(
    front: FrontEnd, taps: np.ndarray, state: Any, turn: np.ndarray, samples: np.ndarray, queue: np.ndarray
) -> None:
    """Queue the features of the turn's next block."""
    block = samples[turn[HEARD] : turn[HEARD] + _BLOCK]
    turn[HEARD] += len(block)
    ended = state.ended = turn[LAST] != 0 and turn[HEARD] == len(samples)
    phases, width = state.taps_shape[0], state.taps_shape[1]
    own_taps = taps[state.taps_at : state.taps_at + phases * width].reshape(phases, width)
    count = resample(own_taps, state.resampler, block, ended, state.resampled)
    state.taken, state.queued = 0, extract(front, state.features, state.resampled[:count], ended, queue)


@inlined_kernel
def _release_chunk(engine: Engine, memory: Memory, turn: np.ndarray, out: np.ndarray) -> int:
    window = memory.states[turn[PLACE]].window
    chunk = window[LATER] - window[FIRST]
    for frame in range(window[FIRST], window[LATER]):
        _read_out(engine.network.plan[0], engine.walls, memory.work.records[record_of(window, frame)], out[turn[MADE]])
        turn[MADE] += 1
    if chunk:
        slide(window)
    return chunk


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _read_out(plan: Any, walls: Walls, record: np.ndarray, row: np.ndarray) -> None:
    """Fill one row of `Frames` from a finished record."""
    confine(walls, record[plan.contour :], row)
    likeliest, best = 0, np.float32(-np.inf)
    for phone, score in enumerate(record[plan.phone : plan.phone + plan.phones]):
        if score > best:
            likeliest, best = phone, score
    extra = row[len(row) - EXTRA_POINTS :]
    extra[LEVEL_AT], extra[PHONE_AT] = record[LEVEL], likeliest
    extra[SPEECH_AT] = record[LOUD] if plan.speech == ABSENT else 1 / (1 + math.exp(-record[plan.speech]))
