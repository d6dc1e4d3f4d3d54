"""Opens and creates the HDF5 files: recordings, corpora, bases and renderings."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import prod
from pathlib import Path

import h5py
import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import checked_kind, require_file

_FAULTS = (OSError, RuntimeError, LookupError, TypeError, ValueError, OverflowError)  # h5py raises each, by the damage
_MOST_COMPRESSION = 1032  # deflate's


@contextmanager
def new_hdf5(path: Path) -> Iterator[h5py.File]:
    """An HDF5 file to write, which raises where a write fails. With a cache, h5py would print that later and go on."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_cache(0, 0, 0, 0)
    access.set_sieve_buf_size(0)
    access.set_libver_bounds(h5py.h5f.LIBVER_V18, h5py.h5f.LIBVER_V18)  # the oldest whose headers have checksums
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)  # so that the same result has the same bytes
    file = h5py.File(h5py.h5f.create(os.fsencode(path), fcpl=creation, fapl=access))
    try:
        yield file
        file.close()
    except RuntimeError as error:  # what h5py makes of some failed writes
        if cause := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(cause[1]), str(error)) from error
        raise
    finally:
        with suppress(*_FAULTS):  # the first failure is the one to tell
            file.close()


def is_hdf5(path: Path) -> bool:
    """False too for what cannot be read, so that the next reader says why."""
    return os.access(path, os.R_OK) and path.is_file() and h5py.is_hdf5(path)


def open_hdf5(path: Path, kind: str | None = None) -> h5py.File:
    """Open a stored HDF5 file to read: of this kind, or else of any. It holds only arrays of its own, of real sizes."""
    require_file(path)
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(h5py.File(path, "r"))
            attributes = dict(file.attrs)
        except BlockingIOError as error:
            raise RtinvError(f"{path} is locked by a program that has it open for writing") from error
        except _FAULTS as error:
            raise RtinvError(f"{path} is not an rtinv {kind or 'file'}, or is cut short") from error
        with naming_damage(path, checked_kind(path, kind, attributes)):
            _check_arrays(file, _MOST_COMPRESSION * path.stat().st_size)
        on_failure.pop_all()
    return file


def _check_arrays(file: h5py.File, most_bytes: int) -> None:
    for name in file:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):  # asked first, since opening follows a link
            raise RtinvError(f"its {name} is a link")
        if isinstance(array := file[name], h5py.Dataset):
            if array.external or array.is_virtual:
                raise RtinvError(f"its {name} is kept in another file")
            if array.dtype.itemsize * max(prod(array.shape or ()), prod(array.chunks or ())) > most_bytes:
                raise RtinvError(f"its {name} claims to be {array.shape}, which is more than the file can hold")


def array_in(file: h5py.File, name: str, dtype: type) -> h5py.Dataset:
    """An array that is not read yet, whose values all fit this type."""
    array = file.get(name)
    if not isinstance(array, h5py.Dataset) or not array.shape or not np.can_cast(array.dtype, dtype):
        raise RtinvError(f"it lacks the {np.dtype(dtype)} array {name}")
    return array


@contextmanager
def naming_damage(path: Path, kind: str) -> Iterator[None]:
    """For a block that reads an open HDF5 file: any fault, an `RtinvError` too, gets the file's name."""
    try:
        yield
    except _FAULTS as error:
        raise RtinvError(f"{path} is a damaged {kind}: {error}") from error
