"""A small file of each kind and format version, gzipped, and the values that they were made from."""

import gzip
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
PARTS = {"tongue": 3, "jaw": 1}
POINTS = np.array([[-40, 0], [-25, 4], [-10, -2], [0, -15]]) + np.arange(20)[:, None, None] / 4
SOUND = (np.arange(3200) % 100 / 128 * np.repeat([0.01, 1], 1600)).astype(np.float32)


def unpacked(name, folder):
    """A copy of the file with this kind and version, such as `model-1`."""
    (packed,) = FOLDER.glob(f"{name}.*.gz")
    (path := folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return path
