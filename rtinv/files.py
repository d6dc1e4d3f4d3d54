"""What every stored file has in common: a kind, a format version, and no half-written state."""

import errno
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rtinv.errors import RtinvError

if TYPE_CHECKING:
    import h5py

FORMAT_VERSIONS = {"model": 1, "recording": 1, "corpus": 1, "basis": 1, "rendering": 1}
_HDF5_FAULTS = (OSError, RuntimeError, LookupError, TypeError, ValueError, OverflowError)  # h5py's, by the damage
_MOST_COMPRESSION = 1032  # deflate's
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_KEPT_OF_NAME = 40  # characters, so that a temporary name is never too long


def stamp(kind: str) -> dict[str, str]:
    """The metadata that marks a file as one of this kind."""
    return {"kind": kind, "version": str(FORMAT_VERSIONS[kind])}


def check_stamp(path: Path, kind: str, metadata: dict[str, object]) -> None:
    found, version = str(metadata.get("kind")), str(metadata.get("version"))
    if found not in FORMAT_VERSIONS:
        raise RtinvError(f"{path} is not an rtinv file" + f"; a {kind} is needed" * (kind in FORMAT_VERSIONS))
    if found != kind:
        raise RtinvError(f"{path} is an rtinv {found}; a {kind} is needed")
    if version not in map(str, range(1, FORMAT_VERSIONS[kind] + 1)):
        raise RtinvError(f"{path} is a {kind} of format version {version}, which is too new; upgrade rtinv")


def require_file(path: Path, most_bytes: int | None = None) -> None:
    if not path.exists():
        raise RtinvError(f"{path}: no such file")
    if path.is_dir():
        raise RtinvError(f"{path} is a folder; a file is needed")
    if not os.access(path, os.R_OK):
        raise RtinvError(f"{path}: no permission to read it")
    if most_bytes and path.stat().st_size > most_bytes:
        raise RtinvError(f"{path} is larger than the {most_bytes / 2**20:.4g} MB that such a file may have")


def files_below(folder: Path) -> list[Path]:
    """In order of name, but for what is hidden, such as macOS's `._take.wav` and all in `.Trash`."""
    depth = len(folder.parts)
    visible = (path for path in folder.rglob("*") if not any(name.startswith(".") for name in path.parts[depth:]))
    return sorted(filter(Path.is_file, visible), key=Path.as_posix)


def name_below(path: Path, folder: Path) -> str:
    """A file's name as it can be stored: with `/` on every system, and as Unicode even if it is not so on the disk."""
    return os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")


def require_new(path: Path, *, overwrite: bool = False) -> None:
    """That a result can take this name. A command asks before it works, so that no work is lost."""
    if os.path.lexists(path) and not overwrite:
        raise RtinvError(f"{path} exists already; choose another name, or remove it")
    home = next(folder for folder in path.absolute().parents if folder.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise RtinvError(f"cannot write {path}: {home} is {'read-only' if home.is_dir() else 'not a folder'}")


@contextmanager
def written_atomically(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which takes that name only if the block succeeds."""
    require_new(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name[-_KEPT_OF_NAME:]}")  # with its suffix
    try:
        yield temporary
        require_new(path, overwrite=overwrite)
        temporary.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise RtinvError(f"cannot write {path}: {os.strerror(error.errno)}") from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_hdf5(path: Path) -> Iterator["h5py.File"]:
    """An HDF5 file to write, which raises where a write fails. With a cache, h5py would print that later and go on."""
    import h5py

    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_cache(0, 0, 0, 0)
    access.set_sieve_buf_size(0)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    file = h5py.File(h5py.h5f.create(os.fsencode(path), fapl=access))
    try:
        yield file
        file.close()
    except RuntimeError as error:  # what h5py makes of some failed writes
        if cause := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(cause[1]), str(error)) from error
        raise
    finally:
        with suppress(*_HDF5_FAULTS):  # the first failure is the one to tell
            file.close()


def open_hdf5(path: Path, kind: str | None = None) -> "h5py.File":
    """Open a stored HDF5 file to read: of this kind, or else of any. It holds only arrays of its own, of real sizes."""
    import h5py

    require_file(path)
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(h5py.File(path, "r"))
            attributes = dict(file.attrs)
        except BlockingIOError as error:
            raise RtinvError(f"{path} is locked by a program that has it open for writing") from error
        except _HDF5_FAULTS as error:
            raise RtinvError(f"{path} is not an rtinv {kind or 'file'}, or is cut short") from error
        kind = kind or str(attributes.get("kind"))
        check_stamp(path, kind, attributes)
        with naming_damage(path, kind):
            _check_arrays(file, _MOST_COMPRESSION * path.stat().st_size)
        on_failure.pop_all()
    return file


def _check_arrays(file: "h5py.File", most_bytes: int) -> None:
    import h5py

    for name in file:
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):  # asked first, since opening follows a link
            raise RtinvError(f"its {name} is a link")
        if isinstance(array := file[name], h5py.Dataset):
            if array.external or array.is_virtual:
                raise RtinvError(f"its {name} is kept in another file")
            if array.dtype.itemsize * max(prod(array.shape or ()), prod(array.chunks or ())) > most_bytes:
                raise RtinvError(f"its {name} claims to be {array.shape}, which is more than the file can hold")


def array_in(file: "h5py.File", name: str, dtype: type) -> "h5py.Dataset":
    """An array that is not read yet, whose values all fit this type."""
    import h5py

    array = file.get(name)
    if not isinstance(array, h5py.Dataset) or not array.shape or not np.can_cast(array.dtype, dtype):
        raise RtinvError(f"it lacks the {np.dtype(dtype)} array {name}")
    return array


@contextmanager
def naming_damage(path: Path, kind: str) -> Iterator[None]:
    """For a block that reads an open HDF5 file: any fault, an `RtinvError` too, gets the file's name."""
    try:
        yield
    except _HDF5_FAULTS as error:
        raise RtinvError(f"{path} is a damaged {kind}: {error}") from error
