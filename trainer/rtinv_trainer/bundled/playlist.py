"""Plays many scenes a stretch at a time, with the forward state carried on, as in a stream that runs for long."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import random_chunking

_BATCH_FRAMES = 3072
_STRETCH_FRAMES, _FULL_CONTEXT_FRAMES = 64, 256
_SCENES_UNDER_WAY = 320


class Heard(NamedTuple):
    """A scene of a whole number of stretches."""

    features: np.ndarray  # (networks, frames, width): each may hear it in its own way
    labels: np.ndarray  # (frames, ...)
    follows: bool  # whether the first network comes to it from another scene, with no fresh start


@dataclass
class Playing:
    scene: Heard
    states: Tensor  # (networks, 4, width): both forward layers' output and cell
    shown: np.ndarray  # the first network's code, up to `position`
    position: int = 0


class Stretch(NamedTuple):
    outputs: list[Outputs]  # of each network
    labels: np.ndarray  # (batch, frames, ...)
    batch: list[Playing]  # each at the stretch's end


@dataclass
class _Stock(IterableDataset):
    draw: Callable[[Generator], Heard]
    rng: Generator

    def __iter__(self) -> Iterator[Heard]:
        while True:
            yield self.draw(self.rng)

    def made_ahead(self) -> Iterator[Heard]:
        """By a second process, since scenes are a third of the work. A forked one could hang on PyAV's threads."""
        loader = DataLoader(
            self, None, num_workers=1, collate_fn=Heard._make, prefetch_factor=64, multiprocessing_context="spawn"
        )
        return iter(loader)


class Playlist:
    def __init__(self, networks: Sequence[Network], draw: Callable[[Generator], Heard], rng: Generator) -> None:
        self._networks, self._rng = networks, rng
        self._stock = _Stock(draw, rng.spawn(1)[0]).made_ahead()
        self._playing: list[Playing] = []

    def play(self) -> Stretch:
        """The next stretch of some scenes, with a random chunk and lookahead."""
        chunking = random_chunking(self._rng, Chunking(_FULL_CONTEXT_FRAMES, 0), 0.12)
        frames = _FULL_CONTEXT_FRAMES if chunking.chunk > _STRETCH_FRAMES else _STRETCH_FRAMES
        batch = self._choose(_BATCH_FRAMES // frames, frames)
        features = torch.tensor(np.stack([each.scene.features[:, each.position :][:, :frames] for each in batch], 1))
        labels = np.stack([each.scene.labels[each.position :][:frames] for each in batch])
        states = torch.stack([each.states for each in batch], 2)[:, :, None]

        outputs = [
            network(heard, chunking, carry=((h1, c1), (h2, c2)))
            for network, heard, (h1, c1, h2, c2) in zip(self._networks, features, states, strict=True)
        ]
        states = torch.stack([_state_after(output) for output in outputs])
        for index, each in enumerate(batch):
            each.shown[each.position :][:frames] = outputs[0].code[index].detach()
            each.states, each.position = states[:, :, index], each.position + frames
        return Stretch(outputs, labels, batch)

    def _choose(self, count: int, frames: int) -> list[Playing]:
        self._playing = [self._start(each) if each.position == len(each.shown) else each for each in self._playing]
        if len(self._playing) < _SCENES_UNDER_WAY:  # a few at a time, so that they are all at different points
            self._playing += [self._start() for _ in range(max(4, count - len(self._playing)))]
        able = [each for each in self._playing if each.position + frames <= len(each.shown)]
        return [able[i] for i in self._rng.permutation(len(able))[:count]] or self._choose(count, frames)

    def _start(self, ended: Playing | None = None) -> Playing:
        scene, network = next(self._stock), self._networks[0]
        states = torch.zeros(len(self._networks), 4, network.forward1.hidden_size)
        if ended and scene.follows:
            states[0] = ended.states[0]
        return Playing(scene, states, np.zeros((len(scene.labels), network.contour.out_features), np.float32))


def _state_after(outputs: Outputs) -> Tensor:
    return torch.cat([state for cells in outputs.carry if cells for state in cells]).detach()
