"""Loads MATLAB files for the trainer and for synthesis, whose extras bring SciPy."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import scipy.io

from rtinv.arrays import LARGEST_ARRAYS_BYTES
from rtinv.errors import RtinvError

_HEADER_BYTES, _COMPRESSED = 128, 15


def load_matlab(path: Path, **options: Any) -> dict[str, Any]:
    """As `loadmat`, which parses a variable before it reaches the checksum, and can crash on a damaged one."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")  # a kind, and a size
        for packed in _compressed_variables(file, tag):
            variable = zlib.decompressobj().decompress(packed, LARGEST_ARRAYS_BYTES)
            if len(variable) < tag.size or len(variable) != tag.size + tag.unpack_from(variable)[1]:
                raise RtinvError(f"{path} is damaged, cut short, or over {LARGEST_ARRAYS_BYTES >> 20} MB unpacked")
        file.seek(0)
        return scipy.io.loadmat(file, **options)


def _compressed_variables(file: IO[bytes], tag: struct.Struct) -> Iterator[bytes]:
    while len(fields := file.read(tag.size)) == tag.size:
        kind, size = tag.unpack(fields)
        if kind == _COMPRESSED:
            yield file.read(size)
        else:
            file.seek(size, 1)
