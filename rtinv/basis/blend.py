"""The weighted sum of 8-bit volumes. Memory is the limit, so it reads only the volumes in use, and each once."""

import numpy as np

from rtinv.compiled import entry_kernel

_BLOCK = 512  # voxels, whose sums stay in the first cache while every volume is added
_TOGETHER = 4  # volumes added in one pass over a block


def weighted_sum(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ weights[i] · levels[i] as float32, for uint8 (volumes, ...) and one weight for each volume."""
    used = np.flatnonzero(weights)
    total = np.empty(levels.shape[1:], np.float32)
    _weighted_sum(levels.reshape(len(weights), total.size), used, weights[used].astype(np.float32), total.reshape(-1))
    return total


@entry_kernel
def _weighted_sum(levels: np.ndarray, used: np.ndarray, shares: np.ndarray, total: np.ndarray) -> None:
    grouped = len(used) - len(used) % _TOGETHER
    for start in range(0, len(total), _BLOCK):
        block = slice(start, start + _BLOCK)
        sums = total[block]
        for voxel in range(len(sums)):
            sums[voxel] = 0
        for i in range(0, grouped, _TOGETHER):
            a, b = levels[used[i]][block], levels[used[i + 1]][block]
            c, d = levels[used[i + 2]][block], levels[used[i + 3]][block]
            of_a, of_b, of_c, of_d = shares[i], shares[i + 1], shares[i + 2], shares[i + 3]
            for voxel in range(len(sums)):
                sums[voxel] += of_a * a[voxel] + of_b * b[voxel] + of_c * c[voxel] + of_d * d[voxel]
        for i in range(grouped, len(used)):
            a, of_a = levels[used[i]][block], shares[i]
            for voxel in range(len(sums)):
                sums[voxel] += of_a * a[voxel]
