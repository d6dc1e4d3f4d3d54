"""The training loop, with checkpoints."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv_trainer.network import Chunking

_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.6
_LARGEST_GRADIENT = 1.0

Losses = dict[str, Tensor]


def chosen_device(kind: str | None, *, alone: bool = True) -> torch.device:
    """`cpu`, `cuda` or `mps`, and by default the best there is. Processes cannot train together on the last."""
    available = {"cuda": torch.cuda.is_available(), "mps": alone and torch.mps.is_available(), "cpu": True}
    kind = kind or next(name for name, present in available.items() if present)
    if not available[kind]:
        raise RtinvError(f"torch cannot train on {kind} here; try --device cpu")
    return torch.device(kind)


def random_chunking(rng: np.random.Generator, whole: Chunking, whole_share: float) -> Chunking:
    """Full context for a share of the steps; else mostly the live settings, so that one model serves them all.

    The cost grows with lookahead over chunk, so long lookaheads come only with long chunks.
    """
    if rng.random() < whole_share:
        return whole
    if (kind := rng.random()) < 0.74:
        return Chunking(1, 2 if kind < 0.57 else 0)
    chunk = int(rng.choice([1, 2, 3, 5, 10, 20]))
    return Chunking(chunk, int(rng.integers(2 * chunk + 3)))


def warm_then_decay(step: int, steps: int) -> float:
    """The share of the full learning rate: a short rise, a plateau, and a straight fall to nothing."""
    return min((step + 1) / _WARM_UP_STEPS, 1.0, (steps - step) / (_DECAY_SHARE * steps))


class Training:
    """Steps a network, from the checkpoint at this path if there is one."""

    def __init__(
        self,
        network: nn.Module,
        optimisers: Sequence[Optimizer],
        checkpoint: Path,
        *,
        purpose: str = "",
        largest_gradient: float = _LARGEST_GRADIENT,
    ) -> None:
        """A checkpoint that was saved with another `purpose` is refused."""
        self.network, self._optimisers, self._checkpoint = network, optimisers, checkpoint
        self._purpose, self._largest_gradient = purpose, largest_gradient
        self.step = 0
        self.notes: dict[str, Any] = {}  # the caller's own, kept in the checkpoint
        if checkpoint.exists():
            self._resume()

    def _resume(self) -> None:
        try:
            saved = torch.load(self._checkpoint, "cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise RtinvError(f"{self._checkpoint} is not a checkpoint; remove it to start afresh") from error
        if saved.get("purpose", "") != self._purpose:
            raise RtinvError(f"{self._checkpoint} is from a run with other data or settings; remove it to start afresh")
        self.step, self.notes = saved["step"], saved.get("notes", {})
        self.network.load_state_dict(saved["network"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)

    def run(self, next_losses: Callable[[], Losses], steps: int, every: int) -> Iterator[dict[str, float]]:
        """Train until step `steps`. Every so many, save a checkpoint and yield each loss's mean since the last."""
        history: list[dict[str, float]] = []
        while self.step < steps:
            history.append(self.learn(next_losses(), warm_then_decay(self.step, steps)))
            if self.step % every == 0 or self.step == steps:
                self.save()
                yield {name: float(np.mean([losses[name] for losses in history])) for name in history[0]}
                history.clear()

    def learn(self, losses: Losses, rate_share: float = 1.0) -> dict[str, float]:
        """One step down the sum of these losses."""
        self.network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        if not nn.utils.clip_grad_norm_(self.network.parameters(), self._largest_gradient).isfinite():
            raise RtinvError(f"the loss is not finite at step {self.step}; the last checkpoint is unharmed")
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * rate_share
            optimiser.step()
        self.step += 1
        return {name: loss.item() for name, loss in losses.items()}

    def save(self) -> None:
        state = {"step": self.step, "purpose": self._purpose, "notes": self.notes, "network": self.network.state_dict()}
        with written_atomically(self._checkpoint, overwrite=True) as temporary:
            torch.save(state | {"optimisers": [optimiser.state_dict() for optimiser in self._optimisers]}, temporary)
