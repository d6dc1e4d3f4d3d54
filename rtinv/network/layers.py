"""Dense and LSTM layers over frame records.

A record is one row of float32 that holds all of one frame's activations. A layer reads some columns of some records
and writes others, so the same code serves one frame, a whole window, or the windows of many streams.
"""

from typing import Any, NamedTuple

import numpy as np

from rtinv.compiled import Float, fmax, fmin, kernel
from rtinv.network.products import PATH, TILE_ROWS, integer_products

BIAS = -1  # as a layer's `base`
_LEAST_CODE = PATH.least_code

# records[target] = max(floor, records[base] + weights @ records[source])
DENSE = np.dtype(
    [(name, np.int32) for name in ("offset", "inputs", "outputs", "source", "base", "target")] + [("floor", np.float32)]
)
# `project` gives the gates' share from below. `recur` adds that from the last step's output, which is its source.
LSTM = np.dtype([("project", DENSE), ("recur", DENSE), ("cell", np.int32)])


class Workspace(NamedTuple):
    records: np.ndarray  # (records, columns) float32
    codes: np.ndarray  # bytes, for TILE_ROWS of the widest input
    sums: np.ndarray  # int32, for TILE_ROWS of the widest output
    ranges: np.ndarray  # (TILE_ROWS, 2) float32: an input is low + step * code


@kernel
def dense(
    layer: Any, weights: np.ndarray, work: Workspace, sources: np.ndarray, bases: np.ndarray, targets: np.ndarray
) -> None:
    """Apply a layer to the records that `sources`, `bases` and `targets` number, each (frames, streams)."""
    records, inputs, outputs, floor = work.records, layer.inputs, layer.outputs, layer.floor
    packed = weights[layer.offset :]
    scale = packed[inputs // 4 * outputs :]
    weight_sum, bias = scale[outputs:], scale[2 * outputs :]
    for first in range(0, sources.size, TILE_ROWS):
        rows = min(TILE_ROWS, sources.size - first)
        for row in range(rows):
            values = records[sources.flat[first + row], layer.source : layer.source + inputs]
            work.ranges[row, 0], work.ranges[row, 1] = _quantise(values, work.codes[row * inputs :])
        integer_products(packed, work.codes, work.sums, inputs, outputs, rows)  # type: ignore[call-arg]
        for row in range(rows):
            low, step, sums = work.ranges[row, 0], work.ranges[row, 1], work.sums[row * outputs :]
            base = bias if layer.base == BIAS else records[bases.flat[first + row], layer.base :]
            out = records[targets.flat[first + row], layer.target :]
            for i in range(outputs):
                out[i] = fmax(floor, base[i] + low * weight_sum[i] + step * scale[i] * np.float32(sums[i]))


@kernel
def _quantise(values: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    low = high = values[0]
    for i in range(len(values)):
        low, high = fmin(low, values[i]), fmax(high, values[i])
    step = fmax(high - low, 1e-12) / np.float32(255)
    per_step = np.float32(1) / step
    for i in range(len(values)):
        codes[i] = np.int32((values[i] - low) * per_step + np.float32(0.5)) + _LEAST_CODE
    return low - np.float32(_LEAST_CODE) * step, step


@kernel
def lstm_step(
    lstm: Any, weights: np.ndarray, work: Workspace, before: np.ndarray, now: np.ndarray, spare: np.ndarray
) -> None:
    """Step each stream from record `before` to `now`, whose projection is ready. All three are (1, streams)."""
    dense(lstm.recur, weights, work, before, now, spare)
    for stream in range(now.size):
        gates = work.records[spare[0, stream], lstm.recur.target :]
        _update_cells(lstm, gates, work.records[before[0, stream]], work.records[now[0, stream]])


@kernel
def lstm_start(lstm: Any, work: Workspace, zero: np.ndarray, now: np.ndarray) -> None:
    """The first step, from the state of zeros in record `zero`, which needs no product."""
    for stream in range(now.size):
        record = work.records[now[0, stream]]
        _update_cells(lstm, record[lstm.recur.base :], work.records[zero[0, stream]], record)


@kernel
def _update_cells(lstm: Any, gates: np.ndarray, before: np.ndarray, now: np.ndarray) -> None:
    width = lstm.recur.outputs // 4
    admit, keep, candidate, reveal = gates, gates[width:], gates[2 * width :], gates[3 * width :]
    old_cell, cell, output = before[lstm.cell :], now[lstm.cell :], now[lstm.recur.source :]
    for i in range(width):
        cell[i] = _sigmoid(keep[i]) * old_cell[i] + _sigmoid(admit[i]) * _tanh(candidate[i])
    for i in range(width):
        output[i] = _sigmoid(reveal[i]) * _tanh(cell[i])


@kernel
def _tanh(x: Float) -> Float:
    """Lambert's continued fraction, cut where it is within 1e-4. It vectorises, as the C library's does not."""
    x = fmin(fmax(x, -4.97), 4.97)
    square = x * x
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return x * above / below


@kernel
def _sigmoid(x: Float) -> Float:
    return np.float32(0.5) + np.float32(0.5) * _tanh(np.float32(0.5) * x)
