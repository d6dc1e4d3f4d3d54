"""Starts a network from another model's weights."""

import numpy as np
import torch

from rtinv.features.mfcc import features_of
from rtinv.model import Model
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.fitting.course import Material
from rtinv_trainer.network import Network

_MOST_SENTENCES = 200
_RIDGE = 1e-3  # stacked frames and their deltas depend on each other


def inherit(network: Network, phones: tuple[str, ...], base: Model, material: Material) -> None:
    """Take all of the base's weights but those that draw its own speaker, or name other phones."""
    fresh = ("contour", "decoder") if phones == base.description.phones else ("contour", "decoder", "phone")
    weights = {name: weight for name, weight in base.weights.items() if not name.startswith(fresh)}
    first = network.stem_layers[0]
    translated = weights[f"{first}.weight"] @ _translation(material, base)
    weights |= {f"{first}.weight": translated[:, :-1], f"{first}.bias": weights[f"{first}.bias"] + translated[:, -1]}
    network.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()}, strict=False)
    torch.nn.init.zeros_(network.contour.weight)  # so that no random gradient disturbs what was learned


def _translation(material: Material, base: Model) -> np.ndarray:
    """The linear map from the new features and a 1 to the base's, which may have another band, level or context."""
    sentences = sentences_of(material.sets.train)
    gram = moments = np.zeros(())
    for span in sentences[:: 1 + len(sentences) // _MOST_SENTENCES]:
        audio = material.corpus.read(span).audio
        new = np.pad(features_of(material.front, audio).astype(float), ((0, 0), (0, 1)), constant_values=1)
        gram, moments = gram + new.T @ new, moments + new.T @ features_of(base.engine.front, audio)
    return np.linalg.solve(gram + _RIDGE * gram[-1, -1] * np.eye(len(gram)), moments).T
