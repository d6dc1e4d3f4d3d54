"""Muon for the hidden layers' matrices and AdamW for the rest, which learns more than Adam from the same time."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from rtinv_trainer.network import Network
from rtinv_trainer.recipes import Pace

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024
_EVEN = Pace()


class Muon(Optimizer):
    """Momentum, orthogonalised. torch's own does that in bfloat16, which most processors only emulate."""

    def __init__(self, matrices: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
                velocity.lerp_(matrix.grad, 1 - group["momentum"])
                direction = _orthogonalised(matrix.grad.lerp(velocity, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(direction, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)  # as large as Adam's step


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def muon_with_adam(network: Network, learning_rate: float, weight_decay: float, pace: Pace = _EVEN) -> list[Optimizer]:
    learning = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}

    def matrices(*layers: str) -> list[nn.Parameter]:
        return [learning.pop(n) for n, p in list(learning.items()) if p.ndim == 2 and n.startswith(layers)]

    return [
        Muon(
            matrices("forward1", "backward1", *network.stem_layers[1:]),
            pace.first_lstm * learning_rate,
            weight_decay,
        ),
        Muon(matrices("forward2", "backward2", "dense"), learning_rate, weight_decay),
        AdamW(learning.values(), pace.outer * learning_rate, betas=(0.9, 0.98), weight_decay=0.0),
    ]
