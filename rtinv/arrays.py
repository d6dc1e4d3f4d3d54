"""Reads a tracker's NumPy files: the tongue in an .npy, or any parts by name in an .npz."""

from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import require_file

LARGEST_ARRAYS_BYTES = 1 << 30  # unpacked


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    require_file(path)
    try:
        loaded = np.load(path, mmap_mode="r")  # mapped, so that a header cannot claim more than the file holds
        if isinstance(loaded, np.ndarray):
            if loaded.nbytes <= LARGEST_ARRAYS_BYTES:
                return {"tongue": _real(loaded)}
        else:
            with loaded:
                if sum(member.file_size for member in loaded.zip.infolist()) <= LARGEST_ARRAYS_BYTES:
                    return {name: _real(values) for name, values in loaded.items()}
    except Exception as error:  # NumPy lets through whatever its header's parser, zipfile or zlib raises
        raise RtinvError(f"{path} is cut short, or does not hold numbers with as many points in every frame") from error
    raise RtinvError(f"{path} holds more than the {LARGEST_ARRAYS_BYTES >> 20} MB that arrays of points may take")


def _real(values: np.ndarray) -> np.ndarray:
    return np.asarray(values).astype(float, casting="same_kind")
