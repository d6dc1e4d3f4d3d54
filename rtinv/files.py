"""What every stored file has in common: a kind, a format version, and no half-written state."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rtinv.errors import RtinvError

if TYPE_CHECKING:
    import h5py

FORMAT_VERSIONS = {"model": 1, "recording": 1, "corpus": 1, "basis": 1, "rendering": 1}


def stamp(kind: str) -> dict[str, str]:
    """The metadata that marks a file as one of this kind."""
    return {"kind": kind, "version": str(FORMAT_VERSIONS[kind])}


def check_stamp(path: Path, kind: str, metadata: dict[str, object]) -> None:
    found, version = str(metadata.get("kind")), str(metadata.get("version"))
    if found != kind:
        actual = f"an rtinv {found}" if found in FORMAT_VERSIONS else "not an rtinv file"
        raise RtinvError(f"{path} is {actual}; a {kind} is needed")
    if version not in map(str, range(1, FORMAT_VERSIONS[kind] + 1)):
        raise RtinvError(f"{path} is a {kind} of format version {version}, which is too new; upgrade rtinv")


def require_file(path: Path) -> None:
    if not path.exists():
        raise RtinvError(f"{path}: no such file")
    if path.is_dir():
        raise RtinvError(f"{path} is a folder; a file is needed")


def require_new(path: Path, *, overwrite: bool = False) -> None:
    if path.exists() and not overwrite:
        raise RtinvError(f"{path} exists already; choose another name, or remove it")


@contextmanager
def written_atomically(path: Path, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which takes that name only if the block succeeds."""
    require_new(path, overwrite=overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")  # writers may go by the suffix
    try:
        yield temporary
        require_new(path, overwrite=overwrite)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def open_hdf5(path: Path, kind: str | None = None) -> "h5py.File":
    """Open a stored HDF5 file to read, and check that it is of this kind, if one is given."""
    import h5py

    require_file(path)
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(h5py.File(path, "r"))
            attributes = dict(file.attrs)
        except (OSError, RuntimeError, KeyError, TypeError, ValueError) as error:  # h5py raises each, by the damage
            raise RtinvError(f"{path} is not an rtinv {kind or 'file'}, or is cut short") from error
        if kind:
            check_stamp(path, kind, attributes)
        on_failure.pop_all()
    return file
