"""One step of the chunked Bi-LSTM: a window of chunk + lookahead frames in, the chunk's outputs out."""

from typing import Any, NamedTuple

import numpy as np

from rtinv.compiled import kernel
from rtinv.network.layers import DENSE, LSTM, Workspace, dense, lstm_start, lstm_step

ABSENT = -1  # as the column of a head

PLAN = np.dtype(
    [
        ("input", DENSE),
        ("forward1", LSTM),
        ("backward1", LSTM),
        # The second layer's projections come in halves, since no later window changes the half from forward1.
        ("backward2_from_forward1", DENSE),
        ("backward2", LSTM),
        ("forward2_from_forward1", DENSE),
        ("forward2", LSTM),
        # The columns of a record, and where the results are among them.
        ("columns", np.int32),
        ("contour", np.int32),
        ("speech", np.int32),
        ("phone", np.int32),
        ("phones", np.int32),
    ]
)

# Each stream's records, in a step's `rows`: one of zeros, a spare, the last frame emitted, and then the window.
ZERO, SPARE, PREVIOUS, WINDOW = 0, 1, 2, 3


class Network(NamedTuple):
    plan: np.ndarray  # (1,) PLAN
    head: np.ndarray  # the DENSE layers after the LSTMs, in order
    weights: np.ndarray  # every layer's int8 weights and float32 scales, as 32-bit words


@kernel
def step(network: Network, work: Workspace, rows: np.ndarray, known: int, prepared: int, chunk: int) -> int:
    """Run the window whose records `rows` (WINDOW + frames, streams) numbers, for its first `chunk` frames.

    The first `known` frames were the last step's lookahead; what depends on the past alone is not computed again.
    For the first `prepared`, forward2's half projection is done too. Returns for how many it is done now.
    """
    plan, weights = network.plan[0], network.weights
    window, fresh, emitted = rows[WINDOW:], rows[WINDOW + known :], rows[WINDOW : WINDOW + chunk]

    dense(plan.input, weights, work, fresh, fresh, fresh)
    _forward(plan.forward1, weights, work, rows, WINDOW + known, len(rows))
    dense(plan.backward1.project, weights, work, fresh, fresh, fresh)
    _backward(plan.backward1, weights, work, rows)

    dense(plan.backward2_from_forward1, weights, work, fresh, fresh, fresh)
    dense(plan.backward2.project, weights, work, window, window, window)
    _backward(plan.backward2, weights, work, rows)
    if prepared < chunk:  # one pass over these weights then serves the next steps too
        waiting, prepared = window[prepared:], len(window)
        dense(plan.forward2_from_forward1, weights, work, waiting, waiting, waiting)
    _forward(plan.forward2, weights, work, rows, len(rows) - len(window), WINDOW + chunk)

    for layer in range(len(network.head)):
        dense(network.head[layer], weights, work, emitted, emitted, emitted)
    return prepared


@kernel
def _forward(lstm: Any, weights: np.ndarray, work: Workspace, rows: np.ndarray, start: int, stop: int) -> None:
    frames = rows[start:stop]
    dense(lstm.project, weights, work, frames, frames, frames)
    for t in range(start, stop):
        lstm_step(lstm, weights, work, rows[t - 1 : t], rows[t : t + 1], rows[SPARE : SPARE + 1])


@kernel
def _backward(lstm: Any, weights: np.ndarray, work: Workspace, rows: np.ndarray) -> None:
    lstm_start(lstm, work, rows[ZERO : ZERO + 1], rows[len(rows) - 1 :])
    for t in range(len(rows) - 2, PREVIOUS, -1):
        lstm_step(lstm, weights, work, rows[t + 1 : t + 2], rows[t : t + 1], rows[SPARE : SPARE + 1])
