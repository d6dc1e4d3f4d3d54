"""One step of the chunked Bi-LSTM: for each of some streams, a window of chunk + lookahead in, and the chunk out."""

from typing import Any, NamedTuple

import numpy as np

from rtinv.compiled import Int, inlined_kernel, kernel
from rtinv.network.layers import DENSE, LSTM, Workspace, dense, lstm_resume, lstm_start, lstm_step
from rtinv.network.window import END, FIRST, KNOWN, LATER, PREPARED, PREPARING, PRIMED, record_of

ABSENT = -1  # as the column of a head
_FORWARD, _BACKWARD = np.int64(1), np.int64(-1)

PLAN = np.dtype(
    [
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


class Network(NamedTuple):
    plan: np.ndarray  # (1,) PLAN
    stem: np.ndarray  # the DENSE layers before the LSTMs, in order
    head: np.ndarray  # and those after them
    weights: np.ndarray  # every layer's int8 weights and float32 scales, as 32-bit words


@kernel
def step(network: Network, work: Workspace, windows: np.ndarray) -> None:
    """Finish the chunk of each of `windows` (streams, MARKS), in one pass over the weights."""
    plan, weights = network.plan[0], network.weights

    for layer in range(len(network.stem)):
        _apply(network.stem[layer], weights, work, windows, KNOWN, END)
    _forward(plan.forward1, weights, work, windows, KNOWN, END)
    _apply(plan.backward1.project, weights, work, windows, KNOWN, END)
    _backward(plan.backward1, weights, work, windows)

    _apply(plan.backward2_from_forward1, weights, work, windows, KNOWN, END)
    _apply(plan.backward2.project, weights, work, windows, FIRST, END)
    _backward(plan.backward2, weights, work, windows)
    _apply(plan.forward2_from_forward1, weights, work, windows, PREPARED, PREPARING)
    _forward(plan.forward2, weights, work, windows, FIRST, LATER)

    for layer in range(len(network.head)):
        _apply(network.head[layer], weights, work, windows, FIRST, LATER)


@kernel
def _apply(layer: Any, weights: np.ndarray, work: Workspace, windows: np.ndarray, start: Int, stop: Int) -> None:
    """A dense layer, over each window's frames between the marks `start` and `stop`."""
    records, count = work.lists[0], 0
    for window in windows:
        for frame in range(window[start], window[stop]):
            records[count] = record_of(window, frame)
            count += 1
    dense(layer, weights, work, records[:count], records[:count])


@kernel
def _forward(lstm: Any, weights: np.ndarray, work: Workspace, windows: np.ndarray, start: Int, stop: Int) -> None:
    """A step that reads the recurrent weights also does the next step's product, while they are in the near cache."""
    _apply(lstm.project, weights, work, windows, start, stop)
    for window in windows:
        if window[PRIMED] and window[start] < window[stop]:
            lstm_resume(lstm, work, record_of(window, window[start] - 1), record_of(window, window[start]))
    _recur(lstm, weights, work, windows, start, stop, _FORWARD)
    newest, count = work.lists[0], 0
    for window in windows:
        if not window[PRIMED]:
            newest[count] = record_of(window, window[stop] - 1)
            count += 1
    dense(lstm.prime, weights, work, newest[:count], newest[:count])


@inlined_kernel
def _backward(lstm: Any, weights: np.ndarray, work: Workspace, windows: np.ndarray) -> None:
    for window in windows:
        lstm_start(lstm, work, record_of(window, window[END] - 1))
    _recur(lstm, weights, work, windows, FIRST, END, _BACKWARD)


@kernel
def _recur(
    lstm: Any, weights: np.ndarray, work: Workspace, windows: np.ndarray, start: Int, stop: Int, direction: Int
) -> None:
    """Step all windows together through their frames between two marks, but for one that needed no product."""
    before, now = work.lists[0], work.lists[1]
    for steps in range(len(now)):
        count = 0
        for window in windows:
            frame = window[start] + window[PRIMED] + steps if direction == _FORWARD else window[stop] - 2 - steps
            if window[start] <= frame < window[stop]:
                before[count] = record_of(window, frame - direction)
                now[count] = record_of(window, frame)
                count += 1
        if not count:
            break
        lstm_step(lstm, weights, work, before[:count], now[:count])
