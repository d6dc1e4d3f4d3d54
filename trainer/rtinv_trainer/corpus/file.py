"""The corpus file: whole takes end to end in HDF5, read a stretch at a time so that any size fits in memory."""

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import h5py
import msgspec
import numpy as np
from msgspec import Struct

from rtinv.errors import RtinvError
from rtinv.files import stamp
from rtinv.frames import Layout
from rtinv.hdf5_files import array_in, naming_damage, open_hdf5
from rtinv.model_file import Description, within_limits
from rtinv.outputs.hdf5 import append_columns
from rtinv.units import HOP

UNLABELLED = -100  # as a phone; torch's cross-entropy skips it
SILENCE = "sil"
_CHUNK_FRAMES = 200
_COLUMNS = {"audio": np.float32, "points": np.float32, "phone": np.int16, "speech": np.bool_}


class Span(NamedTuple):
    """Frames of the corpus."""

    start: int
    stop: int

    @property
    def frames(self) -> int:
        return self.stop - self.start


class Take(Struct, frozen=True):
    name: str  # its audio's path below the imported folder, with no suffix
    span: Span
    sentences: tuple[Span, ...]

    @property
    def speaker(self) -> str:
        """The folder that holds it."""
        return self.name.rpartition("/")[0]


class Contents(Struct, frozen=True):
    parts: dict[str, int]  # the tongue first
    phones: tuple[str, ...]
    anatomy: dict[str, list[tuple[float, float]]]
    takes: tuple[Take, ...]


@dataclass(frozen=True)
class Excerpt:
    """n frames; frame k is centred on sample k * HOP."""

    audio: np.ndarray  # (n * HOP,) at 16 kHz
    points: np.ndarray  # (n, points, 2) in mm, NaN where masked
    phone: np.ndarray  # (n,) indices, or UNLABELLED
    speech: np.ndarray  # (n,) bool

    def __len__(self) -> int:
        return len(self.points)


class Corpus:
    """An open corpus file. One that is not sound raises `RtinvError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with ExitStack() as on_failure:
            self._file = on_failure.enter_context(open_hdf5(path, "corpus"))
            with naming_damage(path, "corpus"):
                contents = msgspec.json.decode(self._file["contents"][()], type=Contents)
                self.identity = str(self._file.attrs["identity"])
                self._columns = [array_in(self._file, name, dtype) for name, dtype in _COLUMNS.items()]
                _check(contents, [column.shape for column in self._columns])
            on_failure.pop_all()
        self.parts, self.phones, self.anatomy, self.takes = msgspec.structs.astuple(contents)
        self.slices = Layout.of(self.parts, ()).parts

    def read(self, span: Span) -> Excerpt:
        with naming_damage(self.path, "corpus"):
            audio, points, phone, speech = (column[span.start : span.stop] for column in self._columns)
            listed = (phone == UNLABELLED) | ((phone >= 0) & (phone < len(self.phones)))
            if not listed.all() or np.isinf(points).any() or not np.isfinite(audio).all():
                raise RtinvError(f"{self.take_at(span.start).name} has an unknown phone or an infinite point or sample")
        return Excerpt(audio.ravel(), points, phone.astype(np.int64), speech)

    def take_at(self, frame: int) -> Take:
        return next(take for take in self.takes if frame < take.span.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


def _check(contents: Contents, shapes: list[tuple[int, ...]]) -> None:
    within_limits(Description(contents.parts, anatomy=contents.anatomy))
    frames = 0
    for take in contents.takes:
        within = [frames <= start < stop <= take.span.stop for start, stop in take.sentences]
        if take.span.start != frames or not within or not all(within):
            raise RtinvError(f"{take.name} or one of its sentences is out of place")
        frames = take.span.stop
    if not frames or shapes != [(frames, HOP), (frames, sum(contents.parts.values()), 2), (frames,), (frames,)]:
        raise RtinvError("its arrays do not match its takes")


class CorpusWriter:
    def __init__(self, file: h5py.File) -> None:
        self.takes: list[Take] = []
        self._file, self._digest = file, hashlib.sha256()

    def add(self, name: str, take: Excerpt, sentences: list[Span]) -> None:
        """`sentences` count from the take's own start."""
        start = self.takes[-1].span.stop if self.takes else 0
        columns = {column: getattr(take, column).astype(dtype) for column, dtype in _COLUMNS.items()}
        append_columns(self._file, columns | {"audio": columns["audio"].reshape(-1, HOP)}, _CHUNK_FRAMES)
        for values in columns.values():
            self._digest.update(values.tobytes())
        moved = tuple(Span(start + first, start + last) for first, last in sentences)
        self.takes.append(Take(name, Span(start, start + len(take)), moved))

    def finish(self, parts: dict[str, int], phones: list[str], anatomy: dict[str, np.ndarray]) -> None:
        outlines = {name: points.tolist() for name, points in anatomy.items()}
        self._file["contents"] = contents = msgspec.json.encode(
            Contents(parts, tuple(phones), outlines, tuple(self.takes))
        )
        self._digest.update(contents)
        summary = {"takes": len(self.takes), "parts": msgspec.json.encode(parts).decode()}
        self._file.attrs.update(stamp("corpus"), identity=self._digest.hexdigest()[:16], **summary)
