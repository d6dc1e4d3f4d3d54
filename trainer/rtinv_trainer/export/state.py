"""A stream's state as one flat vector, which is all zeros at first."""

import math

import torch
from torch import Tensor

Shapes = dict[str, tuple[int, ...]]
State = dict[str, Tensor]


def size_of(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def unpacked(vector: Tensor, shapes: Shapes) -> State:
    pieces = vector.split([math.prod(shape) for shape in shapes.values()])
    return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}


def packed(state: State) -> Tensor:
    return torch.cat([values.reshape(-1) for values in state.values()])


def pushed(history: Tensor, newest: Tensor, first: Tensor | None = None) -> Tensor:
    """The history, oldest first, one step on. The `first` value stands for all before it too."""
    moved = torch.cat([history, newest[None]])[1:]
    return moved if first is None else torch.where(first, newest, moved)
