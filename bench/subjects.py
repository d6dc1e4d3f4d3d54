"""The models and the sound that the speed benchmarks run."""

from functools import cache

import numpy as np
import soxr
import torch

import rtinv
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE, Model
from rtinv.model_file import Description
from rtinv.units import RATE
from rtinv_trainer.hearing import hearing_tensors, mel_filters
from rtinv_trainer.network import Network


@cache
def sound(seconds: float, rate: int = RATE) -> np.ndarray:
    return np.resize(soxr.resample(read_audio(BUNDLED_SAMPLE), RATE, rate), int(seconds * rate))


@cache
def models() -> dict[str, Model]:
    """The published network has random weights here, which cost as much to read as trained ones."""
    torch.manual_seed(0)
    description = Description({"tongue": 50})
    tensors = Network(description).tensors() | hearing_tensors(mel_filters(), [sound(6)], description)
    published = Model(description, tensors | {"contour_mean": np.zeros((50, 2)), "contour_sd": np.ones((50, 2))})
    return {"published": published, "bundled": rtinv.load()}
