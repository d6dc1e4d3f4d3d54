"""What all files have in common: checks before reading, a kind and a version, and no half-written state."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rtinv.errors import RtinvError

FORMAT_VERSIONS = {"model": 1, "recording": 1, "corpus": 1, "basis": 1, "rendering": 1}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"]  # a guess among code pages would garble a short text
_KEPT_OF_NAME = 40  # characters, so that a temporary name is never too long


def stamp(kind: str) -> dict[str, str]:
    """The metadata that marks a file as one of this kind."""
    return {"kind": kind, "version": str(FORMAT_VERSIONS[kind])}


def checked_kind(path: Path, needed: str | None, metadata: dict[str, object]) -> str:
    """The kind that a file is stamped with. It must be the one that is needed, if any is, in a known version."""
    kind, version = str(metadata.get("kind")), str(metadata.get("version"))
    if kind not in ([needed] if needed else FORMAT_VERSIONS):
        actual = f"an rtinv {kind}" if kind in FORMAT_VERSIONS else "not an rtinv file"
        raise RtinvError(f"{path} is {actual}; a {needed} is needed" if needed else f"{path} is {actual}")
    if version not in map(str, range(1, FORMAT_VERSIONS[kind] + 1)):
        raise RtinvError(f"{path} is a {kind} of format version {version}, which is too new; upgrade rtinv")
    return kind


def require_file(path: Path, most_bytes: int | None = None) -> None:
    if not path.exists():
        raise RtinvError(f"{path}: no such file")
    if path.is_dir():
        raise RtinvError(f"{path} is a folder; a file is needed")
    if not os.access(path, os.R_OK):
        raise RtinvError(f"{path}: no permission to read it")
    if most_bytes and path.stat().st_size > most_bytes:
        raise RtinvError(f"{path} is larger than the {most_bytes / 2**20:.4g} MB that such a file may have")


def read_unicode(path: Path, most_bytes: int) -> str:
    import charset_normalizer  # slow to import, and a live run seldom needs it

    require_file(path, most_bytes)
    if (text := charset_normalizer.from_path(path, cp_isolation=_UNICODE, threshold=1).best()) is None:
        raise RtinvError(f"{path} is not Unicode text; save it as UTF-8")
    return str(text)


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
