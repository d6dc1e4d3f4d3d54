"""A basis's volumes as 2D textures, so that one pass on the GPU blends a whole volume."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from rtinv.basis import Basis

_MOST_BYTES = 64 << 20
_LARGEST_TEXTURE = 2048  # that every WebGL 2 device has


class Sheets:
    """Each volume's sagittal slices, laid out in a grid. A large basis is thinned until it fits."""

    def __init__(self, basis: "Basis") -> None:
        self._basis, self._stride = basis, 0
        while True:
            self._stride += 1
            middle = basis.shape[2] // 2  # the midsagittal slice stays
            self._levels = basis.levels[:, :: self._stride, :: self._stride, middle % self._stride :: self._stride]
            _, x, y, z = self._levels.shape
            self._middle, self._columns = middle // self._stride, math.ceil(math.sqrt(z))
            self._rows = math.ceil(z / self._columns)
            if self._levels.size <= _MOST_BYTES and max(x * self._columns, y * self._rows) <= _LARGEST_TEXTURE:
                return

    def describe(self) -> dict[str, Any]:
        schematic = self._basis.schematic
        return {
            "count": len(self._levels),
            "shape": self._levels.shape[1:],
            "grid": (self._columns, self._rows),
            "middle": self._middle,
            "voxel_mm": [float(size) * self._stride for size in self._basis.voxel_mm],
            "white": 1.0 if schematic else max(float(np.quantile(self._levels[0], 0.99)), 1) / 255,
            "surface": 0.5 if schematic else 0.25,  # of white
            "schematic": schematic,
        }

    @cached_property
    def data(self) -> bytes:
        """(volumes, rows * y, columns * x) of uint8."""
        count, x, y, z = self._levels.shape
        padded = np.pad(self._levels, [(0, 0)] * 3 + [(0, self._rows * self._columns - z)])
        return padded.reshape(count, x, y, self._rows, self._columns).transpose(0, 3, 2, 4, 1).tobytes()
