"""What reading fewer of the bundled weights costs, with no retraining: pruned blocks, low rank and 4 bits."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import rtinv
from bench.model_card.accuracy import mean_r, measured_speakers
from bench.model_card.material import Material, millimetres
from bench.report import Row, data_folder
from rtinv.model import Model
from rtinv.model_file import NETWORK

_BLOCK = (8, 4)  # the weights of one AVX2 vector
_SCALE_EVERY = 32  # weights, at 4 bits


def pruned(weight: np.ndarray, share: float) -> np.ndarray:
    blocks = weight.reshape(-1, _BLOCK[0], weight.shape[1] // _BLOCK[1], _BLOCK[1])
    sizes = np.square(blocks).sum((1, 3), keepdims=True)
    return (blocks * (sizes > np.quantile(sizes, 1 - share))).reshape(weight.shape)


def low_rank(weight: np.ndarray, share: float) -> np.ndarray:
    left, strengths, right = np.linalg.svd(weight, full_matrices=False)
    rank = int(share * weight.size / sum(weight.shape))
    return left[:, :rank] * strengths[:rank] @ right[:rank]


def four_bits(weight: np.ndarray) -> np.ndarray:
    groups = weight.reshape(-1, _SCALE_EVERY)
    step = np.abs(groups).max(1, keepdims=True) / 7
    return (np.rint(groups / step) * step).reshape(weight.shape)


WAYS = {
    "as shipped": np.copy,
    "three quarters of the blocks": partial(pruned, share=0.75),
    "half of the blocks": partial(pruned, share=0.5),
    "low rank, three quarters of the weights": partial(low_rank, share=0.75),
    "low rank, half of the weights": partial(low_rank, share=0.5),
    "4 bits": four_bits,
}


def _compressed(model: Model, compress: Callable[[np.ndarray], np.ndarray]) -> Model:
    """The LSTMs hold nine tenths of the weights."""
    lstms = {NETWORK + name: compress(weight) for name, weight in model.weights.items() if ".weight_" in name}
    return Model(model.description, model.tensors | lstms)


def rows() -> Iterator[Row]:
    data, shipped = data_folder(), rtinv.load()
    languages = measured_speakers(data)
    english = [take for takes in languages["English"] for take in takes]

    def tongues(material: Material) -> np.ndarray:
        return np.concatenate([material.live(take.samples).tongue[take.speaking] for take in english]).reshape(-1, 2)

    as_shipped = tongues(Material(shipped, data))
    for way, compress in WAYS.items():
        material = Material(_compressed(shipped, compress), data)
        yield Row(f"{way}: contours move by", millimetres(tongues(material) - as_shipped), "mm", "≤ 0.1")
        for language, speakers in languages.items():
            yield Row(f"{way}: r, {language}", mean_r(speakers, material.live), "", "≥ 0.70")
