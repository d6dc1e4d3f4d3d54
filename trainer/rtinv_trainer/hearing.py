"""The parts of a model's front end that are settled at training time."""

from collections.abc import Iterable

import librosa
import numpy as np
from msgspec.structs import replace

from rtinv.features.mfcc import features_of
from rtinv.features.spectrum import BANDS, FFT_SIZE
from rtinv.model_file import Description
from rtinv.units import RATE

LIVE_BAND_HZ = (60, 7400)  # below is rumble, and above, each resampler and codec does something else


def mel_filters(lowest_hz: float = 0.0, highest_hz: float = RATE / 2) -> np.ndarray:
    return librosa.filters.mel(sr=RATE, n_fft=FFT_SIZE, n_mels=BANDS, fmin=lowest_hz, fmax=highest_hz)


def hearing_tensors(
    filters: np.ndarray, sounds: Iterable[np.ndarray], description: Description
) -> dict[str, np.ndarray]:
    """The filters, with the mean and SD of each feature over these 16 kHz sounds, by their names in a model file."""
    front = replace(description, context=1).front_end({"mel_filters": filters})
    count, total, squares = 0, 0.0, 0.0
    for sound in sounds:
        features = features_of(front, sound).astype(np.float64)
        count, total, squares = count + len(features), total + features.sum(0), squares + np.square(features).sum(0)
    mean = np.asarray(total / count)
    return {"mel_filters": filters, "feature_mean": mean, "feature_sd": np.sqrt(squares / count - mean**2 + 1e-6)}
