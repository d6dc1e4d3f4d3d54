"""The spectra of 25 ms windows."""

import numpy as np

from rtinv.audio.dot import dot
from rtinv.compiled import kernel

WINDOW, FFT_SIZE = 400, 512
BINS, BANDS = FFT_SIZE // 2 + 1, 40
_HALF, _STAGES = FFT_SIZE // 2, 9

HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
HANN_ENERGY = np.square(HANN).sum()
_ANGLES = -2 * np.pi / FFT_SIZE * np.array([np.arange(_HALF) >> stage << stage for stage in range(_STAGES)])
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
_BIT_REVERSED = np.array([int(f"{k:09b}"[::-1], 2) for k in range(FFT_SIZE)], np.uint16)


@kernel
def power_spectrum(samples: np.ndarray, scratch: np.ndarray, power: np.ndarray) -> float:
    """Fill `power` (BINS,) from `samples` (WINDOW,), and return their mean square. `scratch` is (2, 2 * FFT_SIZE)."""
    _windowed(samples, scratch[0])
    mean_square = _transform(scratch)
    real, imaginary = scratch[_STAGES & 1], scratch[_STAGES & 1, FFT_SIZE:]
    for k in range(BINS):
        at = _BIT_REVERSED[k]
        power[k] = real[at] * real[at] + imaginary[at] * imaginary[at]
    return mean_square


@kernel
def paired_spectra(
    samples: np.ndarray, earlier: np.ndarray, scratch: np.ndarray, power: np.ndarray, others: np.ndarray
) -> float:
    """As `power_spectrum`, and fill `others` (2, BINS) with the real cross-spectrum and the earlier window's power.

    That window rides in the imaginary part, so one transform serves both.
    """
    _windowed(samples, scratch[0])
    _windowed(earlier, scratch[0, FFT_SIZE:])
    mean_square = _transform(scratch)
    real, imaginary, quarter = scratch[_STAGES & 1], scratch[_STAGES & 1, FFT_SIZE:], np.float32(0.25)
    for k in range(BINS):
        at, mirror = _BIT_REVERSED[k], _BIT_REVERSED[-k & (FFT_SIZE - 1)]
        x_real, x_imaginary = real[at] + real[mirror], imaginary[at] - imaginary[mirror]
        y_real, y_imaginary = imaginary[at] + imaginary[mirror], real[mirror] - real[at]
        power[k] = quarter * (x_real * x_real + x_imaginary * x_imaginary)
        others[0, k] = quarter * (x_real * y_real + x_imaginary * y_imaginary)
        others[1, k] = quarter * (y_real * y_real + y_imaginary * y_imaginary)
    return mean_square


@kernel
def _windowed(samples: np.ndarray, signal: np.ndarray) -> None:
    for i in range(WINDOW):
        signal[i] = samples[i] * HANN[i]
    for i in range(WINDOW, len(signal)):
        signal[i] = 0


@kernel
def _transform(scratch: np.ndarray) -> float:
    """The FFT of the first row, in bit-reversed order. Returns the mean square of its real part's samples."""
    energy = dot(scratch[0], scratch[0], WINDOW)
    for stage in range(_STAGES):
        _butterflies(scratch[stage & 1], _COS[stage], _SIN[stage], scratch[1 - (stage & 1)])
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
