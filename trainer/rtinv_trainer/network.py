"""The chunked Bi-LSTM in torch: the float twin of `rtinv.network`, which a parity test ties to it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rtinv.model import Model
from rtinv.model_file import NETWORK, Description

Cells = tuple[Tensor, Tensor]  # an LSTM's output and cell, each (1, batch, width)
Carry = tuple[Cells | None, Cells | None]  # of the two forward layers


class Chunking(NamedTuple):
    """In frames. A chunk as long as the input is full context."""

    chunk: int
    lookahead: int


class Outputs(NamedTuple):
    """Each (batch, frames, ...)."""

    contour: Tensor  # standardised coordinates
    code: Tensor  # what the decoder is given; the contour itself if there is none
    speech: Tensor | None  # logits
    phone: Tensor | None
    carry: Carry


class Network(nn.Module):
    def __init__(self, description: Description, dropout: float = 0.0) -> None:
        super().__init__()
        shape, phones = description.network, len(description.phones)
        both = shape.forward + shape.backward
        trunk, contour = (both, *shape.dense), (*shape.decoder, 2 * sum(description.parts.values()))
        stem = (description.context * description.features, *shape.stem)
        self.stem_layers = shape.stem_layers
        self.stem = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(stem))
        self.input = nn.Linear(stem[-1], shape.input)
        self.forward1, self.backward1, self.forward2, self.backward2 = (
            nn.LSTM(inputs, width, batch_first=True)
            for inputs in (shape.input, both)
            for width in (shape.forward, shape.backward)
        )
        self.dense = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(trunk))
        self.contour = nn.Linear(trunk[-1], contour[0])
        self.decoder = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(contour))
        self.speech = nn.Linear(trunk[-1], 1) if shape.speech_head else None
        self.phone = nn.Linear(trunk[-1], phones) if phones else None
        self.dropout = nn.Dropout(dropout)

    @classmethod
    def of(cls, model: Model, dropout: float = 0.0) -> "Network":
        network = cls(model.description, dropout)
        network.load_state_dict({name: torch.tensor(weight) for name, weight in model.weights.items()})
        return network

    def tensors(self) -> dict[str, np.ndarray]:
        """The weights, by their names in a model file."""
        return {NETWORK + name: weight.numpy(force=True) for name, weight in self.state_dict().items()}

    def forward(
        self, features: Tensor, chunking: Chunking, lengths: Tensor | None = None, carry: Carry = (None, None)
    ) -> Outputs:
        """`features` is (batch, frames, features), padded beyond `lengths`. `carry` goes on from an earlier call."""
        batch, frames, _ = features.shape
        heard = self.dropout(self.take_in(features))
        forward1, carry1 = self.forward1(heard, carry[0])

        windows = _Windows(frames, chunking, torch.full((batch,), frames) if lengths is None else lengths, heard.device)
        backward1, _ = self.backward1(windows.cut(heard))
        backward2, _ = self.backward2(self.dropout(torch.cat([windows.cut(forward1), backward1], -1)))
        forward2, carry2 = self.forward2(self.dropout(torch.cat([forward1, windows.chunks(backward1)], -1)), carry[1])

        return self.read_out(self.dropout(torch.cat([forward2, windows.chunks(backward2)], -1)), (carry1, carry2))

    def take_in(self, features: Tensor) -> Tensor:
        """All that precedes the LSTMs."""
        for layer in (*self.stem, self.input):
            features = layer(features).relu()
        return features

    def read_out(self, hidden: Tensor, carry: Carry) -> Outputs:
        """All that follows the LSTMs."""
        for layer in self.dense:
            hidden = layer(hidden).relu()
        code = self.contour(hidden)
        speech = None if self.speech is None else self.speech(hidden)[..., 0]
        phone = None if self.phone is None else self.phone(hidden)
        return Outputs(self.decode(code), code, speech, phone, carry)

    def decode(self, code: Tensor) -> Tensor:
        for index, layer in enumerate(self.decoder):
            code = layer(code.relu() if index else code)
        return code


class _Windows:
    """Each chunk with its lookahead, last frame first, so that a plain LSTM over them is the backward pass.

    A window that the sound's end cuts short is padded after its frames, where the padding can affect nothing.
    """

    def __init__(self, frames: int, chunking: Chunking, lengths: Tensor, device: torch.device) -> None:
        chunk, lookahead = chunking
        self._batch, self._width = len(lengths), min(chunk + lookahead, frames)
        starts, time = torch.arange(0, frames, chunk), torch.arange(frames)
        last = torch.minimum(starts + self._width, lengths.cpu()[:, None]) - 1  # (batch, windows)
        take = torch.arange(self._batch)[:, None]

        frame_at = (last[..., None] - torch.arange(self._width)).clamp(min=0)
        self._cut = (take[..., None] * frames + frame_at).flatten().to(device)
        place_of = (last[:, time // chunk] - time).clamp(min=0)
        self._chunks = ((take * len(starts) + time // chunk) * self._width + place_of).flatten().to(device)

    def cut(self, frames: Tensor) -> Tensor:
        """(batch, frames, n) to (batch * windows, width, n)."""
        return frames.flatten(0, 1).index_select(0, self._cut).unflatten(0, (-1, self._width))

    def chunks(self, windows: Tensor) -> Tensor:
        """The inverse of `cut`, without the lookaheads."""
        return windows.flatten(0, 1).index_select(0, self._chunks).unflatten(0, (self._batch, -1))
