"""The process that writes a `Recorder`'s file, from the batches on its standard input."""

import os
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

import h5py

from rtinv.outputs.hdf5 import append_columns, write_audio

_RESERVE_BYTES = 16 << 20  # HDF5 can be left unreadable by a write that fails, so stop short of one
_INDEX_CACHE_BYTES = 128 << 10


def write_batches(path: Path, file: h5py.File, batches: IO[bytes]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):  # the engine has ended, or was killed in mid-batch
        file.attrs.update(pickle.load(batches))
        while True:
            file.flush()
            sound, columns = pickle.load(batches)
            if shutil.disk_usage(path.parent).free < _RESERVE_BYTES + sum(samples.nbytes for _, samples in sound):
                raise OSError("the disk is full")
            for position, samples in sound:
                write_audio(file, samples, position)
            append_columns(file, columns)


def _limit_index_cache(file: h5py.File) -> None:
    """HDF5 would keep megabytes of indices that appending never reads again."""
    cache = file.id.get_mdc_config()
    cache.set_initial_size = True
    cache.initial_size = cache.min_size = cache.max_size = _INDEX_CACHE_BYTES
    file.id.set_mdc_config(cache)


def main(path: Path) -> None:
    try:
        # No lock, so that it opens at any time; no cache, so that a failed write is known before it is indexed.
        file = h5py.File(path, "w", libver=("v108", "v108"), locking=False, rdcc_nbytes=0)
        _limit_index_cache(file)
        write_batches(path, file, sys.stdin.buffer)
        file.close()
    except (OSError, RuntimeError) as error:
        number = getattr(error, "errno", None)
        print(os.strerror(number) if number else str(error).splitlines()[0], flush=True)
        os._exit(1)  # closing would index what was never written; the file stays as it was last flushed


if __name__ == "__main__":
    main(Path(sys.argv[1]))
