"""Plays many tapes a stretch at a time, with the forward state carried on, as in a stream that runs for long."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from rtinv_trainer.bundled.tapes import TAPE_FRAMES, Tapes
from rtinv_trainer.network import Chunking, Network, Outputs
from rtinv_trainer.training import random_chunking

_STRETCH_FRAMES, _FULL_CONTEXT_FRAMES = 64, 256
_FEWEST_TAPES = 48
_TAPES_A_STRETCH = 7  # in stock, for each of a batch, so that one batch is unlike the last
_MOST_WORKERS = 15  # each holds a copy of the speech


class Diet(NamedTuple):
    batch_frames: int
    replays: int  # how often a frame is played, on average


class Stretch(NamedTuple):
    outputs: list[Outputs]  # of each network
    labels: dict[str, Tensor]  # (batch, frames, ...)
    frames: Tensor  # (batch, frames): the rows of `Playlist.shown` that it has filled


class Playlist:
    """Tapes come into stock at an even pace, and each loops until it is the oldest."""

    def __init__(self, networks: Sequence[Network], tapes: Tapes, diet: Diet, rng: Generator) -> None:
        self._networks, self._diet, self._rng = networks, diet, rng
        self._device = device = networks[0].input.weight.device
        self._tapes = tapes.made_ahead(1 if device.type == "cpu" else min(os.cpu_count() or 1, _MOST_WORKERS))
        self._taken, self._wanted = 0, float(max(diet.batch_frames // _STRETCH_FRAMES, _FEWEST_TAPES))

        slots = _TAPES_A_STRETCH * int(self._wanted)
        self._stock: dict[str, Tensor] = {}  # each column of all tapes, end to end
        self._positions, self._scene_frames = np.zeros(slots, int), np.ones(slots, int)
        # Both forward layers' output and cell.
        self._states = torch.zeros(slots, len(networks), 4, networks[0].forward1.hidden_size, device=device)
        # The first network's code, when it last heard each frame.
        self.shown = torch.zeros(slots * TAPE_FRAMES, networks[0].contour.out_features, device=device)

    def play(self) -> Stretch:
        """The next stretch of some tapes, with a random chunk and lookahead."""
        self._restock()
        chunking = random_chunking(self._rng, Chunking(_FULL_CONTEXT_FRAMES, 0), 0.12)
        slots, frames = self._choose(_FULL_CONTEXT_FRAMES if chunking.chunk > _STRETCH_FRAMES else _STRETCH_FRAMES)
        labels = {name: column[frames] for name, column in self._stock.items()}
        features = labels.pop("features").float().unbind(2)
        states = (self._states[slots] * labels.pop("remembers")[:, 0, :, None, None]).permute(1, 2, 0, 3).contiguous()

        outputs = [
            network(heard, chunking, carry=((h1, c1), (h2, c2)))
            for network, heard, (h1, c1, h2, c2) in zip(self._networks, features, states[:, :, None], strict=True)
        ]
        self._states[slots] = torch.stack([_state_after(output) for output in outputs]).permute(2, 0, 1, 3)
        self.shown[frames] = outputs[0].code.detach()
        return Stretch(outputs, labels, frames)

    def _restock(self) -> None:
        while self._taken < self._wanted:
            tape, slot = next(self._tapes), self._taken % len(self._positions)
            for name, values in tape.columns.items():
                column = torch.from_numpy(values)
                if name not in self._stock:
                    self._stock[name] = column.new_empty(len(self.shown), *column.shape[1:], device=self._device)
                self._stock[name][slot * TAPE_FRAMES :][:TAPE_FRAMES] = column
            self._positions[slot], self._scene_frames[slot] = 0, tape.scene_frames
            self._taken += 1
        self._wanted += self._diet.batch_frames / self._diet.replays / TAPE_FRAMES

    def _choose(self, frames: int) -> tuple[Tensor, Tensor]:
        """Some slots whose scenes have so many frames left, and where in stock those are."""
        able = np.flatnonzero(self._positions % self._scene_frames + frames <= self._scene_frames)
        slots = self._rng.permutation(able)[: max(self._diet.batch_frames // frames, 1)]
        starts = torch.tensor(slots * TAPE_FRAMES + self._positions[slots], device=self._device)
        self._positions[slots] = (self._positions[slots] + frames) % TAPE_FRAMES
        return starts // TAPE_FRAMES, starts[:, None] + torch.arange(frames, device=self._device)


def _state_after(outputs: Outputs) -> Tensor:
    return torch.cat([state for cells in outputs.carry if cells for state in cells]).detach()
