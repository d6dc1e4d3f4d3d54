"""From samples of any type and channel count to mono float32."""

import numpy as np
from numpy.typing import ArrayLike

from rtinv.compiled import entry_kernel
from rtinv.errors import RtinvError

MOST_CHANNELS = 64
_MEMORY_S = 0.5
_ALIKE = 0.3  # covariance over summed power; 0.5 for identical channels


def channel_columns(channel: int | None, channels: int) -> slice:
    """The columns to keep: one `channel`, counted from 1, or all."""
    if channel is None:
        return slice(None)
    if not 1 <= channel <= channels:
        raise RtinvError(f"there is no channel {channel}; the sound has {channels}, counted from 1")
    return slice(channel - 1, channel)


class Mixer:
    """Averages channels, turning over any that is wired against the first, since the two would cancel."""

    def __init__(self, rate: int) -> None:
        self._leak = 1 / (_MEMORY_S * rate)
        self._covariance, self._power = np.zeros((2, MOST_CHANNELS))
        self._polarity = np.ones(MOST_CHANNELS)

    def mono(self, samples: ArrayLike) -> np.ndarray:
        """(n,) or (n, channels) to contiguous (n,) float32."""
        samples = as_float(np.asarray(samples))
        if samples.ndim == 1:
            return samples
        if samples.ndim != 2 or not 1 <= samples.shape[1] <= MOST_CHANNELS:
            raise RtinvError(f"samples must be (n,) or (n, channels), up to {MOST_CHANNELS}, not {samples.shape}")
        if samples.shape[1] == 1:
            return samples[:, 0]
        out = np.empty(len(samples), np.float32)
        _mix(samples, self._leak, self._covariance, self._power, self._polarity, out)
        return out


def as_float(samples: np.ndarray) -> np.ndarray:
    """Integers span their type's range, and floats -1 to 1."""
    if samples.dtype.kind not in "fiu":
        raise RtinvError(f"samples must be floats or integers, not {samples.dtype}")
    floats = np.asarray(samples, np.float32, order="C")
    if samples.dtype.kind == "f":
        return floats
    if samples.itemsize == 8:  # no audio is 64-bit: this is what Python's own integers turn into
        raise RtinvError("the full scale of 64-bit integer samples is unknown; give int16, int32 or floats")
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats - 1 if samples.dtype.kind == "u" else floats


@entry_kernel
def _mix(
    samples: np.ndarray, leak: float, covariance: np.ndarray, power: np.ndarray, polarity: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(samples)):
        first = total = np.float64(samples[i, 0])
        for channel in range(1, samples.shape[1]):
            other = np.float64(samples[i, channel])
            both = first * first + other * other
            if 0 < both < np.inf:
                covariance[channel] += leak * (first * other - covariance[channel])
                power[channel] += leak * (both - power[channel])
                if abs(covariance[channel]) > _ALIKE * power[channel]:
                    polarity[channel] = np.sign(covariance[channel])
            total += polarity[channel] * other
        out[i] = total / samples.shape[1]
