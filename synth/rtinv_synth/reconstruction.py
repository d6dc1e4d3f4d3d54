"""min ‖L − L(:, κ) X‖ for X ≥ 0, reduced once to the key frames' Gram matrix."""

from typing import NamedTuple

import numpy as np

from rtinv.basis.nnls import Solver

_BLOCK_PIXELS = 1 << 19  # converted to double precision at a time, while they are still in the cache


class Reduced(NamedTuple):
    """All that the weights of some frames, and the error of any weights, depend on."""

    gram: np.ndarray  # (keys, keys)
    targets: np.ndarray  # (n, keys): each frame's product with each key frame
    energies: np.ndarray  # (n,): with itself

    @classmethod
    def of(cls, frames: np.ndarray, key_images: np.ndarray) -> "Reduced":
        keys = key_images.reshape(len(key_images), -1).astype(np.float64)
        targets, energies = np.empty((len(frames), len(keys))), np.empty(len(frames))
        size = max(_BLOCK_PIXELS // keys.shape[1], 32)
        for start in range(0, len(frames), size):
            block = frames[start : start + size].reshape(-1, keys.shape[1]).astype(np.float64)
            targets[start : start + size], energies[start : start + size] = block @ keys.T, np.vecdot(block, block)
        return cls(keys @ keys.T, targets, energies)

    def weights(self) -> np.ndarray:
        """X, as (n, keys)."""
        return Solver(self.gram).solve(self.targets)

    def errors(self, weights: np.ndarray) -> np.ndarray:
        """(n,): each frame's ‖l − L(:, κ) x‖²."""
        return self.energies + np.vecdot(weights, weights @ self.gram - 2 * self.targets)

    def accuracy(self, weights: np.ndarray) -> float:
        """The published figure, in percent."""
        return float(100 - 100 * self.errors(weights).sum() / self.energies.sum())

    def within(self, frames: slice | np.ndarray) -> "Reduced":
        return Reduced(self.gram, self.targets[frames], self.energies[frames])


def mean_frame_errors(frames: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(n,): the error of showing this one image throughout."""
    return Reduced.of(frames, mean[None]).errors(np.ones((len(frames), 1)))
