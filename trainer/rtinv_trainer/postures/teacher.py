"""Reads postures and phones from sound, by linear maps from wav2vec 2.0's hidden layers.

Being linear, it keeps what the sound really says, and drops much of the error of the targets that it learns from.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from rtinv.units import HOP
from rtinv_trainer.postures.targets import PHONES

ENCODER = "facebook/wav2vec2-base-960h"
_LAYERS = (3, 5)
_STRIDE = 2  # our frames to one of the encoder's
_HALF_FIELD = 200  # samples of padding that centre its first frame on ours
_LONGEST_PASS = 3000 * HOP  # attention's memory grows with the square of the length
_RIDGE = 0.03
_SMOOTHING_FRAMES = 3.2
_TEMPERATURE = 3.0  # a discriminant is far too sure of itself


@cache
def _encoder() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()  # it lists each later layer that goes unused
    return transformers.Wav2Vec2Model.from_pretrained(ENCODER, num_hidden_layers=max(_LAYERS)).eval()


@torch.inference_mode()
def hidden_states(samples: np.ndarray) -> np.ndarray:
    """(1 + n // 320, 1536) float16, from 16 kHz sound. This is slow, so callers keep the result."""
    padded = torch.tensor(np.pad((samples - samples.mean()) / (samples.std() + 1e-7), _HALF_FIELD))
    passes = []
    for start in range(0, len(samples) + 1, _LONGEST_PASS):
        piece = padded[
            None, start : start + _LONGEST_PASS + 2 * _HALF_FIELD - 1 + (start + _LONGEST_PASS > len(samples))
        ]
        layers = _encoder()(piece, output_hidden_states=True).hidden_states
        passes.append(torch.cat([layers[layer][0] for layer in _LAYERS], 1))
    return torch.cat(passes).half().numpy()


@dataclass(frozen=True)
class Teacher:
    weights: np.ndarray  # (hidden, parameters + phones)
    bias: np.ndarray

    @classmethod
    def fit(cls, takes: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Teacher":
        """Ridge regression and a linear discriminant, from each take's hidden states, postures and phone indices."""
        inputs, outputs = [], []
        for hidden, postures, phones in takes:
            spoken = np.flatnonzero(phones[::_STRIDE][: len(hidden)])
            inputs.append(hidden[spoken])
            outputs.append(np.hstack([postures, np.eye(len(PHONES))[phones]])[::_STRIDE][spoken])
        x, y = np.concatenate(inputs, dtype=np.float32), np.concatenate(outputs, dtype=np.float32)
        mean, sd = x.mean(0), x.std(0) + 1e-6
        x -= mean
        x /= sd
        covariance, cross = x.T @ x / len(x) + _RIDGE * np.eye(x.shape[1]), x.T @ y / len(x)

        prior = y[:, -len(PHONES) :].mean(0) + 1e-9
        centres = cross[:, -len(PHONES) :] / prior
        ridge = scipy.linalg.solve(covariance, cross[:, : -len(PHONES)], assume_a="pos")
        discriminant = scipy.linalg.solve(covariance - centres * prior @ centres.T, centres, assume_a="sym")
        weights = np.hstack([ridge, discriminant]) / sd[:, None]
        bias = np.r_[y[:, : -len(PHONES)].mean(0), np.log(prior) - (centres * discriminant).sum(0) / 2]
        return cls(weights.astype(np.float32), bias - mean @ weights)

    def read(self, hidden: np.ndarray, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Postures (frames, parameters), and each phone's probability (frames, phones)."""
        sparse = hidden.astype(np.float32) @ self.weights + self.bias
        dense = np.column_stack([np.interp(np.arange(frames) / _STRIDE, np.arange(len(sparse)), c) for c in sparse.T])
        postures = gaussian_filter1d(dense[:, : -len(PHONES)], _SMOOTHING_FRAMES, axis=0)
        return postures, softmax(dense[:, -len(PHONES) :] / _TEMPERATURE, axis=1)
