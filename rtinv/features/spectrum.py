"""The power spectrum of one 25 ms window."""

import numpy as np

from rtinv.audio.dot import dot
from rtinv.compiled import kernel

WINDOW, FFT_SIZE = 400, 512
BINS = FFT_SIZE // 2 + 1
_HALF, _STAGES = FFT_SIZE // 2, 9

HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
HANN_ENERGY = np.square(HANN).sum()
_ANGLES = -2 * np.pi / FFT_SIZE * np.array([np.arange(_HALF) >> stage << stage for stage in range(_STAGES)])
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
_BIT_REVERSED = np.array([int(f"{k:09b}"[::-1], 2) for k in range(BINS)], np.uint16)


@kernel
def power_spectrum(samples: np.ndarray, scratch: np.ndarray, power: np.ndarray) -> float:
    """Fill `power` (BINS,) from `samples` (WINDOW,), and return their mean square. `scratch` is (2, 2 * FFT_SIZE)."""
    signal = scratch[0]
    for i in range(WINDOW):
        signal[i] = samples[i] * HANN[i]
    energy = dot(signal, signal, WINDOW)
    for i in range(WINDOW, 2 * FFT_SIZE):
        signal[i] = 0
    for stage in range(_STAGES):
        _butterflies(scratch[stage & 1], _COS[stage], _SIN[stage], scratch[1 - (stage & 1)])
    real, imaginary = scratch[_STAGES & 1], scratch[_STAGES & 1, FFT_SIZE:]
    for k in range(BINS):
        at = _BIT_REVERSED[k]
        power[k] = real[at] * real[at] + imaginary[at] * imaginary[at]
    return energy / HANN_ENERGY


@kernel
def _butterflies(x: np.ndarray, cos: np.ndarray, sin: np.ndarray, y: np.ndarray) -> None:
    """One stage of Pease's FFT, in which all stages have the same, vectorisable, shape. Real parts come first."""
    for i in range(_HALF):
        a_real, a_imaginary = x[i], x[FFT_SIZE + i]
        b_real, b_imaginary = x[_HALF + i], x[FFT_SIZE + _HALF + i]
        real, imaginary = a_real - b_real, a_imaginary - b_imaginary
        c, s = cos[i], sin[i]
        y[2 * i], y[2 * i + 1] = a_real + b_real, real * c - imaginary * s
        y[FFT_SIZE + 2 * i], y[FFT_SIZE + 2 * i + 1] = a_imaginary + b_imaginary, real * s + imaginary * c
