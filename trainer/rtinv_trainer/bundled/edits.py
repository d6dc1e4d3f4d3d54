"""Makes real voices do what learners do and readers do not: hold a sound, and say vowels that English lacks."""

import numpy as np
import scipy.fft
from numpy.random import Generator
from scipy.linalg import solve_toeplitz
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, istft, lfilter, stft

from rtinv.units import HOP, RATE
from rtinv_trainer.bundled.clip import UNKNOWN, Clip
from rtinv_trainer.bundled.voice import glottal_pulses, vowel_posture
from rtinv_trainer.noises import wander
from rtinv_trainer.postures import articulation
from rtinv_trainer.postures.targets import PHONES

VOWELS = ("AA", "AE", "AH", "AO", "EH", "ER", "EY", "IH", "IY", "OW", "UH", "UW")
SONORANTS = (*VOWELS, "L", "M", "N", "R")
FRICATIVES = ("S", "SH", "F", "TH")
ANALYSIS_FRAMES = 3  # on either side of a held moment
_LPC_ORDER = 20
_PERIODS = np.arange(RATE // 450, RATE // 70)
_FFT, _LIFTER = 512, 28

# Where rounding the lips moves each frequency of a front vowel, and where drawing the tongue back moves those of [u].
_ROUNDING = ([0, 700, 1700, 2300, 3000, 4200, 8000], [0, 660, 1400, 1850, 2300, 3850, 8000])
_BACKING = ([0, 400, 1450, 2450, 8000], [0, 390, 800, 2450, 8000])
_FRONT = [PHONES.index(phone) for phone in ("IY", "IH", "EY", "EH")]


def hold(rng: Generator, clip: Clip, moment: int, frames: int, *, voiced: bool) -> Clip:
    """The sound of frame `moment`, kept up for so many frames."""
    heard = clip.samples[(moment - ANALYSIS_FRAMES) * HOP : (moment + ANALYSIS_FRAMES) * HOP].astype(np.float64)
    heard += 1e-7 * rng.standard_normal(len(heard))
    windowed = heard * np.hanning(len(heard))
    correlation = np.correlate(windowed, windowed, "full")[len(heard) - 1 :]
    period = _PERIODS[correlation[_PERIODS].argmax()]
    predictor = solve_toeplitz(
        correlation[:_LPC_ORDER] * np.r_[1 + 1e-6, np.ones(_LPC_ORDER - 1)], correlation[1 : _LPC_ORDER + 1]
    )
    whitener, noise = np.r_[1, -predictor], rng.standard_normal(frames * HOP)

    if not voiced:
        samples = lfilter([1], whitener, noise)
    elif rng.random() < 0.5:
        pulses = glottal_pulses(rng, RATE / period, frames)
        samples = lfilter([1], whitener, pulses + 10 ** rng.uniform(-2, -0.4) * noise)
    else:
        samples = _looped(rng, heard, period * min(rng.integers(1, 4), len(heard) // period // 2), frames * HOP)
    labels = clip.labels[[moment] * frames]
    labels["held"] = 1
    return Clip((samples * heard.std() / samples.std()).astype(np.float32), labels)


def _looped(rng: Generator, heard: np.ndarray, length: int, count: int) -> np.ndarray:
    """Whole pitch periods over and over, cross-faded, and wavering a little."""
    first, second = heard[len(heard) // 2 - length :][: 2 * length].reshape(2, -1)
    fade = np.linspace(0, 1, length, endpoint=False)
    loop = scipy.fft.irfft(scipy.fft.rfft(fade * first + (1 - fade) * second), 8 * length)  # finer, to interpolate
    position = np.cumsum(1 + rng.uniform(0, 0.012) * wander(rng, count, 6))
    return loop[(8 * position).astype(int) % len(loop)] * np.exp(rng.uniform(0, 0.15) * wander(rng, count, 2))


def hoarse(rng: Generator, clip: Clip, breath_share: float) -> Clip:
    """Turn this share of the power into breath with the same formants. All of it makes a whisper."""
    sizes = np.abs(stft(clip.samples, nperseg=HOP)[2])
    breath = istft(sizes * np.exp(2j * np.pi * rng.random(sizes.shape, np.float32)), nperseg=HOP)[1]
    breath *= clip.samples.std() / (breath.std() + 1e-9)
    return Clip(((1 - breath_share) ** 0.5 * clip.samples + breath_share**0.5 * breath).astype("f4"), clip.labels)


def with_sharper_thetas(rng: Generator, clip: Clip) -> Clip:
    """Give [θ] some of the hiss that a tongue behind the teeth makes, yet far less than [s] has."""
    theta = gaussian_filter1d(np.repeat(clip.labels["phone"] == PHONES.index("TH"), HOP).astype(np.float32), 40)
    hiss = lfilter(*butter(2, [rng.uniform(2500, 5000), rng.uniform(5500, 7900)], "band", fs=RATE), clip.samples)
    return Clip((clip.samples + rng.uniform(0, 7) * theta * hiss).astype(np.float32), clip.labels)


def with_foreign_vowels(rng: Generator, clip: Clip) -> Clip:
    """Round the front vowels to [y ø œ], and draw English [u] back, by moving their formants."""
    labels = clip.labels.copy()
    rounding, backing = (
        np.minimum(1.3 * gaussian_filter1d(np.isin(labels["phone"], phones).astype(float), 2), 1)[:, None]
        for phones in (_FRONT, PHONES.index("UW"))
    )
    lips = [articulation.PROTRUSION, articulation.LOWER_LIP_Y]
    labels["posture"][:, lips] += rounding * ([7.5, 2.0] - labels["posture"][:, lips]) * [1, 0.6]
    labels["posture"] += backing * (vowel_posture("u") - labels["posture"])
    labels["phone"][rounding[:, 0] > 0.5] = UNKNOWN

    spectra = stft(clip.samples, nperseg=_FFT, noverlap=_FFT - HOP)[2].T
    cepstra = scipy.fft.dct(np.log(np.abs(spectra[: len(clip)]) + 1e-7), 1)
    envelope = scipy.fft.idct(cepstra * (np.arange(cepstra.shape[1]) < _LIFTER), 1)
    hz, scale = np.linspace(0, RATE / 2, envelope.shape[1]), rng.uniform(0.95, 1.1)
    for amount, (before, after) in ((rounding, _ROUNDING), (backing, _BACKING)):
        source = np.minimum(scale * np.interp(hz / scale, after, before), RATE / 2) / hz[1]
        spectra[: len(clip)] *= np.exp(amount * (envelope[:, source.round().astype(int)] - envelope))
    samples = istft(spectra.T, nperseg=_FFT, noverlap=_FFT - HOP)[1][: len(clip.samples)]
    return Clip((samples * clip.samples.std() / (samples.std() + 1e-9)).astype(np.float32), labels)
