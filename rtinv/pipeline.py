"""The one compiled call behind `Stream.push`: resample, features, network, walls."""

import math
from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.resample import LOWEST_RATE, RESAMPLER, filter_taps, reach, resample
from rtinv.compiled import entry_kernel, kernel
from rtinv.features.mfcc import FEATURE_STATE, FIRST_FEATURE, LEVEL, LONGEST_CONTEXT, LOUD, FrontEnd, extract
from rtinv.frames import EXTRA_POINTS, LEVEL_AT, PHONE_AT, SPEECH_AT
from rtinv.network.layers import Workspace
from rtinv.network.packing import new_workspace
from rtinv.network.step import ABSENT, PREVIOUS, SPARE, WINDOW, ZERO, Network, step
from rtinv.network.walls import Walls, confine
from rtinv.units import HOP, RATE

_BLOCK = 1024  # input samples at a time, so that the buffers between stages stay small
_MOST_RESAMPLED = (_BLOCK + reach(LOWEST_RATE)) * RATE // LOWEST_RATE + 1

STREAM_STATE = np.dtype(
    [
        ("chunk", np.int64),
        ("window", np.int64),  # chunk + lookahead
        ("emitted", np.int64),
        ("held", np.int64),  # frames waiting in the window,
        ("known", np.int64),  # and how far `step` has got with them
        ("prepared", np.int64),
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


class StreamMemory(NamedTuple):
    state: np.ndarray  # (1,) STREAM_STATE
    taps: np.ndarray
    features: np.ndarray  # the frames of one block, on their way to the network
    work: Workspace  # its records from PREVIOUS on are a ring, by frame number
    rows: np.ndarray  # (records, 1), for `step`


def new_memory(engine: Engine, rate: int, chunk: int, lookahead: int) -> StreamMemory:
    state = np.zeros(1, STREAM_STATE)
    state["chunk"], state["window"], state["resampler"]["rate"] = chunk, chunk + lookahead, rate
    frames = _MOST_RESAMPLED // HOP + LONGEST_CONTEXT
    features = np.zeros((frames, FIRST_FEATURE + engine.front.width), np.float32)
    rows = np.zeros((WINDOW + chunk + lookahead, 1), np.int64)
    rows[ZERO], rows[SPARE] = ZERO, SPARE
    return StreamMemory(state, filter_taps(rate), features, new_workspace(engine.network, len(rows)), rows)


@entry_kernel
def advance(engine: Engine, memory: StreamMemory, samples: np.ndarray, last: bool, out: np.ndarray, made: int) -> int:
    """Write the frames that these samples release to `out`, from row `made`, and return their end. `last` frees all."""
    state = memory.state[0]
    for start in range(0, max(len(samples), 1), _BLOCK):
        ending = last and start + _BLOCK >= len(samples)
        count = resample(memory.taps, state.resampler, samples[start : start + _BLOCK], ending, state.resampled)
        for frame in range(extract(engine.front, state.features, state.resampled[:count], ending, memory.features)):
            features, record = memory.features[frame], memory.work.records[_record_of(state, state.held)]
            for i in range(len(features)):
                record[i] = features[i]
            state.held += 1
            if state.held == state.window:
                made += _release_chunk(engine, memory, out[made:])
    while last and state.held:
        made += _release_chunk(engine, memory, out[made:])
    return made


@kernel
def _record_of(state: Any, place_in_window: int) -> int:
    return PREVIOUS + (state.emitted + place_in_window) % (state.window + 1)


@kernel
def _release_chunk(engine: Engine, memory: StreamMemory, out: np.ndarray) -> int:
    state = memory.state[0]
    chunk, rows = min(state.chunk, state.held), memory.rows[: WINDOW + state.held]
    for place in range(-1, state.held):
        rows[WINDOW + place, 0] = _record_of(state, place)
    state.prepared = step(engine.network, memory.work, rows, state.known, state.prepared, chunk) - chunk
    for frame in range(chunk):
        _read_out(engine.network.plan[0], engine.walls, memory.work.records[rows[WINDOW + frame, 0]], out[frame])
    state.emitted += chunk
    state.known = state.held = state.held - chunk
    return chunk


@kernel
def _read_out(plan: Any, walls: Walls, record: np.ndarray, row: np.ndarray) -> None:
    """Fill one row of `Frames` from a finished record."""
    confine(walls, record[plan.contour :], row)
    likeliest = 0
    for phone in range(plan.phones):
        if record[plan.phone + phone] > record[plan.phone + likeliest]:
            likeliest = phone
    extra = row[len(row) - EXTRA_POINTS :]
    extra[LEVEL_AT], extra[PHONE_AT] = record[LEVEL], likeliest
    extra[SPEECH_AT] = record[LOUD] if plan.speech == ABSENT else 1 / (1 + math.exp(-record[plan.speech]))
