"""Dense and LSTM layers over frame records.

A record is one row of float32 that holds all of one frame's activations. A layer reads some columns of some records
and writes others, so the same code serves one frame, a whole window, or the windows of many streams.
"""

from typing import Any, NamedTuple

import numpy as np

from rtinv.compiled import Float, fmax, fmin, inlined_kernel, kernel
from rtinv.network.products import TILE_ROWS, TRAILER
from rtinv.network.tile import LINE, multiply, prefetch, quantise

BIAS = -1  # as a layer's `base`
ZERO = 0  # the record that holds a state of zeros

# record[target:] = record[base:] + weights @ record[source:], and then no less than 0 if it is `rectified`
DENSE = np.dtype(
    [(name, np.int32) for name in ("offset", "inputs", "outputs", "source", "base", "target", "rectified")]
)
# `project` gives the gates' share from below. `recur` adds that from the last step's output, which is its source.
# `prime` is the same product, taken before the next frame is known, and left in its source's record.
LSTM = np.dtype([("project", DENSE), ("recur", DENSE), ("prime", DENSE), ("cell", np.int32)])


class Workspace(NamedTuple):
    records: np.ndarray  # (records, columns) float32
    lists: np.ndarray  # (2, records), for the numbers of the records that a layer reads and writes
    tile: np.ndarray  # (TILE_ROWS,) ROW
    codes: np.ndarray  # bytes, for TILE_ROWS of the widest input


@kernel
def dense(layer: Any, weights: np.ndarray, work: Workspace, sources: np.ndarray, targets: np.ndarray) -> None:
    """Apply a layer from each record that `sources` numbers to its partner in `targets`, which holds the base."""
    packed, inputs, outputs = weights[layer.offset :], layer.inputs, layer.outputs
    bias, read = packed[(inputs // 4 + TRAILER) * outputs :], slice(layer.source, layer.source + inputs)
    while len(sources):
        rows = min(len(sources), TILE_ROWS - (len(sources) == TILE_ROWS + 1))  # a row alone runs slowest
        for i in range(rows):
            row, target = work.tile[i], work.records[targets[i]]
            row.low, row.step = quantise(work.records[sources[i], read], work.codes[i * inputs :])
            row.base = (bias if layer.base == BIAS else target[layer.base :]).ctypes.data
            row.out = target[layer.target :].ctypes.data
            if i + rows < len(sources):
                prefetch(work.records[sources[i + rows], read])  # type: ignore[call-arg]
                row.ahead = (targets[i + rows] - targets[i]) * len(target)
            else:  # a recurrence will go on the way that it has come; any other layer ends with this row
                row.ahead = (targets[i] - sources[i]) * len(target) or 2 * LINE
        multiply(packed, work.codes, work.tile, rows, inputs, outputs)  # type: ignore[call-arg]
        for i in range(rows if layer.rectified else 0):
            out = work.records[targets[i], layer.target :]
            for column in range(outputs):
                out[column] = fmax(out[column], 0.0)
        sources, targets = sources[rows:], targets[rows:]


@inlined_kernel
def lstm_step(lstm: Any, weights: np.ndarray, work: Workspace, before: np.ndarray, now: np.ndarray) -> None:
    """Step each stream from its record in `before` to that in `now`, whose projection is ready."""
    for stream in range(len(now)):
        record, width = work.records[now[stream]], lstm.recur.inputs
        for written in (lstm.cell, lstm.recur.source):
            prefetch(record[written : written + width])  # type: ignore[call-arg]
    dense(lstm.recur, weights, work, before, now)
    for stream in range(len(now)):
        record = work.records[now[stream]]
        _update_cells(lstm, record[lstm.recur.target :], work.records[before[stream]], record)


@kernel
def lstm_start(lstm: Any, work: Workspace, now: int) -> None:
    """The first step, from a state of zeros, which needs no product."""
    _update_cells(lstm, work.records[now, lstm.recur.base :], work.records[ZERO], work.records[now])


@kernel
def lstm_resume(lstm: Any, work: Workspace, before: int, now: int) -> None:
    """A step from a record that is primed, which needs no product either."""
    gates, primed = work.records[now, lstm.recur.base :], work.records[before, lstm.prime.target :]
    for i in range(lstm.recur.outputs):
        gates[i] += primed[i]
    _update_cells(lstm, gates, work.records[before], work.records[now])


@kernel
def _update_cells(lstm: Any, gates: np.ndarray, before: np.ndarray, now: np.ndarray) -> None:
    width = lstm.recur.outputs // 4
    admit, keep, candidate, reveal = gates, gates[width:], gates[2 * width :], gates[3 * width :]
    old_cell, cell, output = before[lstm.cell :], now[lstm.cell :], now[lstm.recur.source :]
    for i in range(width):
        cell[i] = _sigmoid(keep[i]) * old_cell[i] + _gated(admit[i], candidate[i])
    for i in range(width):
        output[i] = _gated(reveal[i], cell[i])


@kernel
def _sigmoid(x: Float) -> Float:
    above, below = _tanh_fraction(np.float32(0.5) * x)
    return np.float32(0.5) + np.float32(0.5) * above / below


@kernel
def _gated(gate: Float, x: Float) -> Float:
    """sigmoid(gate) * tanh(x), in one division."""
    (gate_above, gate_below), (above, below) = _tanh_fraction(np.float32(0.5) * gate), _tanh_fraction(x)
    return (gate_above + gate_below) * above / ((gate_below + gate_below) * below)


@kernel
def _tanh_fraction(x: Float) -> tuple[Float, Float]:
    """A minimax fit, within 6e-5 and never beyond 1. It vectorises, as the C library's does not."""
    x = fmin(fmax(x, -5.0), 5.0)
    square = x * x
    above = np.float32(1526.5643) + square * (np.float32(155.31628) + square)
    below = np.float32(1526.8542) + square * (np.float32(663.42422) + square * np.float32(19.298148))
    return x * above, below
