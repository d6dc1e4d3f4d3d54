"""The processes that train together: one, or as many as `torchrun` started."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

from rtinv_trainer.training import chosen_device

Item = TypeVar("Item")


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only one process reports and writes."""
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def total(self, value: Tensor) -> Tensor:
        """The sum over all processes, with no gradient."""
        value = value.detach().to(self.device, torch.float32, copy=True)
        if self.size > 1:
            distributed.all_reduce(value)
        return value

    def mean(self, values: Tensor, weights: Tensor) -> Tensor:
        """This process's term of the whole team's weighted mean, given that their gradients are averaged."""
        return (values * weights).sum() * self.size / self.total(weights.sum()).clamp(min=1)

    def sharing_gradients(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network


@contextmanager
def joined_team(kind: str | None = None) -> Iterator[Team]:
    """Train on this kind of device, and by default the best there is."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    device = chosen_device(kind, alone=size == 1)
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))))
    if size == 1:
        yield Team(device)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), size)
    finally:
        distributed.destroy_process_group()
