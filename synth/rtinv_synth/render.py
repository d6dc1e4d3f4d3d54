"""M = H X, written a frame at a time."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from rtinv.basis import Basis
from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv_synth.performance import Performance
from rtinv_synth.slices import write_mp4
from rtinv_synth.stacks import write_hdf5, write_nifti

Progress = Callable[[Iterator[np.ndarray], int | None], Iterable[np.ndarray]]  # passes frames on, of so many in all


class _Format(NamedTuple):
    write: Callable[[Path, Basis, Performance, int], None]
    frame_bytes: Callable[[tuple[int, ...]], int]  # at most, for volumes of this shape


def _whole(shape: tuple[int, ...]) -> int:
    return np.float32().nbytes * prod(shape)


FORMATS = {
    ".nii": _Format(write_nifti, _whole),
    ".nii.gz": _Format(write_nifti, _whole),
    ".h5": _Format(write_hdf5, _whole),
    ".hdf5": _Format(write_hdf5, _whole),
    ".mp4": _Format(write_mp4, lambda _: 20_000),
}


def unshown(frames: Iterator[np.ndarray], _: int | None) -> Iterator[np.ndarray]:
    return frames


def render(
    basis: Basis,
    performance: Performance,
    output: Path,
    *,
    every: int = 1,
    progress: Progress = unshown,
    overwrite: bool = False,
) -> int:
    """Write every so many frames in the format of the output's suffix, and return how many that were."""
    format = next((known for suffix, known in FORMATS.items() if output.name.lower().endswith(suffix)), None)
    if format is None:
        raise RtinvError(f"{output} must end in one of {', '.join(FORMATS)}")
    # The weights come first, and wait on the disk: they are small, and tell how large the rest will be.
    with written_atomically(output, overwrite=overwrite) as temporary, TemporaryFile(dir=output.parent) as spool:
        for weights in progress(islice(performance.weights, 0, None, every), None):
            spool.write(weights.astype(np.float32).tobytes())
        row_bytes = np.float32().nbytes * len(basis.names)
        count = spool.tell() // row_bytes
        _require_room(output, count * format.frame_bytes(basis.shape))
        spool.seek(0)
        rows = (np.frombuffer(row, np.float32) for row in iter(partial(spool.read, row_bytes), b""))
        thinned = performance._replace(weights=iter(progress(rows, count)), fps=performance.fps / every)
        format.write(temporary, basis, thinned, count)
    return count


def _require_room(output: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(output.parent).free):
        raise RtinvError(
            f"{output} needs up to {needed / 1e9:,.1f} GB, but its disk has {free / 1e9:,.1f} GB free; "
            "keep fewer frames with --every, or write an .mp4"
        )
